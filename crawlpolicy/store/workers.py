"""The processes that work on runs, or that serve them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store.tables import workers

NO_RUN = 0
"""What a `serve` process has for a run."""


@dataclass(frozen=True, slots=True)
class WorkerRow:
    id: int
    run_id: int
    process: str
    job: str | None
    in_flight: int
    waiting_for: str | None
    seen_at: float


_ALL = select(workers).order_by(workers.c.id)
_UPDATE = workers.update().where(workers.c.id == bindparam("worker_id"))


def add_worker(
    connection: Connection, run_id: int, process: str, job: str | None, now: float
) -> int:
    row = {"run_id": run_id, "process": process, "job": job, "in_flight": 0, "seen_at": now}
    worker_id: int = connection.execute(workers.insert().returning(workers.c.id), row).scalar_one()
    return worker_id


def update_worker(connection: Connection, worker_id: int, **values: Any) -> bool:
    """Return whether the worker is still on the list."""
    return connection.execute(_UPDATE, {"worker_id": worker_id, **values}).rowcount > 0


def load_workers(connection: Connection) -> list[WorkerRow]:
    """Return all that have not signed off, alive or dead, oldest first."""
    return [WorkerRow(*row) for row in connection.execute(_ALL)]


def remove_worker(connection: Connection, worker_id: int) -> None:
    connection.execute(workers.delete().filter_by(id=worker_id))
