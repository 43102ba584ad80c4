"""A policy's documents: the rows come first, and the files follow from committed rows."""

import logging
import time
from collections.abc import Collection, Sequence
from difflib import unified_diff
from pathlib import Path

from crawlpolicy.content.documents.convert import Document
from crawlpolicy.errors import StoreError
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.site.documents import ChangeRow, DocumentRow, Documents, save_changes
from crawlpolicy.sync.folder import Folder
from crawlpolicy.sync.names import path_for
from crawlpolicy.sync.updates import DocumentUpdate

logger = logging.getLogger(__name__)

MOST_DIFFED_LINES = 20_000
LONGEST_DIFF = 200_000
FILES_AT_ONCE = 200


class DocumentStore:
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
    ) -> None:
        documents = Documents(connection, self._policy)
        rows = documents.load(update.url_id for update in updates)
        changes, contents = [], {}
        for update in updates:
            row, document = rows.get(update.url_id), update.document
            kept = row if row and not row.is_removed else None
            is_other = document is not None and (kept is None or kept.hash != document.hash)
            if kept and is_other and update.is_blank:
                logger.warning("%s answered with an empty page; its document is kept", kept.url)
                document = None
            if document and is_other:
                before = documents.content(kept.url_id) if kept else None
                row = rows[update.url_id] = self._revised(row, update, document)
                changes.append(_change(row, before, document))
                contents[row.url_id] = document.content
            if row and document:
                row.settings_hash = settings_hash
                row.etag, row.last_modified = update.etag, update.last_modified
            if row:
                row.gone_in, row.gone_for = (run_id if update.gone_for else None), update.gone_for
        documents.save(rows.values())
        documents.save_contents(contents)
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
        Documents(connection, self._policy).save(rows)
        if run_id is not None:
            changes = [ChangeRow(row.url, "removed", row.path, row.gone_for) for row in rows]
            save_changes(connection, run_id, changes)
        self._unwritten.update(row.url_id for row in rows)

    def find_stale_files(self) -> None:
        """Find the files that a crash, a person or a new `dir` has left out of step."""
        if self._folder:
            folder = Folder(self._folder)
            with self._store.read() as connection:
                documents = Documents(connection, self._policy)
                self._unwritten.update(row.url_id for row in documents.unwritten(str(self._folder)))
                self._unwritten.update(
                    row.url_id for row in documents.all() if not folder.has(row.path)
                )

    def write_files(self) -> None:
        """Call this outside any transaction, after each that has changed documents."""
        while self._unwritten:
            ids = list(self._unwritten)[:FILES_AT_ONCE]
            with self._store.write(is_exclusive=False) as connection:
                documents = Documents(connection, self._policy)
                self._write(documents, documents.load(ids).values())
            self._unwritten.difference_update(ids)

    def _write(self, documents: Documents, rows: Collection[DocumentRow]) -> None:
        written, deleted = [], []
        removed = [row.url_id for row in rows if row.is_removed]
        shared = documents.files_of_others(removed) if removed else set()
        for row in rows:
            try:
                if row.is_removed:
                    if row.folder and (row.folder, row.path) not in shared:
                        Folder(Path(row.folder)).delete(
                            row.path, row.url, content=documents.content(row.url_id)
                        )
                    deleted.append(row.url_id)
                elif self._put(row, documents.content(row.url_id)):
                    written.append(row)
            except OSError as error:
                raise StoreError(
                    f"cannot write {row.path} in {self._folder or row.folder}: {error.strerror}"
                ) from error
        documents.save(written)
        documents.delete(deleted)

    def _put(self, row: DocumentRow, content: bytes) -> bool:
        where = str(self._folder or row.folder)
        folder = Folder(Path(where))
        if not folder.may_write(row.path, row.url, content, was_ours=row.folder == where):
            logger.warning(
                "%s is someone else's file, and is left as it is", folder.root / row.path
            )
            return False
        folder.write(row.path, content)
        if row.former_path and row.folder == where:
            folder.delete(row.former_path, row.url)
        row.folder, row.is_written, row.former_path = where, True, None
        return True

    def _revised(
        self, row: DocumentRow | None, update: DocumentUpdate, document: Document
    ) -> DocumentRow:
        facts = (document.title, document.hash, len(document.content), time.time())
        if row and row.path.endswith(document.suffix):
            return DocumentRow(row.url_id, row.url, row.path, *facts, folder=row.folder)
        path = self._free_path(update.url, document)
        revised = DocumentRow(update.url_id, update.url, path, *facts)
        if row:
            revised.folder, revised.former_path = row.folder, row.path
        return revised

    def _free_path(self, url: str, document: Document) -> str:
        path = path_for(url, document.suffix)
        if self._folder and not Folder(self._folder).may_write(
            path, url, document.content, was_ours=False
        ):
            logger.warning("%s is not known to be ours, so %s gets another name", path, url)
            return path_for(url, document.suffix, unique=True)
        return path


def _change(row: DocumentRow, before: bytes | None, document: Document) -> ChangeRow:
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
