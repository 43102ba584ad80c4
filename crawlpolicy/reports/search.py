"""Searching a policy's chunks."""

from dataclasses import asdict, dataclass

from crawlpolicy.content.documents.chunks import Chunk
from crawlpolicy.content.documents.words import terms_of
from crawlpolicy.errors import NotFound, UsageError
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.chunks import Chunks
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.site.search import SearchIndex
from crawlpolicy.text import quoted

LONGEST_QUERY = 2000
MOST_RESULTS = 1000


@dataclass(frozen=True, slots=True)
class SearchResult(Chunk):
    """A chunk that was found."""

    score: float
    """Higher is better. It compares the results of one search only."""


def search_chunks(store: Store, policy: str, query: str, limit: int = 10) -> list[SearchResult]:
    """Return the best chunks for a question in plain words, the best first."""
    if not 1 <= limit <= MOST_RESULTS:
        raise UsageError(f"the limit must be from 1 to {MOST_RESULTS:,}, not {limit}")
    if len(query) > LONGEST_QUERY:
        raise UsageError(f"the query has {len(query):,} characters; the most is {LONGEST_QUERY:,}")
    with store.read() as connection:
        matches = SearchIndex(connection, key_of(policy)).best(terms_of(query), limit)
        if not matches and not list(Documents(connection, policy).all(1)):
            raise NotFound(f"{quoted(policy)} has no documents to search; run it with `sync` first")
        stored = Chunks(connection, policy).load({match.url_id for match in matches})
    chunks = {chunk.id: chunk for some in stored.values() for chunk in some}
    return [SearchResult(**asdict(chunks[m.chunk_id]), score=m.score) for m in matches]
