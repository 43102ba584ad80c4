"""A policy's documents: the rows come first, and the files follow from committed rows."""

import json
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from difflib import unified_diff
from pathlib import Path

from crawlpolicy.content.documents.convert import Document
from crawlpolicy.errors import StoreError
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.site.chunks import Chunks
from crawlpolicy.store.site.documents import ChangeRow, DocumentRow, Documents, save_changes
from crawlpolicy.store.site.held import HeldChanges
from crawlpolicy.sync.destination import Destination
from crawlpolicy.sync.duplicates import text_hash_of, with_aliases
from crawlpolicy.sync.folder import Folder
from crawlpolicy.sync.names import path_for
from crawlpolicy.sync.suspects import defer, loses_text
from crawlpolicy.sync.updates import DocumentUpdate

logger = logging.getLogger(__name__)

MOST_DIFFED_LINES = 20_000
LONGEST_DIFF = 200_000
FILES_AT_ONCE = 200


class DocumentStore:
    """Keeps one policy's documents in the store, and sends committed changes to their folder.

    `apply_updates` and `remove` change rows inside the caller's transaction, and `write_files`
    follows the commit. A row is marked as written only after its file is, so `find_stale_files`
    finds whatever a crash has left unwritten.
    """

    def __init__(self, store: Store, policy: str, folder: Path | None) -> None:
        """Without a folder, each file stays in the one that it was last written to."""
        self._store = store
        self._policy = policy
        self._folder = folder
        self._unwritten: set[int] = set()

    def apply_updates(
        self,
        connection: Connection,
        run_id: int,
        settings_hash: str,
        updates: Sequence[DocumentUpdate],
        *,
        may_hold: bool = True,
    ) -> None:
        """A change by which a page loses its text waits for the end of the run, if `may_hold`."""
        documents, held = Documents(connection, self._policy), HeldChanges(connection, self._policy)
        rows = documents.load(update.url_id for update in updates)
        as_stored = {url_id: replace(row) for url_id, row in rows.items()}
        made = [update.url_id for update in updates if update.document]
        taken = documents.files_of_others(made) if made else set()
        changes, contents, moved, splits = [], {}, set(), {}
        for update in updates:
            row, document = rows.get(update.url_id), update.document
            kept = row if row and not row.is_removed else None
            if kept and may_hold and loses_text(documents, kept, update, settings_hash):
                if update.is_blank:
                    logger.warning("%s answered with an empty page; its document is kept", kept.url)
                defer(held, run_id, settings_hash, kept, update)
                continue
            if kept and kept.is_held and (document or update.gone_for):
                held.delete([kept.url_id])
                kept.is_held = False
            document = None if update.gone_for else document
            is_changed = document is not None and (kept is None or kept.hash != document.hash)
            if document and is_changed:
                before = documents.content(kept.url_id) if kept else None
                before = before and with_aliases(before, update.url, [])
                row = rows[update.url_id] = self._revised(row, update, document)
                self._avoid_other_policies(connection, run_id, row, document.suffix, taken)
                row.is_alias = kept is not None and kept.is_alias
                if not row.is_alias:
                    changes.append(change_of(row, before, document))
                contents[row.url_id], splits[row.url_id] = document.content, update.split
            elif kept and document and _has_other_metadata(kept, document, settings_hash):
                content = with_aliases(document.content, kept.url, json.loads(kept.aliases or "[]"))
                contents[kept.url_id], kept.size, kept.is_written = content, len(content), False
                splits[kept.url_id] = None
            if row and document:
                row.settings_hash, row.text_hash = settings_hash, text_hash_of(row.url, document)
                row.etag, row.last_modified = update.etag, update.last_modified
                row.lang, row.description = document.lang, document.description
                row.modified, row.canonical = document.modified, document.canonical
                if row.anchors != (anchors := json.dumps(document.anchors)):
                    row.anchors = anchors
                    moved.add(row.url_id)
            if row:
                row.gone_in, row.gone_for = (run_id if update.gone_for else None), update.gone_for
        documents.save(row for url_id, row in rows.items() if row != as_stored.get(url_id))
        documents.save_contents(contents)
        # Other anchors leave the file as it is, but its chunks must cite them.
        published = contents | {key: documents.content(key) for key in moved - contents.keys()}
        documents.publish((rows[url_id] for url_id in published), published, splits)
        save_changes(connection, run_id, changes)
        self._unwritten |= contents.keys()
        for change in changes:
            logger.info("%s %s", change.change, change.path)

    def remove(
        self, connection: Connection, run_id: int | None, rows: Sequence[DocumentRow]
    ) -> None:
        for row in rows:
            row.is_removed = True
            logger.info("removed %s (%s)", row.path, row.gone_for)
        documents = Documents(connection, self._policy)
        documents.save(rows)
        documents.publish(rows, {})
        HeldChanges(connection, self._policy).delete(row.url_id for row in rows)
        if run_id is not None:
            changes = [
                ChangeRow(row.url, "removed", row.path, row.gone_for)
                for row in rows
                if not row.is_alias
            ]
            save_changes(connection, run_id, changes)
        self._unwritten.update(row.url_id for row in rows)

    def rewrite(self, rows: Sequence[DocumentRow]) -> None:
        """Have `write_files` bring the files of these rows up to date."""
        self._unwritten.update(row.url_id for row in rows)

    def set_chunk_size(self, size: int) -> None:
        """Split again, without a request, the documents whose chunks have another size."""
        with self._store.write() as connection:
            stale = Chunks(connection, self._policy).set_size(size)
        for start in range(0, len(stale), FILES_AT_ONCE):
            with self._store.write() as connection:
                documents = Documents(connection, self._policy)
                rows = documents.load(stale[start : start + FILES_AT_ONCE])
                documents.publish(rows.values(), {key: documents.content(key) for key in rows})

    def find_stale_files(self) -> None:
        """Have `write_files` mend what a crash, a person or a new `dir` has left out of date."""
        if self._folder:
            folder = Folder(self._folder)
            with self._store.read() as connection:
                documents = Documents(connection, self._policy)
                self._unwritten.update(row.url_id for row in documents.unwritten(str(self._folder)))
                self._unwritten.update(
                    row.url_id for row in documents.all() if not folder.has(row.path)
                )

    def write_files(self) -> None:
        """Send committed changes to the destination. Call this outside any transaction."""
        while self._unwritten:
            ids = list(self._unwritten)[:FILES_AT_ONCE]
            with self._store.read() as connection:
                sent = self._send(Documents(connection, self._policy), ids)
            with self._store.write(is_exclusive=False) as connection:
                outdated = self._mark_sent(Documents(connection, self._policy), sent)
            self._unwritten.difference_update(set(ids) - outdated)

    def _send(self, documents: Documents, ids: list[int]) -> list[DocumentRow]:
        """Put or delete each document, and return the rows for which that was done."""
        rows, sent = documents.load(ids).values(), []
        removed = [row.url_id for row in rows if row.is_removed or row.is_alias]
        shared = documents.files_of_others(removed) if removed else set()
        for row in rows:
            try:
                if row.is_removed or row.is_alias:
                    if row.folder and (row.folder, row.path) not in shared:
                        _destination_at(row.folder).delete(row, documents.content(row.url_id))
                    sent.append(row)
                elif self._put(row, documents.content(row.url_id)):
                    sent.append(row)
            except OSError as error:
                raise StoreError(
                    f"cannot write {row.path} in {self._folder_of(row)}: {error.strerror}"
                ) from error
        return sent

    def _put(self, row: DocumentRow, content: bytes) -> bool:
        folder = self._folder_of(row)
        destination = _destination_at(folder)
        if not destination.put(row, content):
            logger.warning(
                "%s is someone else's file, and is left as it is", Path(folder, row.path)
            )
            return False
        if row.former_path and row.folder == folder:
            destination.delete(replace(row, path=row.former_path), None)
        return True

    def _mark_sent(self, documents: Documents, sent: list[DocumentRow]) -> set[int]:
        """Record what was sent. Return the ids that another worker has changed in the meantime."""
        versions = {row.url_id: _version_of(row) for row in sent}
        saved, deleted, outdated = [], [], set()
        for row in documents.load(versions).values():
            if _version_of(row) != versions[row.url_id]:
                outdated.add(row.url_id)
                saved.append(replace(row, is_written=False))
            elif row.is_removed:
                deleted.append(row.url_id)
            else:
                folder = None if row.is_alias else self._folder_of(row)
                saved.append(replace(row, folder=folder, is_written=True, former_path=None))
        documents.save(saved)
        documents.delete(deleted)
        return outdated

    def _folder_of(self, row: DocumentRow) -> str:
        return str(self._folder or row.folder)

    def _revised(
        self, row: DocumentRow | None, update: DocumentUpdate, document: Document
    ) -> DocumentRow:
        if row and row.path.endswith(document.suffix):
            path, former_path = row.path, None
        else:
            path, former_path = self._new_path(update.url, document), row.path if row else None
        return DocumentRow(
            url_id=update.url_id,
            url=update.url,
            path=path,
            title=document.title,
            hash=document.hash,
            size=len(document.content),
            updated_at=time.time(),
            folder=row.folder if row else None,
            former_path=former_path,
        )

    def _avoid_other_policies(
        self,
        connection: Connection,
        run_id: int,
        row: DocumentRow,
        suffix: str,
        taken: set[tuple[str, str]],
    ) -> None:
        """Rename a document whose file another policy keeps in the same folder."""
        if (str(self._folder), row.former_path) in taken:
            row.former_path = None
        if (str(self._folder), row.path) in taken:
            row.path = path_for(row.url, suffix, unique=True, owner=self._policy)
            notice = (
                f"another policy keeps the same pages in {self._folder}; its files are left "
                "alone, and this policy's have other names. Give each policy its own sync.dir"
            )
            save_notices(connection, run_id, {"shared folder": notice})

    def _new_path(self, url: str, document: Document) -> str:
        """Name a new document. The folder is only read, to keep clear of someone else's file."""
        path = path_for(url, document.suffix)
        if self._folder and not Folder(self._folder).may_write(
            path, url, document.content, was_ours=False
        ):
            logger.warning("%s is not known to be ours, so %s gets another name", path, url)
            return path_for(url, document.suffix, unique=True)
        return path


