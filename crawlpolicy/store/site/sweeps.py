"""What keeps a sweep from freeing a URL that a crawl has just come to use.

A sweep finds the unused URLs in a snapshot, which blocks nobody. From before that snapshot until
the sweep ends, every writer notes the URLs that it saves, and the sweep spares those.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from crawlpolicy.store import bulk
from crawlpolicy.store.tables import spared_ids, sweeps

_STATE = select(sweeps.c.number, sweeps.c.is_active, sweeps.c.dropped_rows)


class SweepState(NamedTuple):
    """The store's latest sweep."""

    number: int
    is_active: bool
    dropped_rows: int = 0
    """The rows of the maps that have been dropped since it began."""


def sweep_state(connection: Connection) -> SweepState:
    """No sweep begins or frees a URL from this call to the end of a writer's transaction."""
    return SweepState(*connection.execute(_STATE).one())


def note_in_use(connection: Connection, ids: Iterable[int]) -> None:
    if sweep_state(connection).is_active:
        bulk.upsert(connection, spared_ids, ("id",), ((each,) for each in sorted(ids)), keep=True)


def note_dropped(connection: Connection, rows: int) -> None:
    connection.execute(sweeps.update().values(dropped_rows=sweeps.c.dropped_rows + rows))


def begin_sweep(connection: Connection) -> int:
    """Return the new sweep's number. It takes the place of one that is active, or has died."""
    number = _lock(connection).number + 1
    connection.execute(spared_ids.delete())
    _save(connection, SweepState(number, is_active=True))
    return number


def not_spared(connection: Connection, number: int, ids: Iterable[int]) -> set[int]:
    """Return those of the ids that the sweep may free in this transaction."""
    if _lock(connection).number != number:
        return set()
    wanted = set(ids)
    query = select(spared_ids.c.id).where(bulk.among(spared_ids.c.id, "ids"))
    return wanted - set(connection.scalars(query, {"ids": bulk.pack(wanted)}))


def end_sweep(connection: Connection, number: int) -> None:
    if (state := _lock(connection)).number == number:
        connection.execute(spared_ids.delete())
        _save(connection, state._replace(is_active=False))


def _lock(connection: Connection) -> SweepState:
    """Wait for the writers that have read the state. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"LOCK TABLE {sweeps.name} IN ACCESS EXCLUSIVE MODE")
    return sweep_state(connection)


def _save(connection: Connection, state: SweepState) -> None:
    connection.execute(sweeps.update().values(state._asdict()))
