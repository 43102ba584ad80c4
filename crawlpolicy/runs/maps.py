"""A run's crawl map, as plain records."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from crawlpolicy.runs.times import iso
from crawlpolicy.store.crawl_map import MapEntry, MapFilter, map_entries
from crawlpolicy.store.database import Store
from crawlpolicy.store.labels import labels_of

LABELLED_AT_ONCE = 1000


@dataclass(frozen=True, slots=True)
class MapReport:
    url: str
    variant: str
    status: str
    http_status: int | None
    cache: str | None
    depth: int
    reason: str
    rule: str | None
    found_on: str | None
    redirect_to: str | None
    labels: dict[str, str]
    elapsed: float | None
    fetched_at: str | None
    rank: float | None


def list_map(
    store: Store, run_id: int, only: MapFilter, limit: int | None = None
) -> Iterator[MapReport]:
    with store.read() as connection:
        entries = map_entries(connection, run_id, only, limit)
        while some := list(islice(entries, LABELLED_AT_ONCE)):
            labels = labels_of(connection, (entry.url for entry in some))
            yield from (_report(entry, labels.get(entry.url, {})) for entry in some)


def _report(entry: MapEntry, labels: dict[str, str]) -> MapReport:
    values = {name: getattr(entry, name) for name in MapEntry.__slots__}
    values["elapsed"] = entry.elapsed and round(entry.elapsed, 4)
    values["fetched_at"] = iso(entry.fetched_at)
    return MapReport(**values, labels=labels)
