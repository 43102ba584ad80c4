"""Accepting, pruning, deleting and exporting synced documents by hand."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from crawlpolicy.causes import HOLDS, PRUNING
from crawlpolicy.errors import Conflict, NotFound
from crawlpolicy.reports.documents import DocumentReport, report_document
from crawlpolicy.reports.held import effect_of, last_completed_run, still_gone
from crawlpolicy.runs.lookup import require_latest_run, unfinished_run, url_named
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.runs.notices import load_notices, remove_notice, save_notices
from crawlpolicy.store.runs.runs import load_run, update_run
from crawlpolicy.store.site.documents import ChangeRow, Documents
from crawlpolicy.store.site.held import HeldChanges, HeldRow
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.folder import Folder
from crawlpolicy.sync.holds import Holds
from crawlpolicy.sync.merging import merge_duplicates
from crawlpolicy.sync.suspects import update_in
from crawlpolicy.text import quoted


def accept_held(
    store: Store, policy: str, urls: Iterable[str] | None = None, *, dry_run: bool = False
) -> list[ChangeRow]:
    """Take the changes that were held as suspect: those of these URLs, or all."""
    document_store, taken = DocumentStore(store, policy, None), []
    with store.write() as connection:
        run = require_latest_run(connection, policy)
        if not dry_run:
            _require_no_process(store, connection, policy)
        documents, held = Documents(connection, policy), HeldChanges(connection, policy)
        holds = Holds(connection, document_store, policy)
        chosen = _chosen_changes(held, urls)
        rows = documents.load(change.url_id for change in chosen)
        for change in chosen:
            row, update = rows[change.url_id], update_in(held, change.url_id)
            taken.append(effect_of(documents, row, change, update))
            if dry_run:
                continue
            if update.gone_for:
                gone = replace(row, gone_for=update.gone_for)
                document_store.remove(connection, change.run_id, [gone])
            else:
                holds.take(change)
        if not dry_run:
            _merge_again(connection, document_store, policy, run.id)
            for run_id in {change.run_id for change in chosen}:
                _renew_holds_notice(holds, run_id)
    document_store.write_files()
    return sorted(taken, key=lambda entry: entry.url)


def _chosen_changes(held: HeldChanges, urls: Iterable[str] | None) -> list[HeldRow]:
    suspects = {change.url_id: change for change in held.all() if change.reason}
    if urls is None:
        return list(suspects.values())
    named = {key_of(url_named(url)): url for url in urls}
    for url_id in named.keys() - suspects.keys():
        raise NotFound(f"no change is held for {quoted(named[url_id])}")
    return [suspects[url_id] for url_id in named]


def _merge_again(
    connection: Connection, document_store: DocumentStore, policy: str, run_id: int
) -> None:
    """Let an alias take over from a document that has gone or changed."""
    if Documents(connection, policy).has_aliases():
        merge_duplicates(connection, document_store, policy, run_id, merges=True)


def prune_held(store: Store, policy: str, *, dry_run: bool = False) -> list[DocumentReport]:
    """Remove the documents that the last completed run found to be gone, but did not prune."""
    document_store = DocumentStore(store, policy, None)
    with store.write() as connection:
        require_latest_run(connection, policy)
        run = last_completed_run(connection, policy)
        if run is None:
            return []
        gone = still_gone(connection, run)
        if not dry_run:
            _require_no_process(store, connection, policy)
            document_store.remove(connection, run.id, gone)
            _merge_again(connection, document_store, policy, run.id)
            _replace_notice(connection, run.id, PRUNING, None)
    document_store.write_files()
    return list(map(report_document, gone))


def delete_documents(store: Store, policy: str, urls: Iterable[str] | None) -> int:
    """Delete these documents, or all, with their files. A later run may add them again."""
    document_store = DocumentStore(store, policy, None)
    with store.write() as connection:
        _require_no_process(store, connection, policy)
        documents = Documents(connection, policy)
        ids = None if urls is None else [key_of(url_named(url)) for url in urls]
        found = documents.all(with_aliases=True) if ids is None else documents.load(ids).values()
        rows = list(found)
        document_store.remove(connection, None, rows)
        if run := last_completed_run(connection, policy):
            _renew_holds_notice(Holds(connection, document_store, policy), run.id)
            if not documents.gone_in(run.id):
                _replace_notice(connection, run.id, PRUNING, None)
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


def _renew_holds_notice(holds: Holds, run_id: int) -> None:
    held = HeldChanges(holds.connection, holds.policy).all()
    notice = holds.notice(each for each in held if each.reason and each.run_id == run_id)
    _replace_notice(holds.connection, run_id, HOLDS, notice)


def _replace_notice(connection: Connection, run_id: int, topic: str, notice: str | None) -> None:
    """Keep a run from asking for what has been done. Its reason may repeat the notice."""
    run = load_run(connection, run_id)
    for old in load_notices(connection, run_id, topic):
        remove_notice(connection, run_id, topic)
        if notice:
            save_notices(connection, run_id, {topic: notice})
        if run and run.reason and old in run.reason:
            before, _, after = run.reason.partition(old)
            parts = (before.removesuffix("; "), notice, after.removeprefix("; "))
            update_run(connection, run_id, reason="; ".join(filter(None, parts)) or None)


def _require_no_process(store: Store, connection: Connection, policy: str) -> None:
    run = unfinished_run(connection, policy)
    if run and RunQueue(store, connection).living[run.id]:
        raise Conflict(f"run {run.id} is changing these documents; wait for it, or stop it")
