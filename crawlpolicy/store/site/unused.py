"""Finding and freeing the rows that nothing refers to. `sweeps.py` makes that safe."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, Table, func, or_, select

from crawlpolicy.store import bulk, tables
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.pages import unpack_links
from crawlpolicy.store.tables import crawl_map, documents, origins, pages, runs, urls

ROWS_AT_ONCE = 2000
IDLE_SLOT_SECONDS = 30 * 86_400.0

# A table with a `url` column has the text itself, and so needs no row of `urls`.
_URL_COLUMNS = [
    column
    for table in tables.metadata.tables.values()
    for column in table.c
    if column.name in ("url_id", "found_on_id", "redirect_id") and "url" not in table.c
]


def count_urls(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(urls)) or 0


def unused_pages(connection: Connection, policy: str, fetched_before: float) -> list[int]:
    """Return the URLs that a policy remembers, but has on no map and in no document."""
    policy_id, maps = key_of(policy), select(runs.c.id).filter_by(policy=policy, has_map=True)
    remembered = _Candidates(
        connection,
        *(select(table.c.url_id).where(*its) for table, *its in _memory_of(policy_id)),
    )
    remembered.spare_all(
        select(crawl_map.c.url_id).where(crawl_map.c.run_id.in_(maps)),
        select(documents.c.url_id).filter_by(policy_id=policy_id),
        select(pages.c.url_id)
        .filter_by(policy_id=policy_id)
        .where(pages.c.fetched_at >= fetched_before),
    )
    return remembered.left()


def free_pages(connection: Connection, policy: str, url_ids: Collection[int]) -> None:
    for table, *its in _memory_of(key_of(policy)):
        delete = table.delete().where(*its, bulk.among(table.c.url_id, "ids"))
        connection.execute(delete, {"ids": bulk.pack(url_ids)})


def _memory_of(policy_id: int) -> list[tuple[Any, ...]]:
    """Return each table with the conditions for its rows: links, dates, and streaks of failures."""
    dates, streaks = tables.page_dates, tables.blocklist
    return [
        (pages, pages.c.policy_id == policy_id),
        (dates, dates.c.policy_id == policy_id),
        (streaks, streaks.c.policy_id == policy_id, streaks.c.added_at.is_(None)),
    ]


def unused_urls(connection: Connection) -> list[int]:
    stored = _Candidates(connection, select(urls.c.id))
    stored.spare_all(*(select(column).where(column.is_not(None)) for column in _URL_COLUMNS))
    for some in _in_batches(connection, select(pages.c.links)):
        stored.spare({id_ for packed in some for group in unpack_links(packed) for id_ in group})
    return stored.left()


def free_urls(connection: Connection, ids: Collection[int]) -> None:
    _delete(connection, urls, "id", ids)


def unused_origins(connection: Connection) -> list[int]:
    stored = _Candidates(connection, select(origins.c.id))
    stored.spare_all(select(urls.c.origin_id).distinct())
    return stored.left()


def free_origins(connection: Connection, ids: Collection[int]) -> None:
    _delete(connection, origins, "id", ids)
    _delete(connection, tables.robots, "origin_id", ids)


def free_leftovers(connection: Connection, now: float) -> None:
    """Free the slots of hosts long unvisited, and what `accept` has written for a deleted run."""
    slot, long_ago = tables.slots.c, now - IDLE_SLOT_SECONDS
    is_free = or_(slot.worker_id.is_(None), slot.worker_id.not_in(select(tables.workers.c.id)))
    is_idle = (slot.last_end < long_ago, slot.hold_until < long_ago)
    connection.execute(tables.slots.delete().where(is_free, *is_idle))
    for table in (tables.changes, tables.notices):
        connection.execute(table.delete().where(table.c.run_id.not_in(select(runs.c.id))))


def _delete(connection: Connection, table: Table, column: str, ids: Collection[int]) -> None:
    these = table.delete().where(bulk.among(table.c[column], "ids"))
    connection.execute(these, {"ids": bulk.pack(ids)})


def _in_batches(connection: Connection, query: Select[Any]) -> Iterator[Sequence[Any]]:
    return connection.scalars(query.execution_options(yield_per=ROWS_AT_ONCE)).partitions()


class _Candidates:
    """Ids that are unused until they are spared. Each takes nine bytes."""

    def __init__(self, connection: Connection, *queries: Select[Any]) -> None:
        self._connection = connection
        batches = (some for query in queries for some in _in_batches(connection, query))
        self._ids = np.unique(np.fromiter((id_ for some in batches for id_ in some), np.int64))
        self._is_used = np.zeros(len(self._ids), bool)

    def spare(self, ids: Collection[int]) -> None:
        if len(self._ids):
            used = np.fromiter(ids, np.int64)
            places = np.searchsorted(self._ids, used) % len(self._ids)
            self._is_used[places[self._ids[places] == used]] = True

    def spare_all(self, *queries: Select[Any]) -> None:
        for query in queries:
            for some in _in_batches(self._connection, query):
                self.spare(some)

    def left(self) -> list[int]:
        left: list[int] = self._ids[~self._is_used].tolist()
        return left
