"""Synced documents, and each run's changes to them."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, bindparam, exists, func, or_, select

from crawlpolicy.content.documents.chunks import Split
from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.chunks import Chunks
from crawlpolicy.store.site.feed import Feed, Version
from crawlpolicy.store.site.urls import url_contains
from crawlpolicy.store.tables import changes, contents, crawl_map, documents


@dataclass(slots=True)
class DocumentRow:
    """A synced document, without its content, and the state of its file."""

    url_id: int
    url: str
    path: str
    title: str
    hash: str
    size: int
    updated_at: float
    settings_hash: str = ""
    """A hash of the settings that made it. Under other settings it is fetched in full again."""
    etag: str | None = None
    last_modified: str | None = None
    folder: str | None = None
    """Where we have written its file."""
    is_written: bool = False
    """Whether that file is up to date."""
    gone_in: int | None = None
    """The run that has evidence for removing it."""
    gone_for: str | None = None
    is_removed: bool = False
    """Whether it was removed. The row stays until its file has been deleted."""
    former_path: str | None = None
    """The file that it had before its type changed, which is still to be deleted."""
    is_held: bool = False
    """Whether a change to it has been put off."""
    text_hash: str | None = None
    """It is the same for the copies of one page."""
    is_alias: bool = False
    """Whether another URL keeps the document of this page. An alias has no file."""
    aliases: str | None = None
    """JSON: the other URLs of this page."""
    lang: str | None = None
    description: str | None = None
    modified: str | None = None
    canonical: str | None = None
    anchors: str | None = None
    """JSON: each heading's level, text and anchor, in order."""


@dataclass(frozen=True, slots=True)
class ChangeRow:
    """A document that a run added, changed or removed."""

    url: str
    change: str
    path: str
    reason: str | None = None
    diff: str | None = None


_doc = documents.c
_DOCUMENT = RowMapper(DocumentRow, documents)
_CHANGE = RowMapper(ChangeRow, changes)
_OURS = _DOCUMENT.select().where(_doc.policy_id == bindparam("policy_id"))
_BY_ID = bulk.gathered(_OURS.where(bulk.among(_doc.url_id, "ids")))
_CONTENT = select(contents.c.content).filter_by(
    policy_id=bindparam("policy_id"), url_id=bindparam("url_id")
)


def _present(with_aliases: bool) -> ColumnElement[bool]:
    return ~_doc.is_removed if with_aliases else and_(~_doc.is_removed, ~_doc.is_alias)


