"""Reading a policy's synced documents, and what a run changed in them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from crawlpolicy.content.documents.chunks import Chunk
from crawlpolicy.errors import NotFound
from crawlpolicy.runs.lookup import run_numbered, url_named
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.chunks import Chunks
from crawlpolicy.store.site.documents import (
    ChangeRow,
    DocumentRow,
    Documents,
    count_changes,
    load_changes,
)
from crawlpolicy.text import iso, quoted


@dataclass(frozen=True, slots=True)
class DocumentReport:
    """One synced document, without its content."""

    url: str
    path: str
    title: str
    hash: str
    size: int
    updated_at: str | None
    gone_for: str | None


def list_documents(store: Store, policy: str, limit: int | None = None) -> Iterator[DocumentReport]:
    with store.read() as connection:
        yield from map(report_document, Documents(connection, policy).all(limit))


def list_contents(store: Store, policy: str) -> Iterator[tuple[DocumentReport, bytes]]:
    with store.read() as connection:
        documents = Documents(connection, policy)
        for row in documents.all():
            yield report_document(row), documents.content(row.url_id)


def list_chunks(store: Store, policy: str, limit: int | None = None) -> Iterator[Chunk]:
    """Return every chunk, in order of URL and then as they stand in the document."""
    with store.read() as connection:
        chunks = Chunks(connection, policy)
        ids = [row.url_id for row in Documents(connection, policy).all()]
        every = (chunk for key in ids for chunk in chunks.load([key]).get(key, ()))
        yield from islice(every, limit)


def chunks_of_document(store: Store, policy: str, url: str) -> list[Chunk]:
    url_id = key_of(url_named(url))
    with store.read() as connection:
        return Chunks(connection, policy).load([url_id]).get(url_id, [])


def list_changes(
    store: Store,
    run_id: int,
    limit: int | None = None,
    *,
    change: str = "",
    search: str = "",
    urls: Collection[str] = (),
) -> Iterator[ChangeRow]:
    """With `search`, list only the URLs that contain it, and `urls`."""
    with store.read() as connection:
        run = run_numbered(connection, run_id)
        yield from load_changes(connection, run.id, limit, change=change, search=search, urls=urls)


def report_document(row: DocumentRow) -> DocumentReport:
    facts = (row.path, row.title, row.hash, row.size, iso(row.updated_at))
    return DocumentReport(row.url, *facts, row.gone_for)


def document_content(store: Store, policy: str, url: str) -> bytes:
    """Return a document's text as it is exported."""
    with store.read() as connection:
        documents = Documents(connection, policy)
        return documents.content(_row_of(documents, url).url_id)


def show_document(store: Store, policy: str, url: str) -> DocumentReport:
    with store.read() as connection:
        return report_document(_row_of(Documents(connection, policy), url))


def _row_of(documents: Documents, url: str) -> DocumentRow:
    url_id = key_of(url_named(url))
    row = documents.load([url_id]).get(url_id)
    if row is None or row.is_removed:
        raise NotFound(f"there is no document for {quoted(url)}")
    return row


def count_documents(store: Store, policy: str) -> int:
    with store.read() as connection:
        return Documents(connection, policy).count()


def change_counts(store: Store, run_id: int) -> dict[str, int]:
    with store.read() as connection:
        return count_changes(connection, run_id)