def _destination_at(folder: str) -> Destination:
    return Folder(Path(folder))


def rewrites_file(
    documents: Documents, row: DocumentRow, document: Document, settings_hash: str
) -> bool:
    """Whether a document with the row's own hash will still give its file other bytes."""
    if row.is_alias or not _has_other_metadata(row, document, settings_hash):
        return False
    return with_aliases(documents.content(row.url_id), row.url, []) != document.content


def _has_other_metadata(row: DocumentRow, document: Document, settings_hash: str) -> bool:
    """`modified` does not count, as some sites set it with each build or request."""
    known = (row.lang, row.description, row.settings_hash)
    return known != (document.lang, document.description, settings_hash)


def _version_of(row: DocumentRow) -> tuple[object, ...]:
    return row.path, row.hash, row.is_removed, row.is_alias, row.aliases


def change_of(row: DocumentRow, before: bytes | None, document: Document) -> ChangeRow:
    if before is None:
        return ChangeRow(row.url, "added", row.path)
    diff = _diff(row.path, before, document.content) if document.is_text else None
    return ChangeRow(row.url, "changed", row.path, diff=diff)


def _diff(path: str, before: bytes, after: bytes) -> str | None:
    old, new = (
        each.decode(errors="replace").replace("\0", "").splitlines() for each in (before, after)
    )
    if max(len(old), len(new)) > MOST_DIFFED_LINES:
        return None
    return "\n".join(unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm=""))[:LONGEST_DIFF]
