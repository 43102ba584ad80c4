"""What a policy's schedule goes by: its last run, even if that has been deleted."""

import time
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.runs.runs import LARGEST_ID
from crawlpolicy.store.states import UNFINISHED, RunStatus
from crawlpolicy.store.tables import deleted_runs, runs


@dataclass(frozen=True, slots=True)
class LastRun:
    """The columns of a run that decide when the next is due."""

    id: int
    status: str
    created_at: float
    started_at: float | None
    finished_at: float | None
    resume_at: float | None
    worked_seconds: float | None
    is_reset: bool
    earlier_errors: int | None
    """How many runs in a row ended in `error` just before it."""

    @property
    def errors_in_a_row(self) -> int:
        return (self.earlier_errors or 0) + 1 if self.status == RunStatus.ERROR else 0


_STORED, _DELETED = RowMapper(LastRun, runs), RowMapper(LastRun, deleted_runs)


def last_run(connection: Connection, policy: str, before: int = LARGEST_ID) -> LastRun | None:
    stored = _STORED.select().where(runs.c.policy == policy, runs.c.id < before)
    deleted = _DELETED.select().filter_by(policy_id=key_of(policy))
    found = _STORED.read_all(connection.execute(stored.order_by(runs.c.id.desc()).limit(1)))
    found += _DELETED.read_all(connection.execute(deleted.where(deleted_runs.c.id < before)))
    return max(found, key=lambda run: run.id, default=None)


def keep_schedule(connection: Connection, policy: str, run_id: int) -> None:
    """Call this before a run is deleted. An unfinished one then counts as cancelled."""
    run = last_run(connection, policy)
    if run and run.id == run_id:
        if run.status in UNFINISHED:
            run = replace(run, status=RunStatus.CANCELLED, finished_at=time.time())
        bulk.put(connection, deleted_runs, policy_id=key_of(policy), **asdict(run))


def forget_deleted_run(connection: Connection, policy: str) -> None:
    connection.execute(deleted_runs.delete().filter_by(policy_id=key_of(policy)))
