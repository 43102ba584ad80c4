"""Runs, and the workers that carry them out."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from crawlpolicy.store import tables
from crawlpolicy.store.states import RunStatus
from crawlpolicy.store.tables import runs, workers

LARGEST_ID = 2**31 - 1


@dataclass(frozen=True, slots=True)
class RunRow:
    id: int
    policy: str
    status: str
    reason: str | None
    policy_path: str | None
    policy_text: str
    arguments: dict[str, str]
    fingerprint: str | None
    epoch: int
    next_seq: int
    created_at: float
    started_at: float | None
    last_activity_at: float
    finished_at: float | None


@dataclass(frozen=True, slots=True)
class Pulse:
    """What a worker learns about its run with every write."""

    status: str
    epoch: int
    next_seq: int


_PULSE = (
    runs.update()
    .where(runs.c.id == bindparam("run_id"))
    .values(last_activity_at=bindparam("now"))
    .returning(runs.c.status, runs.c.epoch, runs.c.next_seq)
)
_UPDATE = runs.update().where(runs.c.id == bindparam("run_id"))


def add_run(connection: Connection, policy: str, **values: Any) -> int:
    now = time.time()
    blank = {"status": RunStatus.PENDING, "epoch": 0, "next_seq": 0}
    row = {**blank, "policy": policy, "created_at": now, "last_activity_at": now, **values}
    run_id: int = connection.execute(runs.insert().values(row).returning(runs.c.id)).scalar_one()
    return run_id


def update_run(connection: Connection, run_id: int, **values: Any) -> None:
    connection.execute(_UPDATE, {"run_id": run_id, **values})


def take_pulse(connection: Connection, run_id: int) -> Pulse | None:
    """Note that the run is active. This locks its row: its writers take turns until they commit."""
    row = connection.execute(_PULSE, {"run_id": run_id, "now": time.time()}).first()
    return Pulse(*row) if row else None


def load_run(connection: Connection, run_id: int) -> RunRow | None:
    if not 0 < run_id <= LARGEST_ID:
        return None
    row = connection.execute(select(runs).filter_by(id=run_id)).first()
    return RunRow(*row) if row else None


def load_runs(
    connection: Connection, policy: str | None = None, limit: int | None = None
) -> list[RunRow]:
    """Return runs, newest first."""
    query = select(runs).order_by(runs.c.id.desc()).limit(limit)
    if policy is not None:
        query = query.filter_by(policy=policy)
    return [RunRow(*row) for row in connection.execute(query)]


def policy_names(connection: Connection, path: str | None = None) -> list[str]:
    """Return the names that have runs, the last to run first: all, or those from one file."""
    query = select(runs.c.policy).group_by(runs.c.policy).order_by(func.max(runs.c.id).desc())
    return list(connection.scalars(query.filter_by(policy_path=path) if path else query))


def clear_position(connection: Connection, run_id: int) -> None:
    """Forget all that a run has done. Its workers see the new epoch and start from the top."""
    restart = {"epoch": runs.c.epoch + 1, "next_seq": 0, "fingerprint": None}
    connection.execute(runs.update().filter_by(id=run_id).values(restart))
    for table in (
        *(tables.crawl_map, tables.tallies, tables.budgets, tables.lanes, tables.variants),
        *(tables.seeds, tables.seed_progress, tables.sitemaps_read, tables.notices, tables.ranks),
    ):
        connection.execute(table.delete().filter_by(run_id=run_id))


def drop_map(connection: Connection, run_id: int) -> None:
    """Forget a finished run's URLs. Its figures stay."""
    for table in (
        tables.crawl_map,
        tables.lanes,
        tables.sitemaps_read,
        tables.budgets,
        tables.ranks,
    ):
        connection.execute(table.delete().filter_by(run_id=run_id))


def ask_for_review(connection: Connection, run_id: int) -> None:
    """Have the run's workers, present or next, read the seeds again."""
    changes = {"epoch": runs.c.epoch + 1, "fingerprint": None}
    connection.execute(runs.update().filter_by(id=run_id).values(changes))


def add_worker(connection: Connection, run_id: int, process: str) -> int:
    insert = workers.insert().values(run_id=run_id, process=process).returning(workers.c.id)
    worker_id: int = connection.execute(insert).scalar_one()
    return worker_id


def load_workers(connection: Connection, run_id: int) -> dict[int, str]:
    """Return the process of each worker that has not signed off, be it alive or dead."""
    rows = connection.execute(select(workers).filter_by(run_id=run_id))
    return {row.id: row.process for row in rows}


def remove_worker(connection: Connection, worker_id: int) -> None:
    connection.execute(workers.delete().filter_by(id=worker_id))
