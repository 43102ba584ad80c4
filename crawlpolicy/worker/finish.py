"""Finishing a run that has nothing left to fetch."""

import time

from crawlpolicy.causes import HOLDS, PRUNING, Cause
from crawlpolicy.operations.blocklist import count_failures
from crawlpolicy.operations.warmth import record_warmth
from crawlpolicy.policy.schema import Policy
from crawlpolicy.reports.map import list_map
from crawlpolicy.reports.requirements import shortfall
from crawlpolicy.reports.runs import report_run
from crawlpolicy.runs.lifecycle import RunOutcome, due_at
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.store.database import Store
from crawlpolicy.store.map.queries import MapFilter, listed_urls, load_status_counts
from crawlpolicy.store.map.seeds import load_seeds
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.runs.runs import update_run
from crawlpolicy.store.runs.schedule import last_run
from crawlpolicy.store.states import Status
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.holds import Holds
from crawlpolicy.sync.merging import merge_duplicates
from crawlpolicy.sync.pruning import Pruning, discard_evidence, prune


def finish_run(
    store: Store, policy: Policy, run_id: int, document_store: DocumentStore | None
) -> RunOutcome:
    """Update the blocklist, prune the documents, and decide whether the run has completed."""
    record_warmth(store, policy, run_id)
    run = report_run(store, run_id)
    with store.write(is_long=True) as connection:
        is_any_not_due = any(
            Cause.of(each.cause) is Cause.RECRAWL for each in load_status_counts(connection, run_id)
        )
        pruning, held = Pruning(), None
        if run.pages[Status.FETCHED]:
            count_failures(connection, policy, run_id)
            if document_store and policy.sync:
                is_answering = run.pages[Status.FETCHED] > run.pages[Status.FAILED]
                holds = Holds(connection, document_store, policy.name)
                if held := holds.settle(policy.sync, run_id, is_answering=is_answering):
                    save_notices(connection, run_id, {HOLDS: held})
                listed = listed_urls(connection, run_id)
                pruning = prune(connection, document_store, policy, policy.sync, run_id, listed)
        elif document_store and (run.visited or not is_any_not_due):
            pruning = Pruning(discard_evidence(connection, policy, run_id))
        if document_store and policy.sync:
            merges = policy.sync.duplicates == "merge"
            merge_duplicates(connection, document_store, policy.name, run_id, merges=merges)
        if pruning.notice:
            save_notices(connection, run_id, {PRUNING: pruning.notice})
    if document_store:
        document_store.write_files()
    if not (run.pages[Status.FETCHED] or is_any_not_due):
        why = "; ".join(filter(None, [_why_nothing(store, run_id), pruning.notice]))
        return RunOutcome(RunEvent.FAIL, f"no page was fetched: {why}")
    missed = shortfall(store, policy.cache, run_id)
    unmet = filter(None, [missed, held, pruning.notice if pruning.is_held else None])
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
        why = next((seed.reason for seed in load_seeds(connection, run_id) if seed.reason), None)
    for status in (Status.FAILED, Status.BLOCKLISTED, Status.SKIPPED):
        for entry in list_map(store, run_id, MapFilter(status), limit=1):
            happened = status if status is Status.FAILED else f"was {status}"
            why = why or f"{entry.url} {happened} ({entry.reason})"
    return why or "the seeds gave no URL"
