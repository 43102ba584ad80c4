"""What waits for a person's decision: removals over `max_prune`, and suspect changes."""

from dataclasses import dataclass, replace

from crawlpolicy.reports.documents import DocumentReport, report_document
from crawlpolicy.runs.lookup import url_named
from crawlpolicy.runs.stored_policy import policy_of
from crawlpolicy.scope.scope import Scope
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.runs.runs import RunRow, load_runs
from crawlpolicy.store.site.documents import ChangeRow, DocumentRow, Documents
from crawlpolicy.store.site.held import HeldChanges, HeldRow
from crawlpolicy.store.states import RunStatus
from crawlpolicy.sync.documents import change_of
from crawlpolicy.sync.pruning import rests_on_policy, still_holds
from crawlpolicy.sync.suspects import update_in
from crawlpolicy.sync.updates import DocumentUpdate


@dataclass(frozen=True, slots=True)
class HeldDocument:
    """A document that stays as it is for now, and why a run would have changed or removed it."""

    document: DocumentReport
    reason: str


def list_held_removals(store: Store, policy: str) -> list[HeldDocument]:
    with store.read() as connection:
        run = last_completed_run(connection, policy)
        rows = still_gone(connection, run) if run else []
    return [HeldDocument(report_document(row), row.gone_for or "") for row in rows]


def list_held_changes(store: Store, policy: str) -> list[HeldDocument]:
    with store.read() as connection:
        reasons = {c.url_id: c.reason for c in HeldChanges(connection, policy).all() if c.reason}
        rows = sorted(Documents(connection, policy).load(reasons).values(), key=lambda r: r.url)
    return [HeldDocument(report_document(row), reasons[row.url_id]) for row in rows]


def show_held_change(store: Store, policy: str, url: str) -> ChangeRow | None:
    """Return what accepting would do to this document, if a change to it is held."""
    url_id = key_of(url_named(url))
    with store.read() as connection:
        documents, held = Documents(connection, policy), HeldChanges(connection, policy)
        change, row = held.get(url_id), documents.load([url_id]).get(url_id)
        if not (row and change and change.reason):
            return None
        return effect_of(documents, row, change, update_in(held, url_id))


def effect_of(
    documents: Documents, row: DocumentRow, change: HeldRow, update: DocumentUpdate
) -> ChangeRow:
    if update.gone_for or not update.document:
        return ChangeRow(row.url, "removed", row.path, change.reason)
    entry = change_of(row, documents.content(row.url_id), update.document)
    return replace(entry, reason=change.reason)


def last_completed_run(connection: Connection, policy: str) -> RunRow | None:
    runs = load_runs(connection, policy)
    return next((run for run in runs if run.status == RunStatus.COMPLETED), None)


def still_gone(connection: Connection, run: RunRow) -> list[DocumentRow]:
    """Return the documents that the run found to be gone, unless the policy has taken them back."""
    gone = sorted(Documents(connection, run.policy).gone_in(run.id), key=lambda row: row.url)
    # Loading the policy can fail, so do it only if a removal depends on the policy.
    if not any(map(rests_on_policy, gone)):
        return gone
    scope = Scope(policy_of(run))
    return [row for row in gone if still_holds(scope, row)]
