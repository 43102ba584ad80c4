"""When a run is due, how it is queued, and how a worker begins and ends its session on it."""

import os
import socket
import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from crawlpolicy.errors import AlreadyRunning, Conflict, NothingToDo
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.sections.schedule import Schedule
from crawlpolicy.runs.lookup import latest_run
from crawlpolicy.runs.options import RunOptions
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.runs.transitions import TRANSITIONS, RunEvent, apply_event
from crawlpolicy.scope.filters import Recrawl
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs import runs, workers
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.runs.schedule import LastRun, keep_schedule, last_run
from crawlpolicy.store.site.recrawl_delays import save_delays
from crawlpolicy.store.states import UNFINISHED, RunStatus
from crawlpolicy.text import readable_time, span

FIRST_RETRY_SECONDS = 60.0
MOST_DOUBLINGS = 20


def retry_delay(failures: int, worked_seconds: float | None = None) -> float:
    """Return the wait after so many failures in a row. One that took long is not repeated soon."""
    first = max(FIRST_RETRY_SECONDS, worked_seconds or 0.0)
    return first * 2.0 ** min(failures - 1, MOST_DOUBLINGS)


def due_at(schedule: Schedule, latest: LastRun | None, now: float) -> float:
    """Return when to resume the policy's latest run or start the next. It is never before `now`."""
    if latest is None or latest.is_reset:
        earliest = now
    elif latest.status in UNFINISHED:
        earliest = latest.resume_at or now
    else:
        earliest = (latest.started_at or latest.created_at) + (schedule.crawl_interval or 0.0)
        if failures := latest.errors_in_a_row:
            ended = latest.finished_at or latest.created_at
            earliest = min(earliest, ended + retry_delay(failures, latest.worked_seconds))
    return schedule.open_from(max(earliest, now))


class SessionKind(StrEnum):
    """How a worker has come to its run, in the word with which the log announces it."""

    STARTING = "Starting"
    RESUMING = "Resuming"
    JOINING = "Joining"


@dataclass(frozen=True, slots=True)
class WorkerSession:
    """One process's work on a run, from registering to unregistering."""

    run_id: int
    worker_id: int
    kind: SessionKind
    has_made_run: bool = False


@dataclass(frozen=True, slots=True)
class RunOutcome:
    """The event that a worker's session ends with."""

    event: RunEvent
    reason: str | None = None
    resume_at: float | None = None

    @property
    def status(self) -> RunStatus:
        return TRANSITIONS[self.event].target


def begin_session(store: Store, options: RunOptions) -> WorkerSession:
    """Register this process on the policy's unfinished run or a new one, and queue or join it."""
    with store.write() as connection:
        run_queue = RunQueue(store, connection)
        latest = latest_run(connection, options.policy.name)
        run = latest if latest and latest.status in UNFINISHED else None
        _check_wanted(options, last_run(connection, options.policy.name))
        if run and options.join and not options.restart and run_queue.living[run.id]:
            _check_same_policy(options, run)
            worker_id = register(store, connection, run.id, options.job)
            return WorkerSession(run.id, worker_id, SessionKind.JOINING)
        run_id = queue_run(store, connection, run_queue, options, run)
        worker_id = register(store, connection, run_id, options.job)
    is_new = run is None or run.id != run_id or run.started_at is None
    kind = SessionKind.STARTING if is_new else SessionKind.RESUMING
    return WorkerSession(run_id, worker_id, kind, run is None)


