"""Reading a policy's change feed, and how far behind its destinations are."""

import json
import time
from base64 import b64decode, b64encode
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from crawlpolicy.content.documents.chunks import Chunk
from crawlpolicy.errors import UsageError
from crawlpolicy.reports.records import DestinationReport
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.site.chunks import Chunks
from crawlpolicy.store.site.deliveries import load_deliveries
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.site.feed import REMOVED, Feed, FeedRow


@dataclass(frozen=True, slots=True)
class FeedEvent:
    """The latest addition, change or removal of one document."""

    cursor: int
    change: str
    url: str
    content: str | None
    """The document's file, if that is UTF-8."""
    chunks: list[Chunk]
    removed_chunks: list[str]
    """The id of every chunk that the document once had, and does not have."""
    path: str
    former_paths: list[str]
    content_base64: str | None
    """The document's file, if that is not UTF-8."""

    def as_bytes(self) -> bytes:
        """Return the document's file, which is empty for a removal."""
        if self.content_base64:
            return b64decode(self.content_base64)
        return (self.content or "").encode()


def read_feed(
    store: Store, policy: str, since: int | None = None, limit: int | None = None
) -> Iterator[FeedEvent]:
    """Return the events after a cursor, oldest first; without one, every document."""
    with store.read() as connection:
        feed = Feed(connection, policy)
        if since is not None and not 0 <= since <= feed.last_cursor():
            raise UsageError(
                f"{since} is not a cursor of this feed, which ends at {feed.last_cursor()}; "
                "it may be from another store or policy. Read again without a cursor"
            )
        yield from events_of(connection, policy, feed.since(since, limit))


def events_of(connection: Connection, policy: str, rows: Iterable[FeedRow]) -> Iterator[FeedEvent]:
    documents, stored = Documents(connection, policy), Chunks(connection, policy)
    for row in rows:
        text = encoded = None
        chunks: list[Chunk] = []
        if row.change != REMOVED:
            content = documents.content(row.url_id)
            try:
                text = content.decode()
            except UnicodeDecodeError:
                encoded = b64encode(content).decode()
            chunks = stored.load([row.url_id]).get(row.url_id, [])
        yield FeedEvent(
            cursor=row.cursor,
            change=row.change,
            url=row.url,
            content=text,
            chunks=chunks,
            removed_chunks=sorted({*json.loads(row.former_chunks)} - {each.id for each in chunks}),
            path=row.path,
            former_paths=json.loads(row.former_paths),
            content_base64=encoded,
        )


def list_lags(store: Store, policy: str) -> list[DestinationReport]:
    with store.read() as connection:
        return report_destinations(connection, policy)


def report_destinations(
    connection: Connection, policy: str, ids: Container[int] | None = None
) -> list[DestinationReport]:
    """Report these destinations, or else those that the policy had when it was last used."""
    feed, reports = Feed(connection, policy), []
    for row in load_deliveries(connection, policy).values():
        if row.is_listed if ids is None else row.id in ids:
            pending, oldest = feed.backlog(row.cursor, row.joined_at)
            lag = round(max(time.time() - oldest, 0), 3) if oldest else 0.0
            reports.append(DestinationReport(row.name, row.cursor, pending, lag, row.error))
    return reports
