"""A run's crawl map, as plain records."""

from collections.abc import Iterator
from dataclasses import dataclass

from crawlpolicy.runs.times import iso
from crawlpolicy.store.crawl_map import MapFilter, map_entries
from crawlpolicy.store.database import Store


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


def list_map(
    store: Store, run_id: int, only: MapFilter, limit: int | None = None
) -> Iterator[MapReport]:
    with store.read() as connection:
        for e in map_entries(connection, run_id, only, limit):
            outcome = (e.status, e.http_status, e.cache, e.depth, e.reason, e.rule)
            elapsed = None if e.elapsed is None else round(e.elapsed, 4)
            way = (e.found_on, e.redirect_to)
            yield MapReport(e.url, e.variant, *outcome, *way, {}, elapsed, iso(e.fetched_at))
