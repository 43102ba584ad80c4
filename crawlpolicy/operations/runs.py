"""What an operator can do to a run from any process."""

from collections.abc import Callable, Mapping

from crawlpolicy.errors import Conflict, ExpectedError
from crawlpolicy.operations.retention import sweep_if_due
from crawlpolicy.runs.lifecycle import queue_run, remove_run
from crawlpolicy.runs.lookup import latest_run, run_numbered, unfinished_run
from crawlpolicy.runs.options import RunOptions
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.runs.stored_policy import check_can_start_again, policy_of
from crawlpolicy.runs.transitions import RunEvent, apply_event
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs import runs
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.runs.schedule import forget_deleted_run
from crawlpolicy.store.states import UNFINISHED
from crawlpolicy.text import quoted

StartProcess = Callable[[Mapping[str, str]], None]
"""Starts `crawlpolicy run` with these spider arguments."""


def enqueue(store: Store, options: RunOptions) -> int:
    """Queue the policy's unfinished run, or a new one, for `serve` to start."""
    check_can_start_again(options.policy.source)
    with store.write() as connection:
        run = unfinished_run(connection, options.policy.name)
        return queue_run(store, connection, RunQueue(store, connection), options, run)


def cancel(store: Store, run_id: int) -> None:
    with store.write() as connection:
        run = run_numbered(connection, run_id)
        if not apply_event(connection, run_id, RunEvent.CANCEL, "stopped by hand"):
            raise Conflict(f"run {run_id} has already ended: {run.status}")


def delete(store: Store, run_id: int) -> None:
    """Forget a run, and free what only it referred to. Documents and the schedule stay."""
    with store.write() as connection:
        run = run_numbered(connection, run_id)
        run_queue = RunQueue(store, connection)
        if run_queue.living[run_id]:
            raise Conflict(f"run {run_id} still has a process; cancel it first")
        remove_run(store, connection, run_queue, run)
    sweep_if_due(store)


def reset(store: Store, policy: str) -> int | None:
    """Send the unfinished run back to its start, and return its id; else make the next one due."""
    with store.write() as connection:
        run = latest_run(connection, policy)
        if run and run.status in UNFINISHED:
            runs.clear_position(connection, run.id)
            return run.id
        forget_deleted_run(connection, policy)
        if run:
            runs.update_run(connection, run.id, is_reset=True)
    return None


def after_reset(store: Store, policy: str) -> str:
    """Say what a reset leads to. By itself it starts no process."""
    with store.read() as connection:
        run, run_queue = latest_run(connection, policy), RunQueue(store, connection)
    advice = 'To warm pages now, use "crawlpolicy warm".'
    if run is None:
        return f"Nothing was reset: {store.name} has no run of {quoted(policy)}. {advice}"
    if run.status in UNFINISHED:
        rest = "" if run_queue.living[run.id] else f" No process is at work on it. {advice}"
        return f"Run {run.id} is back at its start.{rest}"
    if not run_queue.has_scheduler:
        cause = 'no "crawlpolicy serve" is running'
    elif _lacks_interval(run):
        cause = "the policy has no schedule.crawl_interval"
    else:
        return f'The next run is due now, and "crawlpolicy serve" will start it. {advice}'
    return f'Nothing starts before the next "crawlpolicy run", as {cause}. {advice}'


def _lacks_interval(run: RunRow) -> bool:
    try:
        return policy_of(run).schedule.crawl_interval is None
    except ExpectedError:  # Its variables may be known only to `serve`.
        return "crawl_interval" not in run.policy_text
