"""The processes that work on runs, or that serve them."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.tables import lease_waiters, workers

NO_RUN = 0
"""The `run_id` of a `serve` process."""
FOR_CALLS = -1
"""The `run_id` of a process that only serves `warm` calls."""


@dataclass(frozen=True, slots=True)
class WorkerRow:
    """A process that has registered to work on a run, or to serve."""

    id: int
    run_id: int
    process: str
    job: str | None
    in_flight: int
    waiting_for: str | None
    seen_at: float
    """The time by the worker's own clock. Others only check whether it changes."""


_WORKER = RowMapper(WorkerRow, workers)
_ALL = _WORKER.select().order_by(workers.c.id)
_OF_RUN = select(workers.c.id).where(workers.c.run_id == bindparam("run_id"))
_KEEP = select(workers.c.id).where(workers.c.id == bindparam("worker_id"))
_KEEP = _KEEP.with_for_update(read=True, key_share=True)
_UPDATE = workers.update().where(workers.c.id == bindparam("worker_id"))


def add_worker(connection: Connection, run_id: int, process: str, job: str | None) -> int:
    row = {"run_id": run_id, "process": process, "job": job, "in_flight": 0, "seen_at": time.time()}
    worker_id: int = connection.execute(workers.insert().returning(workers.c.id), row).scalar_one()
    return worker_id


def update_worker(connection: Connection, worker_id: int, /, **values: Any) -> bool:
    """Return whether the worker is still registered."""
    return connection.execute(_UPDATE, {"worker_id": worker_id, **values}).rowcount > 0


def load_workers(connection: Connection) -> list[WorkerRow]:
    """Return all registered workers, alive or dead, oldest first."""
    return _WORKER.read_all(connection.execute(_ALL))


def worker_ids_of(connection: Connection, run_id: int) -> set[int]:
    return set(connection.scalars(_OF_RUN, {"run_id": run_id}))


def keep_worker(connection: Connection, worker_id: int) -> None:
    """Make a takeover of this worker wait for the commit."""
    connection.execute(_KEEP, {"worker_id": worker_id})


def remove_worker(connection: Connection, worker_id: int) -> None:
    connection.execute(lease_waiters.delete().filter_by(worker_id=worker_id))
    connection.execute(workers.delete().filter_by(id=worker_id))
