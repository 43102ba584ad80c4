"""Reading a crawl map and its tallies. `sheet` writes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, and_, select

from crawlpolicy.store.ranks import RANK_OF_ROW
from crawlpolicy.store.tables import crawl_map, tallies, variants
from crawlpolicy.store.urls import URL_TEXT, url_text_of, with_url


@dataclass(frozen=True, slots=True)
class MapFilter:
    status: str | None = None
    cause: str | None = None
    rule: str | None = None
    search: str | None = None
    caches: tuple[str, ...] = ()
    variant_ids: tuple[int, ...] | None = None
    slowest_first: bool = False


@dataclass(frozen=True, slots=True)
class MapEntry:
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
    elapsed: float | None
    fetched_at: float | None
    rank: float | None


@dataclass(frozen=True, slots=True)
class Tally:
    """How many URLs of a variant ended alike. `cause` is a reason up to its colon."""

    variant_id: int
    status: str
    cache: str
    cause: str
    rule: str
    count: int


def map_entries(
    connection: Connection, run_id: int, only: MapFilter, limit: int | None = None
) -> Iterator[MapEntry]:
    """Yield the map by status, then in the order in which its URLs were met."""
    row = crawl_map.c
    its_variant = and_(variants.c.run_id == row.run_id, variants.c.id == row.variant_id)
    query: Select[*tuple[Any, ...]] = (
        select(
            *(URL_TEXT, variants.c.name, row.status, row.http_status, row.cache, row.depth),
            *(row.reason, row.rule, url_text_of(row.found_on_id), url_text_of(row.redirect_id)),
            *(row.elapsed, row.fetched_at, RANK_OF_ROW),
        )
        .select_from(with_url(crawl_map, row.url_id).join(variants, its_variant))
        .where(row.run_id == run_id)
        .order_by(*([row.elapsed.desc()] if only.slowest_first else [row.status, row.seq]))
        .limit(limit)
    )
    if only.status:
        query = query.where(row.status == only.status)
    if only.cause:
        query = query.where(row.reason.startswith(only.cause, autoescape=True))
    if only.caches:
        query = query.where(row.cache.in_(only.caches))
    if only.variant_ids is not None:
        query = query.where(row.variant_id.in_(only.variant_ids))
    if only.rule:
        query = query.where(row.rule == only.rule)
    if only.search:
        query = query.where(URL_TEXT.icontains(only.search, autoescape=True))
    for values in connection.execute(query.execution_options(yield_per=1000)):
        yield MapEntry(*values)


def load_tallies(connection: Connection, run_id: int) -> list[Tally]:
    query = select(tallies).where(tallies.c.run_id == run_id, tallies.c["count"] > 0)
    return [Tally(*row[1:]) for row in connection.execute(query)]


def listed_urls(connection: Connection, run_id: int) -> set[str]:
    """Return the URLs that a run's seeds list, and those that they redirect to."""
    row = crawl_map.c
    query = select(URL_TEXT).select_from(with_url(crawl_map, row.url_id))
    return set(
        connection.scalars(query.where(row.run_id == run_id, row.source.in_(("listed", "moved"))))
    )
