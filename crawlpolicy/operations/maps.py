"""Cleaning a policy's map, and refreshing it from the seeds."""

import time
from collections.abc import Callable, Mapping

from crawlpolicy.causes import REFRESH_TOPIC
from crawlpolicy.errors import Conflict
from crawlpolicy.operations.runs import StartProcess
from crawlpolicy.runs.lifecycle import WorkerSession
from crawlpolicy.runs.lookup import latest_run, require_latest_run
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map.queries import load_status_counts
from crawlpolicy.store.map.seeds import failed_seeds
from crawlpolicy.store.runs import runs
from crawlpolicy.store.runs.notices import load_notices, remove_notice, save_notices
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.states import UNFINISHED, RunStatus

START_SECONDS = 30.0
POLL_SECONDS = 0.05


def clean_map(store: Store, policy: str, run_id: int | None = None) -> None:
    """Empty the latest run's map. `run_id` is the run whose map the user is looking at."""
    with store.write() as connection:
        run = require_latest_run(connection, policy)
        if run_id not in (None, run.id):
            raise Conflict(f"nothing was cleaned: the map is now run {run.id}'s, not {run_id}'s")
        (runs.clear_position if run.status in UNFINISHED else runs.drop_map)(connection, run.id)


def refresh_map(
    store: Store, policy: str, arguments: Callable[[], Mapping[str, str]], start: StartProcess
) -> bool:
    """Have the seeds read again, and return whether a run that is under way will do it.

    With no such run, start a process that reads the seeds and fetches no page. `arguments`
    gives the spider arguments that load the policy, and is called only then.
    """
    is_under_way = False
    with store.write() as connection:
        if run := latest_run(connection, policy):
            remove_notice(connection, run.id, REFRESH_TOPIC)
        if run and run.status in UNFINISHED:
            runs.ask_for_review(connection, run.id)
            run_queue = RunQueue(store, connection)
            will_start = run.status == RunStatus.PENDING and run_queue.has_scheduler
            is_under_way = will_start or bool(run_queue.living[run.id])
    if not is_under_way:
        start({**arguments(), "seeds_only": "true"})
    return is_under_way


def wait_for_refresh(store: Store, policy: str, before: RunRow | None) -> None:
    """Wait until the process that `refresh_map` has started has queued a run, or has failed."""
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with store.read() as connection:
            run = latest_run(connection, policy)
            is_queued = run and (before is None or run.queued_at != before.queued_at)
            if is_queued or (run and load_notices(connection, run.id, REFRESH_TOPIC)):
                return
        time.sleep(POLL_SECONDS)
    raise Conflict('no process has begun to read the seeds; "crawlpolicy map --refresh" says why')


def undo_failed_refresh(store: Store, policy: str, session: WorkerSession) -> str | None:
    """After a session that only read seeds: if some failed, keep the earlier map, and say why."""
    with store.write() as connection:
        if not (failures := _failures(connection, session.run_id)):
            return None
        # Else the run would go on from a list that lacks them.
        runs.ask_for_review(connection, session.run_id)
        earlier = [run for run in runs.load_runs(connection, policy, 2) if run.id < session.run_id]
        is_taken = RunQueue(store, connection).living[session.run_id]  # It may have been due.
        kept = earlier[0] if earlier and session.has_made_run and not is_taken else None
        # A seed that had failed before is no reason to drop what the others have given.
        is_as_bad = kept and failures.keys() <= _failures(connection, kept.id).keys()
        if is_as_bad and load_status_counts(connection, session.run_id):
            kept = None
        more = f", and {len(failures) - 1:,} more" if len(failures) > 1 else ""
        result = "The map stays as it was" if kept else "The map was not fully refreshed"
        notice = f"{result}: {next(iter(failures.values()))}{more}"
        save_notices(connection, kept.id if kept else session.run_id, {REFRESH_TOPIC: notice})
        if kept:
            runs.delete_run(connection, session.run_id)
    return notice


def _failures(connection: Connection, run_id: int) -> dict[str, str]:
    """An access log's reason may only say that some of its lines were passed over."""
    seeds = failed_seeds(connection, run_id)
    return {seed.url: seed.reason for seed in seeds if seed.reason and seed.kind != "access_log"}
