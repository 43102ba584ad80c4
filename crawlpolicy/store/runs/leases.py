"""Leases on slots, the workers that wait for them, and each run's figures for its hosts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.tables import lease_waiters, run_hosts, slots

_WAITERS = bulk.gathered(
    select(lease_waiters.c.position, lease_waiters.c.worker_id, lease_waiters.c.name)
)
_REMOVE_WAITERS = lease_waiters.delete().where(
    lease_waiters.c.worker_id == bindparam("worker"), bulk.among(lease_waiters.c.slot_id, "ids")
)


class SlotRow(NamedTuple):
    """The state of a slot that all processes share: its lease, last request and breaker."""

    name: str
    worker_id: int | None = None
    """The worker that holds the lease. One that ends cleanly gives it back."""
    last_end: float = 0.0
    hold_until: float = 0.0
    cooldown: float = 0.0
    cause: str = ""
    learnt_rate: float | None = None
    learnt_concurrency: int | None = None
    unloaded_latency: float | None = None
    learnt_at: float | None = None


class HostRow(NamedTuple):
    """A host's limits in one run, and the figures of the requests that it got."""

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
    """The breaker's trips, as JSON."""
    learnt_rate: float | None = None
    learnt_concurrency: int | None = None
    path_rules: str | None = None
    """JSON: the site, line, concurrency and delay of each rule for a path of this host."""


_BUSIEST_FIRST = (run_hosts.c.requests.desc(), run_hosts.c.host)
_SLOT = RowMapper(SlotRow, slots)
_HOST = RowMapper(HostRow, run_hosts)
_SLOTS = bulk.gathered(_SLOT.select().where(bulk.among(slots.c.id, "ids")))
_HOSTS = bulk.gathered(
    _HOST.select().where(
        run_hosts.c.run_id == bindparam("run_id"), bulk.among(run_hosts.c.id, "ids")
    )
)


def load_slots(connection: Connection, names: Iterable[str]) -> dict[str, SlotRow]:
    rows = bulk.fetch(connection, _SLOTS, ids=bulk.pack(map(key_of, names)))
    return {row.name: row for row in _SLOT.read_all(rows)}


def save_slots(connection: Connection, rows: Iterable[SlotRow]) -> None:
    values = ((key_of(row.name), *_SLOT.values_of(row)) for row in rows)
    bulk.upsert(connection, slots, ("id", *_SLOT.stored), values)


def load_hosts(connection: Connection, run_id: int, names: Iterable[str]) -> dict[str, HostRow]:
    rows = bulk.fetch(connection, _HOSTS, run_id=run_id, ids=bulk.pack(map(key_of, names)))
    return {row.host: row for row in _HOST.read_all(rows)}


def save_hosts(connection: Connection, run_id: int, rows: Iterable[HostRow]) -> None:
    values = ((key_of(row.host), *_HOST.values_of(row)) for row in rows)
    bulk.upsert(connection, run_hosts, ("id", *_HOST.stored), values, run_id=run_id)


def busiest_hosts(connection: Connection, run_id: int, limit: int | None = None) -> list[HostRow]:
    query = _HOST.select().filter_by(run_id=run_id).order_by(*_BUSIEST_FIRST).limit(limit)
    return _HOST.read_all(connection.execute(query))


def slowed_hosts(connection: Connection, run_id: int, limit: int) -> list[HostRow]:
    """Return the busiest hosts for which a rate or a concurrency was learnt."""
    is_slowed = run_hosts.c.learnt_rate.is_not(None) | run_hosts.c.learnt_concurrency.is_not(None)
    query = _HOST.select().filter_by(run_id=run_id).where(is_slowed)
    return _HOST.read_all(connection.execute(query.order_by(*_BUSIEST_FIRST).limit(limit)))


def tripped_hosts(connection: Connection, run_id: int) -> list[HostRow]:
    query = _HOST.select().filter_by(run_id=run_id).where(run_hosts.c.trips != "[]")
    return _HOST.read_all(connection.execute(query))


def load_lease_waiters(connection: Connection) -> dict[str, list[tuple[int, int]]]:
    """Return the position and id of the workers that wait for each slot, the first one first."""
    waiters: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for position, worker_id, name in sorted(bulk.fetch(connection, _WAITERS)):
        waiters[name].append((position, worker_id))
    return dict(waiters)


def add_lease_waiters(
    connection: Connection, worker_id: int, position: int, names: Iterable[str]
) -> None:
    rows = ((key_of(name), name, worker_id, position) for name in names)
    columns = ("slot_id", "name", "worker_id", "position")
    bulk.upsert(connection, lease_waiters, columns, rows, keep=True)


def remove_lease_waiters(connection: Connection, worker_id: int, names: Iterable[str]) -> None:
    if ids := list(map(key_of, names)):
        connection.execute(_REMOVE_WAITERS, {"worker": worker_id, "ids": bulk.pack(ids)})
