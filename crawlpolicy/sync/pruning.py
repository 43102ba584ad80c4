"""Removes the documents that a run has shown to be gone. A failed request shows nothing."""

from dataclasses import dataclass
from shlex import quote

from crawlpolicy.causes import Cause
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.sections.sync import Sync
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.verdict import Source, Verdict
from crawlpolicy.store.database import Connection
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.documents import DocumentRow, Documents
from crawlpolicy.store.site.pages import Pages
from crawlpolicy.sync.documents import DocumentStore

NEVER_HELD = 5
PAGES_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Pruning:
    """The outcome of pruning: what to tell the user, and whether the removal was held."""

    notice: str | None = None
    is_held: bool = False


def _is_respelt(row: DocumentRow) -> bool:
    return Cause.of(row.gone_for) is Cause.RESPELT


def rests_on_policy(row: DocumentRow) -> bool:
    """Tell whether a document counts as gone because of the policy, and not of the site."""
    return _is_respelt(row) or Cause.of(row.gone_for).is_pattern


def still_holds(scope: Scope, row: DocumentRow) -> bool:
    """Tell whether a document is still gone. The policy may have lost the rule that said so."""
    if _is_respelt(row):
        return scope.judge(row.url).url != row.url
    return not rests_on_policy(row) or not scope.judge_by_patterns(row.url, Source.LINK).admitted


def is_held(sync: Sync, gone: int, total: int) -> bool:
    return gone > max(NEVER_HELD, sync.max_prune * total)


def refused_documents(
    connection: Connection, policy: Policy, listed: set[str]
) -> list[tuple[DocumentRow, Verdict]]:
    """Return the documents that a pattern filter or `exclude` now refuses."""
    scope = Scope(policy)
    verdicts = (
        (row, scope.judge_by_patterns(row.url, Source.LISTED if row.url in listed else Source.LINK))
        for row in Documents(connection, policy.name).all(with_aliases=True)
    )
    # A filter that has failed is no evidence.
    return [(row, v) for row, v in verdicts if not (v.admitted or v.is_error)]


def prune(
    connection: Connection,
    document_store: DocumentStore,
    policy: Policy,
    sync: Sync,
    run_id: int,
    listed: set[str],
) -> Pruning:
    """Remove what a run has found to be gone. The URLs in `listed` need match no allow pattern."""
    documents = Documents(connection, policy.name)
    refused = refused_documents(connection, policy, _with_targets(connection, policy, listed))
    for row, verdict in refused:
        row.gone_in, row.gone_for = run_id, verdict.reason
    documents.save(row for row, _ in refused)
    gone = [row for row in documents.gone_in(run_id) if not _is_respelt(row)]
    respelt = _mark_respelt(documents, policy, run_id)
    total, notes = documents.count(with_aliases=True), []
    found = f"{len(gone):,} of {total:,} documents are gone from the site or its scope"
    held = sync.prune and is_held(sync, len(gone), total)
    if held:
        notes.append(f"pruning is held: {found}, which is over max_prune")
    elif gone and not sync.prune:
        notes.append(f"{found}, and are kept as sync.prune is false")
    elif gone:
        document_store.remove(connection, run_id, gone)
    if respelt:
        notes.append(f"documents kept under a URL that a mutator now changes: {respelt:,}")
    remedy = f"crawlpolicy prune {quote(policy.name)} removes them, or with --dry-run lists them"
    return Pruning("; ".join([*notes, remedy]), held) if notes else Pruning()


def _with_targets(connection: Connection, policy: Policy, listed: set[str]) -> set[str]:
    """Add where these URLs redirected when they last answered. A failure does not undo that."""
    pages, scope = Pages(policy.name, variants_of(policy)[0].name), Scope(policy)
    found, latest = set(listed), listed
    while latest:
        targets: set[str] = set()
        ids = list(map(key_of, latest))
        for start in range(0, len(ids), PAGES_AT_ONCE):
            links = pages.links_of(connection, ids[start : start + PAGES_AT_ONCE]).values()
            targets.update(scope.judge(url).url for each in links for url in each.redirect)
        latest = targets - found
        found |= latest
    return found


def _mark_respelt(documents: Documents, policy: Policy, run_id: int) -> int:
    """Mark and count the documents whose URL a mutator now changes.

    No run requests such a URL again, so no evidence will come and a person must decide.
    """
    if not policy.mutators:
        return 0
    scope, marked = Scope(policy), []
    unmet = documents.not_on_map(run_id, key_of(variants_of(policy)[0].name))
    for row in documents.load(map(key_of, unmet)).values():
        is_refused = row.gone_in == run_id and not _is_respelt(row)
        if not is_refused and (url := scope.judge(row.url).url) != row.url:
            row.gone_in, row.gone_for = run_id, f"{Cause.RESPELT} {url}"
            marked.append(row)
    documents.save(marked)
    return len(marked)


def discard_evidence(connection: Connection, policy: Policy, run_id: int) -> str | None:
    """Throw away the evidence of a run in which no page succeeded: the site itself was broken."""
    documents = Documents(connection, policy.name)
    gone = documents.gone_in(run_id)
    for row in gone:
        row.gone_in = row.gone_for = None
    documents.save(gone)
    total = documents.count()
    return f"no page succeeded, so none of the {total:,} documents was removed" if total else None
