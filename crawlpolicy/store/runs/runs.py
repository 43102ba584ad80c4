"""Adding, reading, changing and deleting runs."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from crawlpolicy.store import tables
from crawlpolicy.store.advisory import lock_map, share_map
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.sweeps import note_dropped
from crawlpolicy.store.states import UNFINISHED, RunStatus
from crawlpolicy.store.tables import runs

LARGEST_ID = 2**31 - 1


@dataclass(frozen=True, slots=True)
class RunRow:
    """One run of a policy, as it is stored."""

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
    priority: int
    queued_at: float
    max_parallel: int
    is_scheduled: bool
    """Whether it may work only inside the schedule's window."""
    working_since: float | None
    paused_for: str | None
    resume_at: float | None
    is_reset: bool
    """Whether the next run has been made due at once."""
    has_map: bool
    job: str | None
    workers_wanted: int
    worked_seconds: float | None
    """How long it has been processing, over all its sessions."""
    keep_state: str | None
    """Set once the first pass under `keep_warm` is over."""
    server_ip: str | None = None
    """The one node that its cache results come from, or "" if the policy names none or several."""
    blocklist_edits: int | None = None
    """How often a person has changed the blocklist since the run was made."""


@dataclass(frozen=True, slots=True)
class RunSnapshot:
    """What a worker learns about its run with every write."""

    status: str
    epoch: int
    next_seq: int
    blocklist_edits: int | None


_BESIDE_MAP = (tables.queues, tables.sitemaps_read, tables.budgets, tables.ranks)
_FIGURES = (
    tables.status_counts,
    tables.variants,
    tables.seeds,
    tables.seed_progress,
    tables.notices,
    tables.warm_samples,
)
_ROW = RowMapper(RunRow, runs)
_SNAPSHOT = RowMapper(RunSnapshot, runs)
_RUN = _ROW.select().where(runs.c.id == bindparam("run_id"))
_TOUCH = (
    runs.update()
    .where(runs.c.id == bindparam("run_id"))
    .values(last_activity_at=bindparam("now"))
    .returning(*_SNAPSHOT.select().selected_columns)
)
_SNAPSHOT_OF = _SNAPSHOT.select().where(runs.c.id == bindparam("run_id"))
_UPDATE = runs.update().where(runs.c.id == bindparam("run_id"))
_UNLOCKED = select(runs.c.id).where(runs.c.id == bindparam("run_id"))
_UPDATE_UNLOCKED = runs.update().where(runs.c.id.in_(_UNLOCKED.with_for_update(skip_locked=True)))


def add_run(connection: Connection, policy: str, **values: Any) -> int:
    now = time.time()
    blank = {
        "status": RunStatus.PENDING,
        "epoch": 0,
        "next_seq": 0,
        "priority": 0,
        "max_parallel": 1,
    }
    blank |= {"is_scheduled": False, "is_reset": False, "has_map": True, "workers_wanted": 1}
    row = {
        **blank,
        "policy": policy,
        "created_at": now,
        "queued_at": now,
        "last_activity_at": now,
        **values,
    }
    run_id: int = connection.execute(runs.insert().values(row).returning(runs.c.id)).scalar_one()
    return run_id


def update_run(connection: Connection, run_id: int, **values: Any) -> None:
    connection.execute(_UPDATE, {"run_id": run_id, **values})


def save_time_worked(connection: Connection, run_id: int, seconds: float) -> None:
    """Do nothing if the row is locked: a heartbeat must not wait for another worker's commit."""
    connection.execute(_UPDATE_UNLOCKED, {"run_id": run_id, "worked_seconds": seconds})


def touch_run(connection: Connection, run_id: int, *, locks_map: bool = True) -> RunSnapshot | None:
    """Note that the run is active. This locks its row, so other writers wait for the commit.

    Without `locks_map`, concurrent batches go on.
    """
    row = connection.execute(_TOUCH, {"run_id": run_id, "now": time.time()}).first()
    if locks_map:
        lock_map(connection, run_id)
    return _SNAPSHOT.read(row) if row else None


