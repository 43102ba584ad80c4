"""Pruning, deleting and exporting synced documents by hand."""

from collections.abc import Iterable
from pathlib import Path

from crawlpolicy.errors import Conflict
from crawlpolicy.reports.documents import DocumentReport, report_document
from crawlpolicy.runs.lookup import require_latest_run, unfinished_run, url_named
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.runs.stored_policy import policy_of
from crawlpolicy.scope.scope import Scope
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.runs.notices import remove_notice
from crawlpolicy.store.runs.runs import RunRow, load_runs
from crawlpolicy.store.site.documents import DocumentRow, Documents
from crawlpolicy.store.states import RunStatus
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.folder import Folder
from crawlpolicy.sync.pruning import rests_on_policy, still_holds

PRUNING = "pruning"


def prune_held(store: Store, policy: str, *, dry_run: bool = False) -> list[DocumentReport]:
    """Remove the documents that the last completed run found to be gone, but did not prune."""
    document_store = DocumentStore(store, policy, None)
    with store.write() as connection:
        require_latest_run(connection, policy)
        runs = (run for run in load_runs(connection, policy) if run.status == RunStatus.COMPLETED)
        run = next(runs, None)
        if run is None:
            return []
        gone = _still_gone(run, Documents(connection, policy).gone_in(run.id))
        if not dry_run:
            _require_no_process(store, connection, policy)
            document_store.remove(connection, run.id, gone)
            remove_notice(connection, run.id, PRUNING)
    document_store.write_files()
    return list(map(report_document, gone))


def delete_documents(store: Store, policy: str, urls: Iterable[str] | None) -> int:
    """Delete these documents, or all, with their files. A later run may add them again."""
    document_store = DocumentStore(store, policy, None)
    with store.write() as connection:
        _require_no_process(store, connection, policy)
        documents = Documents(connection, policy)
        ids = None if urls is None else [key_of(url_named(url)) for url in urls]
        rows = list(documents.all() if ids is None else documents.load(ids).values())
        document_store.remove(connection, None, rows)
    document_store.write_files()
    return len(rows)


def export_documents(store: Store, policy: str, to: Path | None) -> tuple[int, list[Path]]:
    """Write every document. Return how many there are, and others' files that were in the way."""
    count, in_the_way = 0, []
    with store.read() as connection:
        documents = Documents(connection, policy)
        for row in documents.all():
            folder = Folder(to or Path(row.folder or "documents"))
            content, was_ours = documents.content(row.url_id), str(folder.root) == row.folder
            try:
                if folder.may_write(row.path, row.url, content, was_ours=was_ours):
                    folder.write(row.path, content)
                    count += 1
                else:
                    in_the_way.append(folder.root / row.path)
            except OSError as error:
                raise Conflict(
                    f"cannot write {folder.root / row.path}: {error.strerror}"
                ) from error
    return count, in_the_way


def _still_gone(run: RunRow, gone: list[DocumentRow]) -> list[DocumentRow]:
    # Loading the policy can fail, so do it only if a removal depends on the policy.
    if not any(map(rests_on_policy, gone)):
        return gone
    scope = Scope(policy_of(run))
    return [row for row in gone if still_holds(scope, row)]


def _require_no_process(store: Store, connection: Connection, policy: str) -> None:
    run = unfinished_run(connection, policy)
    if run and RunQueue(store, connection).living[run.id]:
        raise Conflict(f"run {run.id} is changing these documents; wait for it, or stop it")
