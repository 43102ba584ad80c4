"""Searching a policy's chunks and documents."""

from dataclasses import asdict, dataclass

from crawlpolicy.content.documents.chunks import Chunk
from crawlpolicy.content.documents.words import terms_of
from crawlpolicy.errors import NotFound, UsageError
from crawlpolicy.reports.documents import DocumentReport, count_documents, report_document
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.chunks import Chunks
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.site.search import SearchIndex
from crawlpolicy.text import quoted, shortened
from crawlpolicy.urls import is_web

LONGEST_QUERY = 2000
MOST_RESULTS = 1000
MOST_FOUND = 200
EXCERPT = 300


@dataclass(frozen=True, slots=True)
class SearchResult(Chunk):
    """A chunk that was found."""

    score: float
    """Higher is better. It compares the results of one search only."""

    def excerpt(self) -> str:
        lines = (line for line in self.text.splitlines() if not line.startswith("#"))
        return shortened(" ".join(" ".join(lines).split()), EXCERPT)


@dataclass(frozen=True, slots=True)
class FoundDocument:
    """A document that was found, with the start of its best chunk if its text matches."""

    document: DocumentReport
    passage: str | None


def search_chunks(store: Store, policy: str, query: str, limit: int = 10) -> list[SearchResult]:
    """Return the best chunks for a question in plain words, the best first."""
    if not 1 <= limit <= MOST_RESULTS:
        raise UsageError(f"the limit must be from 1 to {MOST_RESULTS:,}, not {limit}")
    _check_length(query)
    with store.read() as connection:
        matches = SearchIndex(connection, key_of(policy)).best(terms_of(query), limit)
        if not matches and not list(Documents(connection, policy).all(1)):
            raise NotFound(f"{quoted(policy)} has no documents to search; run it with `sync` first")
        stored = Chunks(connection, policy).load({match.url_id for match in matches})
    chunks = {chunk.id: chunk for some in stored.values() for chunk in some}
    return [SearchResult(**asdict(chunks[m.chunk_id]), score=m.score) for m in matches]


def find_documents(store: Store, policy: str, query: str) -> list[FoundDocument]:
    """Return the documents with the query in their title or URL, then those of the best chunks."""
    _check_length(query)
    if "\0" in query:
        raise UsageError("a search cannot hold a NUL character")
    # Every chunk of a site has some of the words in one of its URLs.
    searches_text = not is_web(query) and count_documents(store, policy)
    passages: dict[int, str] = {}
    for result in search_chunks(store, policy, query, MOST_FOUND) if searches_text else ():
        passages.setdefault(key_of(result.document), result.excerpt())
    with store.read() as connection:
        documents = Documents(connection, policy)
        named = {row.url_id: row for row in documents.named(query, MOST_FOUND)}
        rows = documents.load(passages) | named
    best_first = sorted(dict.fromkeys([*passages, *named]), key=lambda key: key not in named)
    return [
        FoundDocument(report_document(rows[key]), passages.get(key))
        for key in best_first
        if key in rows
    ]


def _check_length(query: str) -> None:
    if len(query) > LONGEST_QUERY:
        raise UsageError(f"the query has {len(query):,} characters; the most is {LONGEST_QUERY:,}")
