"""The chunks of each document, kept in step with it."""

import json
import zlib
from collections.abc import Iterable, Mapping
from typing import Protocol

from sqlalchemy import Connection, select

from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.chunks import Chunk, Split, chunks_of
from crawlpolicy.policy.sections.sync import CHUNK_SIZE
from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.search import SearchIndex
from crawlpolicy.store.tables import chunk_sizes, chunks, contents, documents


class _Source(Protocol):
    """What a document's chunks depend on, beside its content."""

    url: str
    title: str
    path: str
    anchors: str | None


class Chunks:
    """One policy's chunks, within one transaction. A document's are stored as one row."""

    def __init__(self, connection: Connection, policy: str | int) -> None:
        """`policy` is its name or its key."""
        self._connection = connection
        self._id = key_of(policy) if isinstance(policy, str) else policy

    def load(self, url_ids: Iterable[int]) -> dict[int, list[Chunk]]:
        query = select(chunks.c.url_id, chunks.c.packed).filter_by(policy_id=self._id)
        query = query.where(bulk.among(chunks.c.url_id, "ids"))
        rows = self._connection.execute(query, {"ids": bulk.pack(url_ids)})
        return {url_id: _unpack(packed) for url_id, packed in rows}

    def size(self) -> int:
        """Return the `sync.chunks.size` of the policy's latest run."""
        query = select(chunk_sizes.c.size).filter_by(policy_id=self._id)
        return self._connection.scalar(query) or CHUNK_SIZE

    def set_size(self, size: int) -> list[int]:
        """Return the ids of the documents that were split to another size."""
        bulk.put(self._connection, chunk_sizes, policy_id=self._id, size=size)
        query = select(chunks.c.url_id).filter_by(policy_id=self._id)
        return list(self._connection.scalars(query.where(chunks.c.size != size)))

    def replace(
        self,
        present: Mapping[int, tuple[_Source, bytes]],
        gone: Iterable[int] = (),
        splits: Mapping[int, Split | None] | None = None,
    ) -> dict[int, list[Chunk]]:
        """Split the `present` documents and forget those that are gone. Return the chunks made.

        `splits` has those that were split already.
        """
        size = self.size()
        ready = {
            key: each.chunks for key, each in (splits or {}).items() if each and each.size == size
        }
        made = {key: ready.get(key) or _split(*document, size) for key, document in present.items()}
        url_ids = [*made, *gone]
        ours = chunks.delete().filter_by(policy_id=self._id)
        self._connection.execute(
            ours.where(bulk.among(chunks.c.url_id, "ids")), {"ids": bulk.pack(url_ids)}
        )
        if made:
            shared = {"policy_id": self._id, "size": size}
            rows = [{**shared, "url_id": key, "packed": _pack(each)} for key, each in made.items()]
            self._connection.execute(chunks.insert(), rows)
        SearchIndex(self._connection, self._id).replace(url_ids, made)
        return made


def add_missing_chunks(connection: Connection) -> None:
    """Split the documents that a store of an earlier format holds."""
    doc = documents.c
    its_chunks = (chunks.c.policy_id == doc.policy_id) & (chunks.c.url_id == doc.url_id)
    query = select(doc.policy_id, doc.url_id, doc.url, doc.title, doc.path, doc.anchors).where(
        ~doc.is_removed, ~doc.is_alias, ~select(chunks.c.url_id).where(its_chunks).exists()
    )
    for row in connection.execute(query).all():
        its = select(contents.c.content).filter_by(policy_id=row.policy_id, url_id=row.url_id)
        for packed in connection.scalars(its).all():
            Chunks(connection, row.policy_id).replace({row.url_id: (row, zlib.decompress(packed))})


def _split(row: _Source, content: bytes, size: int) -> list[Chunk]:
    anchors = [Anchor(*each) for each in json.loads(row.anchors or "[]")]
    return chunks_of(row.url, row.title, content, row.path, anchors, size)


def _pack(some: list[Chunk]) -> bytes:
    rows = [(c.id, c.document, c.url, c.title, c.headings, c.text, c.hash) for c in some]
    return zlib.compress(json.dumps(rows).encode(), 1)


def _unpack(packed: bytes) -> list[Chunk]:
    rows = json.loads(zlib.decompress(packed))
    return [
        Chunk(id_, document, url, title, tuple(headings), text, digest)
        for id_, document, url, title, headings, text, digest in rows
    ]
