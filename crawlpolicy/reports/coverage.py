"""How warm a run has left the cache."""

from collections.abc import Collection, Iterable

from crawlpolicy.causes import Cause
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.store.map.queries import StatusCount
from crawlpolicy.store.states import Status


def cache_counts(status_counts: Iterable[StatusCount]) -> dict[str, int]:
    counts = {status.value: 0 for status in CacheStatus}
    for each in status_counts:
        if each.cache:
            counts[each.cache] += each.count
    return counts


def coverage_of(status_counts: Collection[StatusCount]) -> float | None:
    """Return the warm share of the pages that could be warm, if any is known to be cacheable."""
    counts = cache_counts(status_counts)
    warm = counts[CacheStatus.HIT] + counts[CacheStatus.WARMED]
    cacheable = warm + counts[CacheStatus.MISS] + counts[CacheStatus.STALE]
    failed = sum(each.count for each in status_counts if _counts_as_cold(each))
    return warm / (cacheable + failed) if cacheable else None


def _counts_as_cold(count: StatusCount) -> bool:
    return count.status == Status.FAILED and not Cause.of(count.cause).means_no_page


def percent(share: float | None) -> str:
    # Rounded down: 99.96% is not all.
    return "n/a" if share is None else f"{int(share * 1000 + 1e-9) / 10:g}%"
