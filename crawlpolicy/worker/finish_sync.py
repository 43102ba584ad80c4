"""What the end of a run does to its documents: holds, pruning and duplicates."""

from crawlpolicy.causes import HOLDS, PRUNING
from crawlpolicy.policy.schema import Policy
from crawlpolicy.reports.records import RunReport
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.queries import listed_urls
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.states import Status
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.holds import Holds
from crawlpolicy.sync.merging import merge_duplicates
from crawlpolicy.sync.pruning import Pruning, discard_evidence, prune


def settle_documents(
    connection: Connection,
    document_store: DocumentStore,
    policy: Policy,
    run: RunReport,
    *,
    is_any_not_due: bool,
) -> tuple[str | None, list[str | None]]:
    """Return the notice of the pruning, and those notices that need a person."""
    assert policy.sync is not None
    pruning, held = Pruning(), None
    if run.pages[Status.FETCHED]:
        is_answering = run.pages[Status.FETCHED] > run.pages[Status.FAILED]
        holds = Holds(connection, document_store, policy.name)
        if held := holds.settle(policy.sync, run.id, is_answering=is_answering):
            save_notices(connection, run.id, {HOLDS: held})
        listed = listed_urls(connection, run.id)
        pruning = prune(connection, document_store, policy, policy.sync, run.id, listed)
    elif run.visited or not is_any_not_due:
        pruning = Pruning(discard_evidence(connection, policy, run.id))
    merges = policy.sync.duplicates == "merge"
    merge_duplicates(connection, document_store, policy.name, run.id, merges=merges)
    if pruning.notice:
        save_notices(connection, run.id, {PRUNING: pruning.notice})
    return pruning.notice, [held, pruning.notice if pruning.is_held else None]
