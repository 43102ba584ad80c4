"""The parts of a variant's bar, and the mark of one URL under one variant."""

from dataclasses import dataclass

from crawlpolicy.reports.records import MapReport, RunReport, VariantReport
from crawlpolicy.store.states import Status

_CACHED = ("hit", "warmed", "miss", "stale", "uncacheable")
_UNCACHED = (Status.REDIRECTED, Status.FAILED, Status.BLOCKLISTED, Status.WAITING)


@dataclass(frozen=True, slots=True)
class Segment:
    """One coloured part of a progress bar."""

    mark: str
    count: int
    start: float
    width: float
    """`start` and `width` are in percent."""


def segments_of(report: RunReport | VariantReport) -> list[Segment]:
    """Return the parts of a bar. Skipped URLs get none, since they are no work."""
    counts = {mark: report.cache.get(mark, 0) for mark in _CACHED}
    counts[Status.FETCHED] = max(report.pages[Status.FETCHED] - sum(counts.values()), 0)
    counts |= {status: report.pages[status] for status in _UNCACHED}
    total, start, segments = sum(counts.values()), 0.0, []
    for mark, count in counts.items():
        if count:
            width = 100 * count / total
            segments.append(Segment(mark, count, round(start, 3), round(width, 3)))
            start += width
    return segments


def mark_of(entry: MapReport) -> str:
    if entry.status == Status.FETCHED and entry.cache in _CACHED:
        return entry.cache
    return entry.status


def has_problem_reason(entry: MapReport) -> bool:
    """Whether its reason says what went wrong, and not only why it was admitted."""
    return mark_of(entry) in (Status.SKIPPED, Status.FAILED, Status.BLOCKLISTED, "uncacheable")
