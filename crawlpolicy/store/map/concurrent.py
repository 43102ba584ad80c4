"""A batch that runs beside other workers' batches, on PostgreSQL.

It reads without locks. Before it writes a row, it locks it and checks that it is as it was read.
Rows that all workers write, such as counts, are written last, so they are locked only briefly.
"""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.errors import WriteConflict
from crawlpolicy.store import bulk
from crawlpolicy.store.map.batch import COLUMNS, MapBatch, MapRow
from crawlpolicy.store.tables import crawl_map

_map = crawl_map.c
_URL_ID = COLUMNS.index("url_id")
_LOCKED = bulk.gathered(
    select(*(_map[name] for name in COLUMNS))
    .where(_map.run_id == bindparam("run_id"), _map.variant_id == bindparam("variant_id"))
    .where(bulk.among(_map.url_id, "ids"))
    .order_by(_map.url_id)
    .with_for_update()
)


class ConcurrentBatch(MapBatch):
    """Raises `WriteConflict` if another worker has changed what it relies on."""

    is_concurrent = True

    def __init__(self, connection: Connection, run_id: int, variant_id: int, seqs: range) -> None:
        """`seqs` are reserved for this worker's new rows."""
        super().__init__(connection, run_id, variant_id, seqs.start)
        self._seqs = seqs
        self._relied_on: set[int] = set()
        self._locked: set[int] = set()
        self._last_writes: list[Callable[[], None]] = []

    def rely_on(self, row: MapRow) -> None:
        self._relied_on.add(row.url_id)

    def write_last(self, write: Callable[[], None]) -> None:
        self._last_writes.append(write)

    def finish(self) -> None:
        for write in self._last_writes:
            write()
        super()._write_counts()

    def _write_counts(self) -> None:
        """They wait for `finish`."""

    def _write_rows(self, changed: Mapping[int, tuple[Any, ...]]) -> None:
        if self.next_seq > self._seqs.stop:
            raise WriteConflict
        self._lock((changed.keys() | self._relied_on) & self._stored.keys() - self._locked)
        new = [changed[url_id] for url_id in sorted(changed.keys() - self._stored.keys())]
        if bulk.upsert(self.connection, crawl_map, COLUMNS, new, keep=True) != len(new):
            raise WriteConflict
        super()._write_rows({key: changed[key] for key in changed.keys() & self._stored.keys()})
        self._locked |= changed.keys()

    def _lock(self, url_ids: set[int]) -> None:
        if not url_ids:
            return
        owner = {"run_id": self.run_id, "variant_id": self.variant_id}
        rows = bulk.fetch(self.connection, _LOCKED, **owner, ids=bulk.pack(url_ids))
        if {row[_URL_ID]: tuple(row) for row in rows} != {i: self._stored[i] for i in url_ids}:
            raise WriteConflict
        self._locked |= url_ids
