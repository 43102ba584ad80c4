"""How runs begin, resume and end."""

import os
import socket
import time
from dataclasses import dataclass, replace

from crawlpolicy.exits import Refused
from crawlpolicy.runs.names import latest_run
from crawlpolicy.runs.orders import Order
from crawlpolicy.store import runs
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs import RunRow
from crawlpolicy.store.states import UNFINISHED, RunStatus

DIED = "its process died; the same command resumes it"


@dataclass(frozen=True, slots=True)
class Shift:
    """One process's time on a run."""

    run_id: int
    worker_id: int
    resumed: bool


@dataclass(frozen=True, slots=True)
class Ending:
    status: RunStatus
    reason: str | None = None
    needs_attention: bool = False


def begin_shift(store: Store, order: Order) -> Shift:
    """Resume the policy's unfinished run, or else start a new one."""
    policy, source = order.policy, order.policy.source
    written = {
        "policy_path": str(source.path) if source.path else None,
        "policy_text": source.text,
        "arguments": source.arguments,
    }
    with store.write() as connection:
        run = unfinished_run(connection, policy.name)
        if run and (working := living_workers(store, connection, run.id)):
            raise Refused(f'"{policy.name}" is already running: run {run.id}, {working[0]}')
        if run:
            _bury_workers(store, connection, run.id)
        if run and order.restart:
            end_run(connection, run.id, Ending(RunStatus.CANCELLED, "restarted from the top"))
            run = None
        run_id = run.id if run else runs.add_run(connection, policy.name, **written)
        started_at = (run and run.started_at) or time.time()
        state = {"status": RunStatus.PROCESSING, "reason": None, "started_at": started_at}
        runs.update_run(connection, run_id, **written, **state)
        process = f"process {os.getpid()} on {socket.gethostname()}"
        worker_id = runs.add_worker(connection, run_id, process)
        store.locks.hold(worker_id)
    return Shift(run_id, worker_id, resumed=run is not None)


def end_shift(store: Store, shift: Shift, ending: Ending | None) -> None:
    """Sign off. The ending is the run's, unless someone else has given it one meanwhile."""
    with store.write() as connection:
        pulse = runs.take_pulse(connection, shift.run_id)
        if ending and pulse and pulse.status == RunStatus.PROCESSING:
            end_run(connection, shift.run_id, ending)
        runs.remove_worker(connection, shift.worker_id)
    store.locks.discard(shift.worker_id)


def end_run(connection: Connection, run_id: int, ending: Ending) -> None:
    finished_at = None if ending.status in UNFINISHED else time.time()
    state = {"status": ending.status, "reason": ending.reason, "finished_at": finished_at}
    runs.update_run(connection, run_id, **state)


def reset(store: Store, policy: str) -> int | None:
    """Send a policy's unfinished run back to its start, even while it runs. Return its id."""
    with store.write() as connection:
        if run := unfinished_run(connection, policy):
            runs.clear_position(connection, run.id)
    return run.id if run else None


def clean_map(store: Store, policy: str) -> None:
    with store.write() as connection:
        run = latest_run(connection, policy)
        (runs.clear_position if run.status in UNFINISHED else runs.drop_map)(connection, run.id)


def refresh_map(store: Store, policy: str) -> bool:
    """Have the seeds read again. Return whether a running worker will see to it."""
    with store.write() as connection:
        if run := unfinished_run(connection, policy):
            runs.ask_for_review(connection, run.id)
        return bool(run and living_workers(store, connection, run.id))


def unfinished_run(connection: Connection, policy: str) -> RunRow | None:
    latest = runs.load_runs(connection, policy, limit=1)
    return latest[0] if latest and latest[0].status in UNFINISHED else None


def living_workers(store: Store, connection: Connection, run_id: int) -> list[str]:
    workers = runs.load_workers(connection, run_id)
    return [process for id_, process in workers.items() if store.locks.is_held(connection, id_)]


def as_it_is(store: Store, connection: Connection, run: RunRow) -> RunRow:
    """A process that is killed cannot say so: its run is paused, whatever is stored."""
    if run.status == RunStatus.PROCESSING and not living_workers(store, connection, run.id):
        return replace(run, status=RunStatus.PAUSED, reason=DIED)
    return run


def _bury_workers(store: Store, connection: Connection, run_id: int) -> None:
    for worker_id in runs.load_workers(connection, run_id):
        runs.remove_worker(connection, worker_id)
        store.locks.discard(worker_id)