def queue_run(
    store: Store,
    connection: Connection,
    run_queue: RunQueue,
    options: RunOptions,
    run: RunRow | None,
) -> int:
    """Queue the unfinished `run`, or a new one, with these options. Return its id."""
    name, source = options.policy.name, options.policy.source
    if run and (working := run_queue.living[run.id]):
        raise AlreadyRunning(f'"{name}" is already running: run {run.id}, {working[0].process}')
    for worker in run_queue.dead[run.id] if run else ():
        unregister(store, connection, worker.id)
    if run and options.restart:
        apply_event(connection, run.id, RunEvent.CANCEL, "restarted from the top")
        run = None
    values: dict[str, Any] = {"max_parallel": options.operator.max_parallel_runs, "is_reset": False}
    if not (options.policy.cache and options.policy.cache.keep_warm):
        values["keep_state"] = None
    if options.run_id is None:
        values["policy_path"] = str(source.path) if source.path else None
        values |= {"policy_text": source.text, "arguments": source.arguments}
        values |= {"is_scheduled": options.if_due, "workers_wanted": options.workers}
    if options.priority is not None:
        values["priority"] = options.priority
    if run is None and (last := last_run(connection, name)):
        values["earlier_errors"] = last.errors_in_a_row
    _save_recrawl_delays(connection, options.policy)
    run_id = run.id if run else runs.add_run(connection, name, **values)
    if not (run and run.status == RunStatus.PENDING):
        apply_event(connection, run_id, RunEvent.QUEUE)
    runs.update_run(connection, run_id, **values, job=options.job)
    return run_id


def end_session(store: Store, session: WorkerSession, outcome: RunOutcome) -> None:
    """Unregister the worker, and apply its outcome unless the run has ended meanwhile."""
    with store.write() as connection:
        runs.touch_run(connection, session.run_id)
        living = RunQueue(store, connection).living[session.run_id]
        is_last = all(worker.id == session.worker_id for worker in living)
        # A worker that pauses does not pause the run while other workers go on.
        if is_last or outcome.status != RunStatus.PAUSED:
            apply_event(
                connection, session.run_id, outcome.event, outcome.reason, outcome.resume_at
            )
        workers.remove_worker(connection, session.worker_id)
    # Only now, or a reader would find the worker listed but without its lock.
    store.locks.discard(session.worker_id)


def remove_run(store: Store, connection: Connection, run_queue: RunQueue, run: RunRow) -> None:
    """Delete a run that has no living worker. Its policy's schedule stays as it is."""
    for worker in run_queue.dead[run.id]:
        unregister(store, connection, worker.id)
    keep_schedule(connection, run.policy, run.id)
    runs.delete_run(connection, run.id)


def register(store: Store, connection: Connection, run_id: int, job: str | None = None) -> int:
    """List this process as a worker, and take the lock that shows it is alive."""
    process = f"process {os.getpid()} on {socket.gethostname()}"
    worker_id = workers.add_worker(connection, run_id, process, job)
    store.locks.hold(worker_id)
    return worker_id


def unregister(store: Store, connection: Connection, worker_id: int) -> None:
    workers.remove_worker(connection, worker_id)
    store.locks.discard(worker_id)


def _save_recrawl_delays(connection: Connection, policy: Policy) -> None:
    rules = policy.filters_of(Recrawl.Params)
    own = max((rule.delay for rule in rules), default=0.0)
    anyones = max((rule.delay for rule in rules if rule.scope == "global"), default=0.0)
    save_delays(connection, policy.name, own, anyones)


def _check_same_policy(options: RunOptions, run: RunRow) -> None:
    source = options.policy.source
    if run.fingerprint:
        is_same = run.fingerprint == source.fingerprint
    else:
        is_same = (run.policy_text, run.arguments) == (source.text, source.arguments)
    if not is_same:
        raise Conflict(
            f"run {run.id} has another version of this policy, or other values for its "
            f"variables; pause it, or join with the same"
        )


def _check_wanted(options: RunOptions, latest: LastRun | None) -> None:
    """Raise if the run that was asked for is unknown or has ended, or the policy is not due."""
    name, now = options.policy.name, time.time()
    if options.run_id is not None:
        if latest is None or latest.id < options.run_id:
            raise Conflict(f'run {options.run_id} is not one of "{name}" in this store')
        if latest.id != options.run_id or latest.status not in UNFINISHED:
            raise NothingToDo(f"Run {options.run_id} has ended")
    elif options.if_due and (due := due_at(options.policy.schedule, latest, now)) > now:
        when = f"{readable_time(due)}, in {span(max(due - time.time(), 0))}"
        raise NothingToDo(f'"{name}" is not due until {when}')