class Documents:
    """One policy's documents, within one transaction."""

    def __init__(self, connection: Connection, policy: str) -> None:
        self._connection = connection
        self._id = key_of(policy)
        self._feed = Feed(connection, policy)
        self._chunks = Chunks(connection, policy)

    def load(self, url_ids: Iterable[int]) -> dict[int, DocumentRow]:
        rows = bulk.fetch(self._connection, _BY_ID, policy_id=self._id, ids=bulk.pack(url_ids))
        return {row.url_id: row for row in _DOCUMENT.read_all(rows)}

    def save(self, rows: Iterable[DocumentRow]) -> None:
        _DOCUMENT.save(self._connection, rows, policy_id=self._id)

    def publish(
        self,
        rows: Iterable[DocumentRow],
        by_url_id: Mapping[int, bytes],
        splits: Mapping[int, Split | None] | None = None,
    ) -> None:
        """Split saved rows and tell the feed. Every addition, change and removal passes here.

        `by_url_id` has the content of each that is neither removed nor an alias.
        """
        by_id = {row.url_id: row for row in rows}
        if not by_id:
            return
        gone = {key for key, row in by_id.items() if row.is_removed or row.is_alias}
        present = {key: (row, by_url_id[key]) for key, row in by_id.items() if key not in gone}
        before, after = self._chunks.load(by_id), self._chunks.replace(present, gone, splits)
        versions = []
        for key, row in by_id.items():
            digest = None if key in gone else sha256(by_url_id[key]).hexdigest()
            old, new = before.get(key, []), after.get(key, [])
            lost = frozenset(chunk.id for chunk in old) - {chunk.id for chunk in new}
            versions.append(Version(key, row.url, row.path, digest, old != new, lost))
        self._feed.record(versions)

    def all(self, limit: int | None = None, *, with_aliases: bool = False) -> Iterator[DocumentRow]:
        return self._select(_OURS.where(_present(with_aliases)).order_by(_doc.url).limit(limit))

    def named(self, search: str, limit: int) -> Iterator[DocumentRow]:
        """Return the documents with this text in their title or URL."""
        has_it = or_(_doc.title.icontains(search, autoescape=True), url_contains(_doc.url, search))
        return self._select(_OURS.where(_present(False), has_it).order_by(_doc.url).limit(limit))

    def has_aliases(self) -> bool:
        merged = _OURS.where(or_(_doc.is_alias, _doc.aliases.is_not(None)))
        return bool(list(self._select(merged.limit(1))))

    def count(self, *, with_aliases: bool = False) -> int:
        query = select(func.count()).where(_doc.policy_id == self._id, _present(with_aliases))
        return self._connection.execute(query).scalar_one()

    def unwritten(self, folder: str) -> list[DocumentRow]:
        stale = or_(~_doc.is_written, _doc.is_removed, _doc.folder != folder)
        return list(self._select(_OURS.where(stale)))

    def gone_in(self, run_id: int) -> list[DocumentRow]:
        return list(self._select(_OURS.where(_doc.gone_in == run_id, ~_doc.is_removed)))

    def not_on_map(self, run_id: int, variant_id: int) -> list[str]:
        """Return the URLs that nothing in a run has led to."""
        row = crawl_map.c
        its_row = and_(
            row.run_id == run_id, row.variant_id == variant_id, row.url_id == _doc.url_id
        )
        is_met = exists().where(its_row, or_(row.source != "known", row.admitted))
        return [each.url for each in self._select(_OURS.where(~_doc.is_removed, ~is_met))]

    def files_of_others(self, url_ids: Iterable[int]) -> set[tuple[str, str]]:
        """Return the folder and path of other policies' documents for these URLs."""
        query = select(_doc.folder, _doc.path).where(_doc.policy_id != self._id, ~_doc.is_removed)
        rows = self._connection.execute(
            query.where(bulk.among(_doc.url_id, "ids")), {"ids": bulk.pack(url_ids)}
        )
        return {(row.folder, row.path) for row in rows}

    def content(self, url_id: int) -> bytes:
        parameters = {"policy_id": self._id, "url_id": url_id}
        return zlib.decompress(self._connection.execute(_CONTENT, parameters).scalar_one())

    def save_contents(self, by_url_id: Mapping[int, bytes]) -> None:
        rows = [
            {"policy_id": self._id, "url_id": url_id, "content": zlib.compress(content, 3)}
            for url_id, content in by_url_id.items()
        ]
        if rows:
            insert = bulk.insert_into(self._connection.dialect, contents)
            changed = {"content": insert.excluded.content}
            upsert = insert.on_conflict_do_update(index_elements=contents.primary_key, set_=changed)
            self._connection.execute(upsert, rows)

    def delete(self, url_ids: Iterable[int]) -> None:
        ids = {"ids": bulk.pack(url_ids)}
        for table in (documents, contents):
            ours = table.delete().filter_by(policy_id=self._id)
            self._connection.execute(ours.where(bulk.among(table.c.url_id, "ids")), ids)

    def _select(self, query: Any) -> Iterator[DocumentRow]:
        return map(_DOCUMENT.read, self._connection.execute(query, {"policy_id": self._id}))


def save_changes(connection: Connection, run_id: int, rows: Collection[ChangeRow]) -> None:
    """A page that changes twice in one run keeps its first entry, unless it is then removed."""
    for keep in (True, False):
        chosen = (row for row in rows if (row.change != "removed") == keep)
        values = ((key_of(row.url), *_CHANGE.values_of(row)) for row in chosen)
        bulk.upsert(
            connection, changes, ("url_id", *_CHANGE.stored), values, keep=keep, run_id=run_id
        )


def amend_changes(connection: Connection, run_id: int, rows: Collection[ChangeRow]) -> None:
    """Record additions and removals. One that undoes an entry of the run leaves none."""
    these = (changes.c.run_id == run_id, bulk.among(changes.c.url_id, "ids"))
    ids = {"ids": bulk.pack(key_of(row.url) for row in rows)}
    query = select(changes.c.url, changes.c.change).where(*these, changes.c.change != "changed")
    before = dict(connection.execute(query, ids).all())
    connection.execute(changes.delete().where(*these), ids)
    save_changes(connection, run_id, [r for r in rows if before.get(r.url, r.change) == r.change])


def load_changes(
    connection: Connection,
    run_id: int,
    limit: int | None = None,
    *,
    change: str = "",
    search: str = "",
    urls: Collection[str] = (),
) -> Iterator[ChangeRow]:
    """With `search`, return only the URLs that contain it, and `urls`."""
    query = _CHANGE.select().filter_by(run_id=run_id).order_by(changes.c.change, changes.c.url)
    if change:
        query = query.where(changes.c.change == change)
    if search:
        query = query.where(or_(url_contains(changes.c.url, search), changes.c.url.in_(urls)))
    return map(_CHANGE.read, connection.execute(query.limit(limit)))


def count_changes(connection: Connection, run_id: int) -> dict[str, int]:
    query = select(changes.c.change, func.count()).where(changes.c.run_id == run_id)
    counted = dict(connection.execute(query.group_by(changes.c.change)).all())
    return {change: counted.get(change, 0) for change in ("added", "changed", "removed")}
