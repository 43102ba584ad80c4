"""A run's crawl map, a page at a time and one row a URL."""

import re
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from crawlpolicy.errors import UsageError
from crawlpolicy.policy.errors import quoted
from crawlpolicy.reports.map import report_entries
from crawlpolicy.reports.records import MapReport
from crawlpolicy.store.database import Store
from crawlpolicy.store.map.paging import IDS, Order, Place, next_urls
from crawlpolicy.store.map.queries import MapFilter, entries_of

LARGEST_PAGE = 1000
LONGEST_SEARCH = 10_000

_CURSOR = re.compile(rf"([{''.join(Order)}])([0-9a-f]{{16}})")


@dataclass(frozen=True, slots=True)
class UrlRow:
    url: str
    entries: list[MapReport]
    """Those of all its variants, in their order, whichever the filter matched."""


@dataclass(frozen=True, slots=True)
class MapPage:
    rows: list[UrlRow]
    next: str | None
    """The `after` of the next page, if there is one."""


def page_of_map(
    store: Store, run_id: int, only: MapFilter, after: str | None = None, size: int = 50
) -> MapPage:
    """Return the next URLs that have an entry which the filter matches."""
    if not 1 <= size <= LARGEST_PAGE:
        raise UsageError(f"a page holds 1 to {LARGEST_PAGE} URLs, not {size}")
    if len(only.search or "") > LONGEST_SEARCH:
        raise UsageError(f"a search holds at most {LONGEST_SEARCH} characters")
    if "\0" in (only.search or ""):
        raise UsageError("a search cannot hold a NUL character")
    with store.read() as connection:
        places = next_urls(connection, run_id, only, _place(after) if after else None, size + 1)
        shown = list(places)[:size]
        entries = [entry for url_id in shown for entry in entries_of(connection, run_id, url_id)]
        reports = report_entries(connection, entries)
    rows = [UrlRow(url, list(its)) for url, its in groupby(reports, attrgetter("url"))]
    return MapPage(rows, _cursor(places[shown[-1]]) if len(places) > size else None)


def _cursor(place: Place) -> str:
    return f"{place.order}{place.key - IDS.start:016x}"


def _place(cursor: str) -> Place:
    found = _CURSOR.fullmatch(cursor)
    if found is None:
        raise UsageError(f"{quoted(cursor)} is not a place in the map; start at its first page")
    return Place(Order(found[1]), int(found[2], 16) + IDS.start)
