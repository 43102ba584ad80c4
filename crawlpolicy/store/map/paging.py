"""Finding the next URLs of a map that a filter matches, without reading the map.

Few matches are gathered through an index and put in the order in which they were met. Many lie
close together in the order of their ids, which are hashes, so a short walk fills a page.
"""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, func, select

from crawlpolicy.store.map.queries import (
    MapFilter,
    StatusCount,
    conditions,
    load_status_counts,
)
from crawlpolicy.store.site.urls import URL_TEXT, url_contains, url_text_of
from crawlpolicy.store.tables import crawl_map, origins, urls

FEW = 10_000
IDS = range(-(2**63), 2**63)

_row = crawl_map.c


class SortOrder(StrEnum):
    """The order of a listing: as the URLs were met, or by their ids."""

    MET = "m"
    ID = "i"


@dataclass(frozen=True, slots=True)
class Cursor:
    """Where a URL stands in a listing. A listing keeps its order while the map grows."""

    order: SortOrder
    key: int


@dataclass(frozen=True, slots=True)
class _Window:
    """Where a page starts, its size, and the direction in which it is read."""

    after: Cursor | None
    size: int
    backward: bool

    def is_past(self, column: ColumnElement[int], key: int) -> ColumnElement[bool]:
        return column < key if self.backward else column > key

    def order(self, column: ColumnElement[int]) -> ColumnElement[int]:
        return column.desc() if self.backward else column


def next_urls(
    connection: Connection,
    run_id: int,
    only: MapFilter,
    after: Cursor | None,
    size: int,
    *,
    backward: bool = False,
) -> dict[int, Cursor]:
    """Return the ids of the next URLs, nearest first, each with its cursor."""
    everything = load_status_counts(connection, run_id)
    status_counts = [counted for counted in everything if _may_match(counted, only)]
    if not status_counts:
        return {}
    is_few = sum(counted.count for counted in status_counts) <= FEW
    window = _Window(after, size, backward)
    if after.order is SortOrder.MET if after else is_few:
        return _as_met(connection, run_id, only, status_counts, window)
    where = [_row.run_id == run_id, *conditions(only, by_index=False)]
    if after:
        where.append(window.is_past(_row.url_id, after.key))
    if only.search:
        stride = 2**64 * FEW // sum(counted.count for counted in everything)
        end = (after.key if after else IDS[0]) + (-stride if backward else stride)
        ids = _search(connection, where, only.search, end, window)
    else:
        ids = _walk(connection, where, window)
    return {url_id: Cursor(SortOrder.ID, url_id) for url_id in ids}


def count_urls(connection: Connection, run_id: int, only: MapFilter) -> int | None:
    """Count the URLs that match. Return nothing if that would take reading more than `FEW`."""
    counts = [each for each in load_status_counts(connection, run_id) if _may_match(each, only)]
    by_variant: Counter[int] = Counter()
    for each in counts:
        by_variant[each.variant_id] += each.count
    is_whole_cause = all(each.cause and only.cause in (None, each.cause) for each in counts)
    if only.search or ((only.cause or only.rule) and not is_whole_cause):
        found = len(next_urls(connection, run_id, only, None, FEW + 1))
    elif len(by_variant) <= 1:
        return by_variant.total()
    elif (found := max(by_variant.values())) <= FEW:
        found = len(_as_met(connection, run_id, only, counts, _Window(None, FEW + 1, False)))
    return found if found <= FEW else None


def _may_match(counted: StatusCount, only: MapFilter) -> bool:
    """A count without a cause says nothing of its rows' reasons and rules."""
    cause = (only.cause or "").partition(":")[0].lower()
    return (
        (not only.status or counted.status == only.status)
        and (not only.caches or counted.cache in only.caches)
        and (only.variant_ids is None or counted.variant_id in only.variant_ids)
        and (not counted.cause or counted.cause.lower().startswith(cause))
        and (not counted.cause or not only.rule or counted.rule == only.rule)
    )


def _as_met(
    connection: Connection,
    run_id: int,
    only: MapFilter,
    status_counts: list[StatusCount],
    window: _Window,
) -> dict[int, Cursor]:
    # Grouping by the bare column would draw the planner to the primary key.
    url_id, first = _row.url_id.op("|")(_row.url_id), func.min(_row.seq)
    query = (
        select(url_id, first)
        .where(_row.run_id == run_id, *conditions(only))
        .where(_row.status.in_({counted.status for counted in status_counts}))
        .where(_row.variant_id.in_({counted.variant_id for counted in status_counts}))
        .group_by(url_id)
        .order_by(window.order(first))
        .limit(window.size)
    )
    if only.search:
        query = query.where(_contains(only.search))
    if window.after:
        query = query.having(window.is_past(first, window.after.key))
    return {id_: Cursor(SortOrder.MET, seq) for id_, seq in connection.execute(query)}


def _walk(connection: Connection, where: list[ColumnElement[bool]], window: _Window) -> list[int]:
    query = select(_row.url_id).where(*where).distinct().order_by(window.order(_row.url_id))
    return list(connection.scalars(query.limit(window.size)))


def _search(
    connection: Connection, where: list[ColumnElement[bool]], text: str, end: int, window: _Window
) -> list[int]:
    """A common text fills the page before the id `end`. A rare one takes one pass over all URLs."""
    near = [~window.is_past(_row.url_id, end)] if end in IDS else []
    found = _walk(connection, [*where, *near, _contains(text)], window)
    if len(found) < window.size and near:
        # SQLite's LIKE ignores case as it is, and lower() would copy every URL.
        holders = (
            select(urls.c.id)
            .join(origins, origins.c.id == urls.c.origin_id)
            .where(url_contains(URL_TEXT, text, ignores_case=connection.dialect.name == "sqlite"))
        )
        return _walk(connection, [*where, _row.url_id.in_(holders)], window)
    return found


def _contains(text: str) -> ColumnElement[bool]:
    return url_contains(url_text_of(_row.url_id), text)
