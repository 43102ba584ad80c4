"""The end of a worker's session: the run's last log line, the closing summary and the exit code."""

import time
from dataclasses import dataclass

from crawlpolicy.errors import Exit
from crawlpolicy.operations.maps import undo_failed_refresh
from crawlpolicy.operations.warmth import record_warmth
from crawlpolicy.reports.records import RunReport
from crawlpolicy.reports.runs import report_run
from crawlpolicy.reports.summary import progress_line, summarize
from crawlpolicy.runs.lifecycle import RunOutcome, WorkerSession, end_session
from crawlpolicy.runs.options import RunOptions
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.logs import LogLine, append_log, trim_log
from crawlpolicy.store.states import KeepState, RunStatus
from crawlpolicy.text import printable


@dataclass(frozen=True, slots=True)
class Closing:
    """What the user is told when a worker ends."""

    run: RunReport
    exit_code: Exit
    text: str
    is_undone: bool = False
    """Whether the session was a refresh that failed, and has left the map as it was."""


def close_session(
    store: Store, options: RunOptions, session: WorkerSession, outcome: RunOutcome
) -> Closing:
    policy, run_id = options.policy, session.run_id
    if outcome.event is not RunEvent.COMPLETE:
        record_warmth(store, policy, run_id)
    end_session(store, session, outcome)
    run = report_run(store, run_id)
    if options.seeds_only and (failure := undo_failed_refresh(store, policy.name, session)):
        return Closing(run, Exit.ERROR, printable(failure), is_undone=True)
    is_ok = run.status not in (RunStatus.ERROR, RunStatus.CANCELLED)
    is_ok &= outcome.event is not RunEvent.FAULT
    level = "INFO" if is_ok or run.status == RunStatus.CANCELLED else "ERROR"
    text = "; ".join(filter(None, [f"{run.status}: {progress_line(run)}", run.reason]))
    with store.write() as connection:
        append_log(connection, run_id, [LogLine(time.time(), level, text)])
        trim_log(connection, run_id)
    exit_code, remark = _exit_code(run, options, is_ok=is_ok)
    return Closing(run, exit_code, "\n".join(filter(None, [summarize(store, run_id), remark])))


def _exit_code(run: RunReport, options: RunOptions, *, is_ok: bool) -> tuple[Exit, str | None]:
    """Return it with its cause, if the closing report lacks that."""
    if (is_ok or run.status == RunStatus.CANCELLED) and _is_required_to_finish(run, options):
        return Exit.NEEDS_ATTENTION, "require was missed: the run is unfinished"
    if not is_ok:
        return Exit.ERROR, None
    if run.keep_state == KeepState.COLD:
        return Exit.NEEDS_ATTENTION, "The cache was cold when it was last judged"
    # A completed run has a reason only if something was missed or held.
    is_unmet = run.status == RunStatus.COMPLETED and run.reason
    return Exit.NEEDS_ATTENTION if is_unmet else Exit.OK, None


def _is_required_to_finish(run: RunReport, options: RunOptions) -> bool:
    cache = options.policy.cache
    if not (cache and cache.require) or options.seeds_only:
        return False
    # Keeping warm has no end but a stop, so only its first pass can be unfinished.
    if cache.keep_warm:
        return run.variant is not None and run.keep_state is None
    return run.status != RunStatus.COMPLETED
