"""Reading a run's crawl map."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from operator import attrgetter

from crawlpolicy.causes import REFRESH_TOPIC
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.errors import UsageError
from crawlpolicy.reports.records import MapReport
from crawlpolicy.runs.lookup import variants_named
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map.paging import IDS, Cursor, SortOrder, count_urls, next_urls
from crawlpolicy.store.map.queries import (
    MapEntry,
    MapFilter,
    StatusCount,
    entries_of,
    load_status_counts,
    map_entries,
)
from crawlpolicy.store.runs.notices import load_notices
from crawlpolicy.store.site.labels import labels_of
from crawlpolicy.store.states import Status
from crawlpolicy.text import iso, quoted

LABELLED_AT_ONCE = 1000
MISSES = ("miss", "warmed", "uncacheable")

LARGEST_PAGE = 1000
LONGEST_SEARCH = 10_000

_CURSOR = re.compile(rf"([{''.join(SortOrder)}])([0-9a-f]{{16}})")


def map_filter(
    store: Store,
    run_id: int,
    *,
    status: str | None,
    cache: str | None,
    variant: str | None,
    search: str | None,
    cause: str | None = None,
) -> MapFilter:
    """Make a filter of what a user has asked for. An empty text asks for nothing."""
    with store.read() as connection:
        ids = variants_named(connection, run_id, variant) if variant else None
    return MapFilter(
        status=status or None,
        cause=cause or None,
        search=search or None,
        caches=(cache,) if cache else (),
        variant_ids=ids,
    )


def list_map(
    store: Store, run_id: int, only: MapFilter, limit: int | None = None
) -> Iterator[MapReport]:
    with store.read() as connection:
        entries = map_entries(connection, run_id, only, limit)
        while some := list(islice(entries, LABELLED_AT_ONCE)):
            yield from report_entries(connection, some)


def slowest_misses(
    connection: Connection, run_id: int, status_counts: Iterable[StatusCount], most: int
) -> list[MapReport]:
    # The index has each variant's pages of one cache status in order: only their ends are read.
    filters = {
        MapFilter(
            each.status, caches=(each.cache,), variant_ids=(each.variant_id,), slowest_first=True
        )
        for each in status_counts
        if each.status == Status.FETCHED and each.cache in MISSES
    }
    entries = [entry for only in filters for entry in map_entries(connection, run_id, only, most)]
    entries.sort(key=lambda entry: (-(entry.elapsed or 0.0), entry.url, entry.variant))
    return report_entries(connection, entries[:most])


def report_entries(connection: Connection, entries: list[MapEntry]) -> list[MapReport]:
    labels = labels_of(connection, (entry.url for entry in entries))
    return [_report(entry, labels.get(entry.url, {})) for entry in entries]


def _report(entry: MapEntry, labels: dict[str, str]) -> MapReport:
    values = {name: getattr(entry, name) for name in MapEntry.__slots__}
    values["elapsed"] = entry.elapsed and round(entry.elapsed, 4)
    values["fetched_at"] = iso(entry.fetched_at)
    values["expires_at"] = iso(entry.expires_at)
    values["tags"] = (entry.tags or "").split()
    return MapReport(**values, labels=labels)


@dataclass(frozen=True, slots=True)
class UrlRow:
    """One URL on a page of the map."""

    url: str
    entries: list[MapReport]
    """The entries of all its variants, in order, even those that the filter does not match."""


@dataclass(frozen=True, slots=True)
class MapPage:
    """One page of the map, with the cursors of its neighbours."""

    rows: list[UrlRow]
    next: str | None
    """The `after` of the next page, if there is one."""
    previous: str | None
    """The `before` of the previous page, if there is one."""
    matches: int | None
    """How many URLs match, on all pages. It may be null for more than 10,000."""


def page_of_map(
    store: Store,
    run_id: int,
    only: MapFilter,
    after: str | None = None,
    size: int = 50,
    before: str | None = None,
) -> MapPage:
    """Return the URLs after or before a cursor that have an entry which the filter matches."""
    if not 1 <= size <= LARGEST_PAGE:
        raise UsageError(f"a page holds 1 to {LARGEST_PAGE} URLs, not {size}")
    if len(only.search or "") > LONGEST_SEARCH:
        raise UsageError(f"a search holds at most {LONGEST_SEARCH} characters")
    if "\0" in (only.search or ""):
        raise UsageError("a search cannot hold a NUL character")
    if after and before:
        raise UsageError("give either after or before")
    start = _parse_cursor(after) if after else None
    with store.read() as connection:
        if before:
            end = _parse_cursor(before)
            earlier = next_urls(connection, run_id, only, end, size + 1, backward=True)
            start = next(islice(earlier.values(), size, None), None)
        cursors = next_urls(connection, run_id, only, start, size + 1)
        is_whole = start is None and len(cursors) <= size
        matches = len(cursors) if is_whole else count_urls(connection, run_id, only)
        shown = list(cursors)[:size]
        entries = [entry for url_id in shown for entry in entries_of(connection, run_id, url_id)]
        reports = report_entries(connection, entries)
    rows = [UrlRow(url, list(its)) for url, its in groupby(reports, attrgetter("url"))]
    following = _format_cursor(cursors[shown[-1]]) if len(cursors) > size else None
    previous = _format_cursor(cursors[shown[0]] if shown else start) if start else None
    return MapPage(rows, following, previous, matches)


def count_warmed_misses(store: Store, run_id: int, only: MapFilter) -> int:
    """Count what a filter for misses leaves out: those that verification has found warmed."""
    if only.caches != (CacheStatus.MISS,):
        return 0
    with store.read() as connection:
        counts = load_status_counts(connection, run_id)
    chosen = (c for c in counts if only.variant_ids is None or c.variant_id in only.variant_ids)
    return sum(each.count for each in chosen if each.cache == CacheStatus.WARMED)


def refresh_failure(store: Store, run_id: int) -> str | None:
    with store.read() as connection:
        return next(iter(load_notices(connection, run_id, REFRESH_TOPIC)), None)


def _format_cursor(cursor: Cursor) -> str:
    return f"{cursor.order}{cursor.key - IDS.start:016x}"


def _parse_cursor(text: str) -> Cursor:
    found = _CURSOR.fullmatch(text)
    if found is None:
        raise UsageError(f"{quoted(text)} is not a position in the map; start at its first page")
    return Cursor(SortOrder(found[1]), int(found[2], 16) + IDS.start)
