"""How a process takes up a run, and how it leaves it."""

import os
import socket
import time
from dataclasses import dataclass
from typing import Any

from crawlpolicy.errors import NothingToDo, Refused
from crawlpolicy.policy.sections.schedule import Schedule
from crawlpolicy.runs.lookup import latest_run
from crawlpolicy.runs.options import Order
from crawlpolicy.runs.queue import Roster
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs import runs, workers
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.states import UNFINISHED, Pause, RunStatus
from crawlpolicy.text import iso


def due_at(schedule: Schedule, latest: RunRow | None, now: float) -> float:
    """Return when to go on with the policy's latest run, or to start the next; `now` at best."""
    if latest is None or latest.is_reset:
        earliest = now
    elif latest.status in UNFINISHED:
        earliest = latest.resume_at or now
    else:
        earliest = (latest.started_at or latest.created_at) + (schedule.crawl_interval or 0.0)
    return schedule.open_from(max(earliest, now))


@dataclass(frozen=True, slots=True)
class Shift:
    """One process's time on a run."""

    run_id: int
    worker_id: int
    verb: str


@dataclass(frozen=True, slots=True)
class Ending:
    status: RunStatus
    reason: str | None = None
    paused_for: Pause | None = None
    resume_at: float | None = None


def begin_shift(store: Store, order: Order) -> Shift:
    """Take up the policy's unfinished run, or else a new one. It then waits for its place."""
    with store.write() as connection:
        roster = Roster(store, connection)
        latest = latest_run(connection, order.policy.name)
        run = latest if latest and latest.status in UNFINISHED else None
        _check_wanted(order, latest)
        if run and order.join and not order.restart and roster.living[run.id]:
            _check_same_policy(order, run)
            return Shift(run.id, sign_on(store, connection, run.id, order.job), "Joining")
        run_id = queue_run(store, connection, roster, order, run)
        worker_id = sign_on(store, connection, run_id, order.job)
    is_new = run is None or run.id != run_id or run.started_at is None
    return Shift(run_id, worker_id, "Starting" if is_new else "Resuming")


def queue_run(
    store: Store, connection: Connection, roster: Roster, order: Order, run: RunRow | None
) -> int:
    """Make a run pending under the order's policy: the unfinished one, or a new one."""
    name, source = order.policy.name, order.policy.source
    if run and (working := roster.living[run.id]):
        raise Refused(f'"{name}" is already running: run {run.id}, {working[0].process}')
    for worker in roster.dead[run.id] if run else ():
        sign_off(store, connection, worker.id)
    if run and order.restart:
        end_run(connection, run.id, Ending(RunStatus.CANCELLED, "restarted from the top"))
        run = None
    values: dict[str, Any] = {"max_parallel": order.operator.max_parallel_runs, "is_reset": False}
    if order.run_id is None:
        values["policy_path"] = str(source.path) if source.path else None
        values |= {"policy_text": source.text, "arguments": source.arguments}
        values |= {"is_scheduled": order.if_due, "workers_wanted": order.workers}
    if order.priority is not None:
        values["priority"] = order.priority
    run_id = run.id if run else runs.add_run(connection, name, **values)
    if not (run and run.status == RunStatus.PENDING):
        make_pending(connection, run_id)
    runs.update_run(connection, run_id, **values, job=order.job)
    return run_id


def make_pending(connection: Connection, run_id: int) -> None:
    end_run(connection, run_id, Ending(RunStatus.PENDING))
    runs.update_run(connection, run_id, queued_at=time.time())


def end_shift(store: Store, shift: Shift, ending: Ending) -> None:
    """Sign off. The ending is the run's, unless someone else has given it one meanwhile."""
    with store.write() as connection:
        pulse = runs.take_pulse(connection, shift.run_id)
        crew = {worker.id for worker in Roster(store, connection).living[shift.run_id]}
        # A pause is the worker's own, while others go on.
        is_ours = ending.status != RunStatus.PAUSED or crew <= {shift.worker_id}
        if pulse and pulse.status in UNFINISHED and is_ours:
            end_run(connection, shift.run_id, ending)
        workers.remove_worker(connection, shift.worker_id)
    # Only now, or a reader would find the worker listed but without its lock.
    store.locks.discard(shift.worker_id)


def end_run(connection: Connection, run_id: int, ending: Ending) -> None:
    runs.update_run(
        connection,
        run_id,
        status=ending.status,
        reason=ending.reason,
        paused_for=ending.paused_for,
        resume_at=ending.resume_at,
        finished_at=None if ending.status in UNFINISHED else time.time(),
    )


def sign_on(store: Store, connection: Connection, run_id: int, job: str | None = None) -> int:
    process = f"process {os.getpid()} on {socket.gethostname()}"
    worker_id = workers.add_worker(connection, run_id, process, job)
    store.locks.hold(worker_id)
    return worker_id


def sign_off(store: Store, connection: Connection, worker_id: int) -> None:
    workers.remove_worker(connection, worker_id)
    store.locks.discard(worker_id)


def _check_same_policy(order: Order, run: RunRow) -> None:
    source = order.policy.source
    if run.fingerprint:
        is_same = run.fingerprint == source.fingerprint
    else:
        is_same = (run.policy_text, run.arguments) == (source.text, source.arguments)
    if not is_same:
        raise Refused(
            f"run {run.id} has another version of this policy, or other values for its "
            f"variables; pause it, or join with the same"
        )


def _check_wanted(order: Order, latest: RunRow | None) -> None:
    name, now = order.policy.name, time.time()
    if order.run_id is not None:
        if latest is None or latest.id < order.run_id:
            raise Refused(f'run {order.run_id} is not one of "{name}" in this store')
        if latest.id != order.run_id or latest.status not in UNFINISHED:
            raise NothingToDo(f"Run {order.run_id} has ended")
    elif order.if_due and (due := due_at(order.policy.schedule, latest, now)) > now:
        raise NothingToDo(f'"{name}" is not due until {iso(due)}')
