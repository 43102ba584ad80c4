"""Who waits for which gate. Who has it is in the gate's own row."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.tables import wishes

_WISHES = bulk.gathered(select(wishes.c.place, wishes.c.worker_id, wishes.c.name))
_WITHDRAW = wishes.delete().where(
    wishes.c.worker_id == bindparam("worker"), bulk.among(wishes.c.gate_id, "ids")
)


def load_wishes(connection: Connection) -> dict[str, list[tuple[int, int]]]:
    """Return each gate's line, as places and workers, from its front."""
    lines: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for place, worker_id, name in sorted(bulk.fetch(connection, _WISHES)):
        lines[name].append((place, worker_id))
    return dict(lines)


def add_wishes(connection: Connection, worker_id: int, place: int, names: Iterable[str]) -> None:
    bulk.upsert(connection, wishes, ((worker_id, key_of(n), n, place) for n in names), keep=True)


def withdraw_wishes(connection: Connection, worker_id: int, names: Iterable[str]) -> None:
    if ids := list(map(key_of, names)):
        connection.execute(_WITHDRAW, {"worker": worker_id, "ids": bulk.pack(ids)})
