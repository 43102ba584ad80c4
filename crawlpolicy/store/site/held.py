"""Changes to documents that have been put off, each with the answer that would make it."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.tables import held_changes


@dataclass(slots=True)
class HeldRow:
    """A change that has been put off, without its answer."""

    url_id: int
    run_id: int
    """The last run that saw it."""
    settings_hash: str
    since: float
    reason: str | None = None
    """Why it is suspect. It is None until the end of a run has found that it is."""


_HELD = RowMapper(HeldRow, held_changes)


class HeldChanges:
    """One policy's held changes, within one transaction."""

    def __init__(self, connection: Connection, policy: str) -> None:
        self._connection = connection
        self._id = key_of(policy)

    def all(self) -> list[HeldRow]:
        query = _HELD.select().filter_by(policy_id=self._id).order_by(held_changes.c.url_id)
        return _HELD.read_all(self._connection.execute(query))

    def get(self, url_id: int) -> HeldRow | None:
        query = _HELD.select().filter_by(policy_id=self._id, url_id=url_id)
        return next(iter(_HELD.read_all(self._connection.execute(query))), None)

    def answer(self, url_id: int) -> bytes:
        query = select(held_changes.c.answer).filter_by(policy_id=self._id, url_id=url_id)
        return zlib.decompress(self._connection.execute(query).scalar_one())

    def add(self, row: HeldRow, answer: bytes) -> None:
        values = dict(zip(_HELD.stored, _HELD.values_of(row), strict=True))
        packed = zlib.compress(answer, 3)
        bulk.put(self._connection, held_changes, policy_id=self._id, answer=packed, **values)

    def save(self, rows: Iterable[HeldRow]) -> None:
        """Store the reasons of changes that have been added before."""
        for row in rows:
            query = held_changes.update().filter_by(policy_id=self._id, url_id=row.url_id)
            self._connection.execute(query.values(reason=row.reason))

    def delete(self, url_ids: Iterable[int]) -> None:
        query = held_changes.delete().filter_by(policy_id=self._id)
        these = query.where(bulk.among(held_changes.c.url_id, "ids"))
        self._connection.execute(these, {"ids": bulk.pack(url_ids)})
