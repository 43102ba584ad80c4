"""The change feed: each URL's latest event, under a cursor that grows in the order of commits."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, or_, select, text

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.tables import feed, feed_cursors

REMOVED = "removed"


@dataclass(frozen=True, slots=True)
class FeedRow:
    """The latest event of one URL."""

    url_id: int
    cursor: int
    change: str
    url: str
    path: str
    at: float
    digest: str
    """A hash of the document's bytes."""
    former_paths: str = "[]"
    """JSON: the other paths that the document has had."""
    former_chunks: str = "[]"
    """JSON: the id of every chunk that it has lost. A reader may be any number of events behind."""


@dataclass(frozen=True, slots=True)
class Version:
    """A document as it stands. One that is gone has no digest."""

    url_id: int
    url: str
    path: str
    digest: str | None
    has_other_chunks: bool = False
    lost_chunks: frozenset[str] = frozenset()


_ROW = RowMapper(FeedRow, feed)
_OURS = _ROW.select().where(feed.c.policy_id == bindparam("policy_id"))
_BY_ID = bulk.gathered(_OURS.where(bulk.among(feed.c.url_id, "ids")))
_ADVANCE = text(
    "INSERT INTO feed_cursors (policy_id, policy, cursor) VALUES (:id, :name, :count)"
    " ON CONFLICT (policy_id) DO UPDATE SET policy = :name, cursor = feed_cursors.cursor + :count"
)


class Feed:
    """One policy's feed, within one transaction."""

    def __init__(self, connection: Connection, policy: str) -> None:
        self._connection = connection
        self._policy, self._id = policy, key_of(policy)

    def since(
        self, cursor: int | None, limit: int | None = None, joined_at: int = 0
    ) -> list[FeedRow]:
        """Return the events after a cursor, oldest first. Without one, leave out the removals."""
        wanted = feed.c.change != REMOVED if cursor is None else _after(cursor, joined_at)
        query = _OURS.where(wanted).order_by(feed.c.cursor).limit(limit)
        return _ROW.read_all(self._connection.execute(query, {"policy_id": self._id}))

    def last_cursor(self) -> int:
        query = select(feed_cursors.c.cursor).filter_by(policy_id=self._id)
        return self._connection.scalar(query) or 0

    def backlog(self, cursor: int, joined_at: int) -> tuple[int, float | None]:
        """Return the number of events after a cursor, and the time of the oldest."""
        query = select(func.count(), func.min(feed.c.at))
        query = query.where(feed.c.policy_id == self._id, _after(cursor, joined_at))
        count, oldest = self._connection.execute(query).one()
        return count, oldest

    def record(self, versions: Sequence[Version]) -> None:
        """Give an event to each document that differs from what the feed last said of it."""
        known = self._load(each.url_id for each in versions)
        news = [each for each in versions if _is_news(each, known.get(each.url_id))]
        rows = [
            _event(cursor, each, known.get(each.url_id))
            for cursor, each in zip(self._take_cursors(len(news)), news, strict=True)
        ]
        _ROW.save(self._connection, rows, policy_id=self._id)

    def _load(self, url_ids: Iterable[int]) -> dict[int, FeedRow]:
        rows = bulk.fetch(self._connection, _BY_ID, policy_id=self._id, ids=bulk.pack(url_ids))
        return {row.url_id: row for row in _ROW.read_all(rows)}

    def _take_cursors(self, count: int) -> range:
        """The counter's row stays locked until the commit, so no later cursor is seen first."""
        if not count:
            return range(0)
        counter = {"id": self._id, "name": self._policy, "count": count}
        self._connection.execute(_ADVANCE, counter)
        last = self.last_cursor()
        return range(last - count + 1, last + 1)


def synced_policies(connection: Connection) -> list[str]:
    """Return the names of the policies that have had documents, even those with no run left."""
    name = feed_cursors.c.policy
    return list(connection.scalars(select(name).where(name.is_not(None)).order_by(name)))


def _after(cursor: int, joined_at: int) -> ColumnElement[bool]:
    """A reader never had the documents that were removed before it joined."""
    return and_(feed.c.cursor > cursor, or_(feed.c.change != REMOVED, feed.c.cursor > joined_at))


def _is_news(version: Version, last: FeedRow | None) -> bool:
    if last is None or last.change == REMOVED:
        return version.digest is not None
    return version.has_other_chunks or (version.digest, version.path) != (last.digest, last.path)


def _event(cursor: int, version: Version, last: FeedRow | None) -> FeedRow:
    is_new = last is None or last.change == REMOVED
    paths = {*json.loads(last.former_paths), last.path} - {version.path} if last else set()
    lost = version.lost_chunks.union(json.loads(last.former_chunks) if last else ())
    return FeedRow(
        url_id=version.url_id,
        cursor=cursor,
        change=REMOVED if version.digest is None else "added" if is_new else "changed",
        url=version.url,
        path=version.path,
        at=time.time(),
        digest=version.digest or "",
        former_paths=json.dumps(sorted(paths)),
        former_chunks=json.dumps(sorted(lost)),
    )
