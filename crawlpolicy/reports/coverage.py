"""How warm a run has left the cache."""

from collections.abc import Collection, Iterable

from crawlpolicy.causes import Cause
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.store.map.queries import StatusCount
from crawlpolicy.store.states import Status


def cache_counts(tallies: Iterable[StatusCount]) -> dict[str, int]:
    counts = {status.value: 0 for status in CacheStatus}
    for tally in tallies:
        if tally.cache:
            counts[tally.cache] += tally.count
    return counts


def coverage_of(tallies: Collection[StatusCount]) -> float | None:
    """Return the warm share of the pages that could be warm, if any is known to be cacheable."""
    counts = cache_counts(tallies)
    warm = counts[CacheStatus.HIT] + counts[CacheStatus.WARMED]
    cacheable = warm + counts[CacheStatus.MISS] + counts[CacheStatus.STALE]
    failed = sum(tally.count for tally in tallies if _should_have_answered(tally))
    return warm / (cacheable + failed) if cacheable else None


def _should_have_answered(tally: StatusCount) -> bool:
    return tally.status == Status.FAILED and not Cause.of(tally.cause).means_no_page


def percent(share: float | None) -> str:
    # Rounded down: 99.96% is not all.
    return "n/a" if share is None else f"{int(share * 1000 + 1e-9) / 10:g}%"
