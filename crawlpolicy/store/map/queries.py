"""Reading a crawl map and its status counts. `batch` writes them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Select,
    and_,
    bindparam,
    select,
)

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.ranks import RANK_OF_ROW
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.urls import URL_TEXT, url_contains, url_text_of, with_url
from crawlpolicy.store.tables import crawl_map, runs, status_counts, variants


@dataclass(frozen=True, slots=True)
class MapFilter:
    """The conditions that select rows of a map. One that is not set matches every row."""

    status: str | None = None
    cause: str | None = None
    rule: str | None = None
    search: str | None = None
    caches: tuple[str, ...] = ()
    variant_ids: tuple[int, ...] | None = None
    slowest_first: bool = False


@dataclass(frozen=True, slots=True)
class MapEntry:
    """A row of the map as reports read it, with URLs and names in place of ids."""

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
    expires_at: float | None
    tags: str | None


@dataclass(frozen=True, slots=True)
class StatusCount:
    """How many URLs of a variant share an outcome. `cause` is a reason up to its colon."""

    variant_id: int
    status: str
    cache: str
    cause: str
    rule: str
    count: int


_ENTRY = RowMapper(
    MapEntry,
    crawl_map,
    url=URL_TEXT,
    variant=variants.c.name,
    found_on=url_text_of(crawl_map.c.found_on_id),
    redirect_to=url_text_of(crawl_map.c.redirect_id),
    rank=RANK_OF_ROW,
)
_COUNT = RowMapper(StatusCount, status_counts)


def map_entries(
    connection: Connection, run_id: int, only: MapFilter, limit: int | None = None
) -> Iterator[MapEntry]:
    """Yield the map by status, then in the order in which its URLs were met."""
    row = crawl_map.c
    query = (
        _entries(run_id)
        .where(*conditions(only))
        .order_by(*([row.elapsed.desc()] if only.slowest_first else [row.status, row.seq]))
        .limit(limit)
    )
    if only.search:
        query = query.where(url_contains(URL_TEXT, only.search))
    for values in connection.execute(query.execution_options(yield_per=1000)):
        yield _ENTRY.read(values)


def entries_of(connection: Connection, run_id: int, url_id: int) -> list[MapEntry]:
    """Return a URL's entries, in the order of the variants."""
    rows = connection.execute(_OF_URL, {"run_id": run_id, "url_id": url_id})
    return _ENTRY.read_all(rows)


def conditions(only: MapFilter, *, by_index: bool = True) -> Iterator[ColumnElement[bool]]:
    """Yield what a filter asks of a row, apart from its search."""
    row = crawl_map.c
    # No planner can use an index for an expression.
    status, cache = (row.status, row.cache) if by_index else (row.status + "", row.cache + "")
    if only.status:
        yield status == only.status
    if only.caches:
        yield cache.in_(only.caches)
    if only.variant_ids is not None:
        yield row.variant_id.in_(only.variant_ids)
    if only.cause:
        yield row.reason.startswith(only.cause, autoescape=True)
    if only.rule:
        yield row.rule == only.rule


def _entries(run_id: int | BindParameter[int]) -> Select[*tuple[Any, ...]]:
    row = crawl_map.c
    its_variant = and_(variants.c.run_id == row.run_id, variants.c.id == row.variant_id)
    return (
        _ENTRY.select()
        .select_from(with_url(crawl_map, row.url_id).join(variants, its_variant))
        .where(row.run_id == run_id)
    )


_OF_URL = (
    _entries(bindparam("run_id"))
    .where(crawl_map.c.url_id == bindparam("url_id"))
    .order_by(variants.c.position)
)


def load_status_counts(connection: Connection, run_id: int) -> list[StatusCount]:
    query = _COUNT.select().where(status_counts.c.run_id == run_id, status_counts.c["count"] > 0)
    return _COUNT.read_all(connection.execute(query.order_by(*status_counts.primary_key)))


def urls_on_map(connection: Connection, run_id: int, urls: Iterable[str]) -> set[str]:
    """Return those of the URLs that a run has met."""
    by_id, row = {key_of(url): url for url in urls}, crawl_map.c
    query = select(row.url_id).where(row.run_id == run_id, bulk.among(row.url_id, "ids"))
    return {by_id[url_id] for url_id in connection.scalars(query, {"ids": bulk.pack(by_id)})}


def listed_urls(connection: Connection, run_id: int) -> set[str]:
    """Return the URLs that a run's seeds list, and those that they redirect to."""
    row = crawl_map.c
    query = select(URL_TEXT).select_from(with_url(crawl_map, row.url_id))
    return set(
        connection.scalars(query.where(row.run_id == run_id, row.source.in_(("listed", "moved"))))
    )


def source_among(
    connection: Connection, policy: str, url_id: int, sources: Collection[str]
) -> str | None:
    """Return how the policy last found a URL, of these ways."""
    row = crawl_map.c
    ours = select(runs.c.id).where(runs.c.policy == policy)
    query = select(row.source).where(
        row.run_id.in_(ours), row.url_id == url_id, row.source.in_(sources)
    )
    source: str | None = connection.scalar(query.order_by(row.run_id.desc()).limit(1))
    return source
