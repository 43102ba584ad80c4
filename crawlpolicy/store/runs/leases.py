"""What processes tell each other about hosts, and what a run has seen of each."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.tables import lease_waiters, run_hosts, slots

_WAITERS = bulk.gathered(
    select(lease_waiters.c.place, lease_waiters.c.worker_id, lease_waiters.c.name)
)
_REMOVE_WAITERS = lease_waiters.delete().where(
    lease_waiters.c.worker_id == bindparam("worker"), bulk.among(lease_waiters.c.slot_id, "ids")
)


class SlotRow(NamedTuple):
    name: str
    worker_id: int | None = None
    """Who has it. A worker that ends cleanly gives it back."""
    last_end: float = 0.0
    hold_until: float = 0.0
    cooldown: float = 0.0
    cause: str = ""


class HostRow(NamedTuple):
    host: str
    site: str | None
    rule: str | None
    concurrency: int
    delay: float
    requests: int
    errors: int
    bytes: int
    peak_concurrency: int
    shortest_rest: float | None
    total_latency: float
    slowest: float
    seconds: float
    trips: str
    """JSON."""


_SLOTS = bulk.gathered(select(slots).where(bulk.among(slots.c.id, "ids")))
_HOSTS = bulk.gathered(
    select(run_hosts).where(
        run_hosts.c.run_id == bindparam("run_id"), bulk.among(run_hosts.c.id, "ids")
    )
)


def load_slots(connection: Connection, names: Iterable[str]) -> dict[str, SlotRow]:
    rows = bulk.fetch(connection, _SLOTS, ids=bulk.pack(map(key_of, names)))
    return {row[1]: SlotRow(*row[1:]) for row in rows}


def save_slots(connection: Connection, rows: Iterable[SlotRow]) -> None:
    bulk.upsert(connection, slots, ((key_of(row.name), *row) for row in rows))


def load_hosts(connection: Connection, run_id: int, names: Iterable[str]) -> dict[str, HostRow]:
    rows = bulk.fetch(connection, _HOSTS, run_id=run_id, ids=bulk.pack(map(key_of, names)))
    return {row[2]: HostRow(*row[2:]) for row in rows}


def save_hosts(connection: Connection, run_id: int, rows: Iterable[HostRow]) -> None:
    bulk.upsert(connection, run_hosts, ((run_id, key_of(row.host), *row) for row in rows))


def busiest_hosts(connection: Connection, run_id: int, limit: int | None = None) -> list[HostRow]:
    busiest = (run_hosts.c.requests.desc(), run_hosts.c.host)
    query = select(run_hosts).filter_by(run_id=run_id).order_by(*busiest).limit(limit)
    return [HostRow(*row[2:]) for row in connection.execute(query)]


def load_lease_waiters(connection: Connection) -> dict[str, list[tuple[int, int]]]:
    """Return each slot's line, as places and workers, from its front."""
    lines: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for place, worker_id, name in sorted(bulk.fetch(connection, _WAITERS)):
        lines[name].append((place, worker_id))
    return dict(lines)


def add_lease_waiters(
    connection: Connection, worker_id: int, place: int, names: Iterable[str]
) -> None:
    bulk.upsert(
        connection, lease_waiters, ((worker_id, key_of(n), n, place) for n in names), keep=True
    )


def remove_lease_waiters(connection: Connection, worker_id: int, names: Iterable[str]) -> None:
    if ids := list(map(key_of, names)):
        connection.execute(_REMOVE_WAITERS, {"worker": worker_id, "ids": bulk.pack(ids)})
