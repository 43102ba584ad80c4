"""Reading a run's crawl map."""

from collections.abc import Iterable, Iterator
from itertools import islice

from crawlpolicy.reports.records import MapReport
from crawlpolicy.runs.lookup import variants_named
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map.queries import MapEntry, MapFilter, Tally, map_entries
from crawlpolicy.store.site.labels import labels_of
from crawlpolicy.store.states import Status
from crawlpolicy.text import iso

LABELLED_AT_ONCE = 1000
MISSES = ("miss", "warmed", "uncacheable")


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
    connection: Connection, run_id: int, tallies: Iterable[Tally], most: int
) -> list[MapReport]:
    # The index has each variant's pages of one cache status in order: only their ends are read.
    filters = {
        MapFilter(
            each.status, caches=(each.cache,), variant_ids=(each.variant_id,), slowest_first=True
        )
        for each in tallies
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
    return MapReport(**values, labels=labels)
