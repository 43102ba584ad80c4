"""Removing documents, on evidence only."""

from dataclasses import dataclass
from shlex import quote

from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.sync import Sync
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.verdict import Source, Verdict
from crawlpolicy.store.database import Connection
from crawlpolicy.store.documents import DocumentRow, Documents
from crawlpolicy.sync.shelf import Shelf

NEVER_HELD = 5


@dataclass(frozen=True, slots=True)
class Pruning:
    notice: str | None = None
    is_held: bool = False


def is_by_pattern(reason: str) -> bool:
    return ": matches " in reason


def is_held(sync: Sync, gone: int, total: int) -> bool:
    return gone > max(NEVER_HELD, sync.max_prune * total)


def refused_documents(
    connection: Connection, policy: Policy, listed: set[str]
) -> list[tuple[DocumentRow, Verdict]]:
    """Return the documents that a pattern filter or `exclude` now refuses."""
    scope = Scope(policy)
    verdicts = (
        (row, scope.judge_by_patterns(row.url, Source.LISTED if row.url in listed else Source.LINK))
        for row in Documents(connection, policy.name).all()
    )
    # A filter that has failed is no evidence.
    return [(row, v) for row, v in verdicts if not v.admitted and is_by_pattern(v.reason)]


def prune(
    connection: Connection, shelf: Shelf, policy: Policy, sync: Sync, run_id: int, listed: set[str]
) -> Pruning:
    """Remove what a run has found to be gone. `listed` holds the URLs that need match no allow."""
    documents = Documents(connection, policy.name)
    refused = refused_documents(connection, policy, listed)
    for row, verdict in refused:
        row.gone_in, row.gone_for = run_id, verdict.reason
    documents.save(row for row, _ in refused)
    gone, total = documents.gone_in(run_id), documents.count()
    if not gone:
        return Pruning()
    found = f"{len(gone):,} of {total:,} documents are gone from the site or its scope"
    remedy = f"crawlpolicy prune {quote(policy.name)} removes them, or with --dry-run lists them"
    if not sync.prune:
        return Pruning(f"{found}, and are kept as sync.prune is false; {remedy}")
    if is_held(sync, len(gone), total):
        return Pruning(f"pruning is held: {found}, which is over max_prune; {remedy}", is_held=True)
    shelf.remove(connection, run_id, gone)
    return Pruning()


def spare_all(connection: Connection, policy: Policy, run_id: int) -> str | None:
    """Throw away the evidence of a run in which no page succeeded: the site itself was broken."""
    documents = Documents(connection, policy.name)
    gone = documents.gone_in(run_id)
    for row in gone:
        row.gone_in = row.gone_for = None
    documents.save(gone)
    total = documents.count()
    return f"no page succeeded, so none of the {total:,} documents was removed" if total else None
