"""Finishing a run that has nothing left to fetch."""

import time
from typing import TYPE_CHECKING

from crawlpolicy.causes import Cause
from crawlpolicy.operations.blocklist import count_failures
from crawlpolicy.operations.warmth import record_warmth
from crawlpolicy.policy.schema import Policy
from crawlpolicy.reports.map import list_map
from crawlpolicy.reports.requirements import shortfall
from crawlpolicy.reports.runs import report_run
from crawlpolicy.runs.lifecycle import RunOutcome, due_at
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.store.database import Store
from crawlpolicy.store.map.queries import MapFilter, load_status_counts
from crawlpolicy.store.map.seeds import failed_seeds
from crawlpolicy.store.runs.runs import update_run
from crawlpolicy.store.runs.schedule import last_run
from crawlpolicy.store.states import Status

if TYPE_CHECKING:
    from crawlpolicy.sync.documents import DocumentStore


def finish_run(
    store: Store, policy: Policy, run_id: int, document_store: "DocumentStore | None"
) -> RunOutcome:
    """Update the blocklist, prune the documents, and decide whether the run has completed."""
    record_warmth(store, policy, run_id)
    run = report_run(store, run_id)
    pruned: str | None = None
    held: list[str | None] = []
    with store.write(is_long=True) as connection:
        is_any_not_due = any(
            Cause.of(each.cause) is Cause.RECRAWL for each in load_status_counts(connection, run_id)
        )
        if run.pages[Status.FETCHED]:
            count_failures(connection, policy, run_id)
        if document_store:
            from crawlpolicy.worker.finish_sync import settle_documents

            pruned, held = settle_documents(
                connection, document_store, policy, run, is_any_not_due=is_any_not_due
            )
    if document_store:
        document_store.write_files()
    if not (run.pages[Status.FETCHED] or is_any_not_due):
        why = "; ".join(filter(None, [_why_nothing(store, run_id), pruned]))
        return RunOutcome(RunEvent.FAIL, f"no page was fetched: {why}")
    missed = shortfall(store, policy.cache, run_id)
    unmet = filter(None, [missed, *held])
    return RunOutcome(RunEvent.COMPLETE, "; ".join(unmet) or None)


def after_seeds(store: Store, policy: Policy, run_id: int) -> RunOutcome:
    """Pause a run that was only to read its seeds. Its schedule stays as it was."""
    if policy.schedule.crawl_interval is None:
        reason = "only its seeds were to be read; run the policy to go on"
        return RunOutcome(RunEvent.INTERRUPT, reason)
    with store.write() as connection:
        before = last_run(connection, policy.name, before=run_id)
        update_run(connection, run_id, is_scheduled=True)
    due = due_at(policy.schedule, before, time.time())
    reason = "only its seeds were to be read; it goes on when the policy is due"
    return RunOutcome(RunEvent.REST, reason, resume_at=due)


def _why_nothing(store: Store, run_id: int) -> str:
    with store.read() as connection:
        why = next((seed.reason for seed in failed_seeds(connection, run_id) if seed.reason), None)
    for status in (Status.FAILED, Status.BLOCKLISTED, Status.SKIPPED):
        for entry in list_map(store, run_id, MapFilter(status), limit=1):
            happened = status if status is Status.FAILED else f"was {status}"
            why = why or f"{entry.url} {happened} ({entry.reason})"
    return why or "the seeds gave no URL"
