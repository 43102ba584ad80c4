"""How warm a run has left the cache."""

from collections.abc import Iterable, Mapping

from crawlpolicy.content.cache import Cache
from crawlpolicy.store.crawl_map import Tally


def cache_counts(tallies: Iterable[Tally]) -> dict[str, int]:
    counts = {status.value: 0 for status in Cache}
    for tally in tallies:
        if tally.cache:
            counts[tally.cache] += tally.count
    return counts


def coverage_of(counts: Mapping[str, int]) -> float | None:
    """Return the warm share of the pages that could be warm, if there are any."""
    warm = counts[Cache.HIT] + counts[Cache.WARMED]
    cacheable = warm + counts[Cache.MISS] + counts[Cache.STALE]
    return warm / cacheable if cacheable else None


def percent(share: float | None) -> str:
    # Rounded down: 99.96% is not all.
    return "n/a" if share is None else f"{int(share * 1000 + 1e-9) / 10:g}%"