def share_run(connection: Connection, run_id: int) -> RunSnapshot | None:
    """Begin a concurrent batch, in place of `touch_run`."""
    share_map(connection, run_id)
    row = connection.execute(_SNAPSHOT_OF, {"run_id": run_id}).first()
    return _SNAPSHOT.read(row) if row else None


def load_run(connection: Connection, run_id: int) -> RunRow | None:
    if not 0 < run_id <= LARGEST_ID:
        return None
    row = connection.execute(_RUN, {"run_id": run_id}).first()
    return _ROW.read(row) if row else None


def load_runs(
    connection: Connection, policy: str | None = None, limit: int | None = None
) -> list[RunRow]:
    """Return runs, newest first."""
    query = _ROW.select().order_by(runs.c.id.desc()).limit(limit)
    if policy is not None:
        query = query.filter_by(policy=policy)
    return _ROW.read_all(connection.execute(query))


def completed_before(connection: Connection, policy: str, run_id: int) -> int | None:
    """Return the id of the policy's last completed run before this one."""
    query = select(func.max(runs.c.id)).filter_by(policy=policy, status=RunStatus.COMPLETED)
    earlier: int | None = connection.scalar(query.where(runs.c.id < run_id))
    return earlier


def load_unfinished_runs(connection: Connection) -> list[RunRow]:
    query = _ROW.select().where(runs.c.status.in_(sorted(UNFINISHED))).order_by(runs.c.id)
    return _ROW.read_all(connection.execute(query))


def policy_names(connection: Connection, path: str | None = None) -> list[str]:
    """Return the names that have runs, the last to run first: all, or those from one file."""
    query = select(runs.c.policy).group_by(runs.c.policy).order_by(func.max(runs.c.id).desc())
    return list(connection.scalars(query.filter_by(policy_path=path) if path else query))


def clear_position(connection: Connection, run_id: int) -> None:
    """Forget all that a run has done. Its workers see the new epoch and start from the top."""
    restart = {"epoch": runs.c.epoch + 1, "next_seq": 0, "fingerprint": None, "worked_seconds": 0}
    connection.execute(runs.update().filter_by(id=run_id).values(**restart, keep_state=None))
    _delete_map(connection, run_id)
    for table in _FIGURES:
        connection.execute(table.delete().filter_by(run_id=run_id))


def drop_map(connection: Connection, run_id: int) -> None:
    """Forget a finished run's URLs. Its figures stay."""
    update_run(connection, run_id, has_map=False)
    _delete_map(connection, run_id)


def _delete_map(connection: Connection, run_id: int) -> None:
    lock_map(connection, run_id)
    if rows := connection.execute(tables.crawl_map.delete().filter_by(run_id=run_id)).rowcount:
        note_dropped(connection, rows)
    for table in _BESIDE_MAP:
        connection.execute(table.delete().filter_by(run_id=run_id))


def ask_for_review(connection: Connection, run_id: int) -> None:
    """Make the run's present or next workers load the seeds again."""
    changes = {"epoch": runs.c.epoch + 1, "fingerprint": None}
    connection.execute(runs.update().filter_by(id=run_id).values(changes))


def count_blocklist_edit(connection: Connection, run_id: int) -> None:
    """Make the run's workers read the blocklist again. This locks the run's row and map."""
    edits = func.coalesce(runs.c.blocklist_edits, 0) + 1
    connection.execute(runs.update().filter_by(id=run_id).values(blocklist_edits=edits))
    lock_map(connection, run_id)


def delete_run(connection: Connection, run_id: int) -> None:
    drop_map(connection, run_id)
    for table in (*_FIGURES, tables.run_hosts, tables.samples, tables.changes, tables.logs):
        connection.execute(table.delete().filter_by(run_id=run_id))
    connection.execute(runs.delete().filter_by(id=run_id))
