"""The search index of chunks: FTS5 on SQLite, and `tsvector` on PostgreSQL."""

import math
import re
from bisect import bisect
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from sqlalchemy import Connection, Executable, bindparam, column, select, table, text

from crawlpolicy.content.documents.chunks import Chunk
from crawlpolicy.content.documents.words import indexed
from crawlpolicy.store import bulk

MOST_RANKED = 10_000
"""Ranking costs time for each chunk, so only this many are ranked: those with the rarest terms."""

_PUNCTUATION = re.compile(r"[\x00-/:-@\[-`{-\x7f\u2000-\u206f]+")

_ENTRIES = table("search_entries", column("id"), column("policy_id"), column("url_id"))
_TEXTS = table("search_text", column("rowid"))
_THESE = (_ENTRIES.c.policy_id == bindparam("policy"), bulk.among(_ENTRIES.c.url_id, "ids"))
_ENTRY_IDS = select(_ENTRIES.c.id).where(*_THESE)
_DELETE_ENTRIES = _ENTRIES.delete().where(*_THESE)


@dataclass(frozen=True, slots=True)
class Match:
    """A chunk that has some of the terms. A higher score is better."""

    url_id: int
    chunk_id: str
    score: float


class SearchIndex:
    """One policy's part of the index, within one transaction."""

    def __init__(self, connection: Connection, policy_id: int) -> None:
        kind = _Fts5 if connection.dialect.name == "sqlite" else _TsVectors
        self._index = kind(connection, policy_id)

    def replace(self, url_ids: Collection[int], chunks: Mapping[int, Sequence[Chunk]]) -> None:
        """Make `chunks`, by the id of their document, all that is held of these documents."""
        if url_ids:
            self._index.delete(bulk.pack(url_ids))
        if rows := [
            (url_id, chunk.id, *map(indexed, (chunk.title, " ".join(chunk.headings), chunk.text)))
            for url_id, some in chunks.items()
            for chunk in some
        ]:
            self._index.insert(rows)

    def best(self, terms: Sequence[str], limit: int) -> list[Match]:
        """Return the best chunks for the terms of `words.terms_of`."""
        counts = {term: count for term in terms if (count := self._index.count(term))}
        if not counts:
            return []
        by_rarity = sorted(counts, key=counts.__getitem__)
        rare = by_rarity[: bisect(list(accumulate(sorted(counts.values()))), MOST_RANKED)]
        # Each choice is the terms that make a chunk worth ranking, and whether it needs them all.
        choices = [(rare, False)] if rare else []
        if len(rare) < len(counts):
            choices += [(by_rarity[len(rare) :], True), (by_rarity, False)]
        found: dict[tuple[int, str], float] = {}
        for chosen, needs_all in choices:
            for url_id, chunk_id, score in self._index.rank(counts, chosen, needs_all, limit):
                found[url_id, chunk_id] = score
            if len(found) >= limit:
                break
        matches = (Match(*chunk, score) for chunk, score in found.items())
        return sorted(matches, key=lambda match: -match.score)[:limit]


class _Index:
    """What the two kinds of index share."""

    def __init__(self, connection: Connection, policy_id: int) -> None:
        self._connection = connection
        self._scope = {"policy": policy_id, "most": MOST_RANKED}

    def _run(self, sql: str | Executable, **values: Any) -> Any:
        statement = text(sql) if isinstance(sql, str) else sql
        return self._connection.execute(statement, self._scope | values)


class _Fts5(_Index):
    """SQLite's index. A policy's rows have one range of ids, which FTS5 can seek to."""

    _MATCHING = "FROM search_text WHERE search_text MATCH {} AND rowid BETWEEN :first AND :last"

    def __init__(self, connection: Connection, policy_id: int) -> None:
        super().__init__(connection, policy_id)
        # Two policies may share a range. That only blurs the counts: results are checked.
        first = (policy_id % 2**27) << 36
        self._scope |= {"first": first, "last": first + 2**36 - 1}

    def delete(self, ids: str) -> None:
        if self._run(_ENTRY_IDS.limit(1), ids=ids).scalar():
            self._run(_TEXTS.delete().where(_TEXTS.c.rowid.in_(_ENTRY_IDS)), ids=ids)
            self._run(_DELETE_ENTRIES, ids=ids)

    def insert(self, rows: Sequence[Sequence[Any]]) -> None:
        start = self._run(
            "SELECT coalesce(max(id) + 1, :first) FROM search_entries"
            " WHERE id BETWEEN :first AND :last"
        ).scalar_one()
        first_two = "json_extract(value, '$[0]'), json_extract(value, '$[1]')"
        self._run(
            "INSERT INTO search_entries (id, policy_id, url_id, chunk_id)"
            f" SELECT :start + key, :policy, {first_two} FROM json_each(:rows)",
            start=start,
            rows=bulk.pack(row[:2] for row in rows),
        )
        self._run(
            "INSERT INTO search_text (rowid, title, headings, body) SELECT :start + key,"
            f" {first_two}, json_extract(value, '$[2]') FROM json_each(:rows)",
            start=start,
            rows=bulk.pack([part.replace("\0", " ") for part in row[2:]] for row in rows),
        )

    def count(self, term: str) -> int:
        query = f"SELECT count(*) FROM (SELECT 1 {self._MATCHING.format(':term')} LIMIT :most + 1)"
        return int(self._run(query, term=self._query([term])).scalar_one())

    def rank(self, counts: dict[str, int], chosen: list[str], needs_all: bool, limit: int) -> Any:
        # Ranking reads every occurrence of each term, and the commonest add almost nothing.
        terms = [
            t for t in counts if t in chosen or counts[t] <= MOST_RANKED or self._is_telling(t)
        ]
        # The plus keeps SQLite from searching anew for each id.
        return self._run(
            "SELECT url_id, chunk_id, score FROM ("
            " SELECT rowid AS id, -bm25(search_text, 3, 3, 1) AS score"
            f" {self._MATCHING.format(':terms')}"
            f" AND +rowid IN (SELECT rowid {self._MATCHING.format(':chosen')} LIMIT :most)"
            " LIMIT :most) AS ranked CROSS JOIN search_entries USING (id)"
            " WHERE policy_id = :policy ORDER BY score DESC, id LIMIT :limit",
            terms=self._query(terms),
            chosen=self._query(chosen, needs_all),
            limit=limit,
        ).all()

    def _is_telling(self, term: str) -> bool:
        """Whether a term is in under a third of the chunks, judged by how far apart its ids are."""
        first = f"SELECT rowid AS id {self._MATCHING.format(':term')} LIMIT :most"
        query = f"SELECT max(id) - min(id) > 3 * count(*) FROM ({first})"
        return bool(self._run(query, term=self._query([term])).scalar_one())

    @staticmethod
    def _query(terms: Iterable[str], needs_all: bool = False) -> str:
        return (" AND " if needs_all else " OR ").join(f'"{term}"' for term in terms)


class _TsVectors(_Index):
    """PostgreSQL's index. Its ranking ignores how rare a term is, so each term is weighted here."""

    # `english` would drop words such as "all" and "having", which a manual may be about.
    _TERM = "phraseto_tsquery('crawlpolicy', :term{})"
    # Without fresh statistics, the planner would rather read all of a policy's rows.
    _MATCHING = "FROM search_entries WHERE policy_id + 0 = :policy AND words @@ ({})"
    _USE_THE_INDEX = (
        "SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),"
        " set_config('plan_cache_mode', 'force_custom_plan', true)"
    )

    def delete(self, ids: str) -> None:
        self._run(_DELETE_ENTRIES, ids=ids)

    def insert(self, rows: Sequence[Sequence[Any]]) -> None:
        # PostgreSQL would take `os.path` for a host and `a/b` for a file, and index neither word.
        spaced = (
            (*row[:2], *(_PUNCTUATION.sub(" ", part) for part in (f"{row[2]} {row[3]}", row[4])))
            for row in rows
        )
        # A `tsvector` holds at most a megabyte.
        self._run(
            "INSERT INTO search_entries (policy_id, url_id, chunk_id, words)"
            " SELECT :policy, CAST(value->>0 AS bigint), value->>1,"
            " setweight(to_tsvector('crawlpolicy', left(value->>2, 5000)), 'A')"
            " || to_tsvector('crawlpolicy', left(value->>3, 100000))"
            " FROM jsonb_array_elements(CAST(:rows AS jsonb))",
            rows=bulk.pack(spaced),
        )

    def count(self, term: str) -> int:
        self._run(self._USE_THE_INDEX)
        matching = f"SELECT 1 {self._MATCHING.format(self._TERM.format(''))} LIMIT :most + 1"
        return int(self._run(f"SELECT count(*) FROM ({matching}) AS some_", term=term).scalar_one())

    def rank(self, counts: dict[str, int], chosen: list[str], needs_all: bool, limit: int) -> Any:
        total = self._run(
            "SELECT count(*) FROM"
            " (SELECT 1 FROM search_entries WHERE policy_id = :policy LIMIT 5 * :most) AS some_"
        ).scalar_one()
        values: dict[str, Any] = {"limit": limit}
        queries, scores = {}, []
        for n, (term, count) in enumerate(counts.items()):
            values[f"term{n}"] = term
            values[f"weight{n}"] = math.log(1 + (total - count + 0.5) / (count + 0.5))
            queries[term] = query = self._TERM.format(n)
            rank = f"ts_rank('{{0.35, 0, 0, 1}}', words, {query})"
            scores.append(f"CASE WHEN words @@ {query} THEN :weight{n} * {rank} ELSE 0 END")
        wanted = (" && " if needs_all else " || ").join(queries[term] for term in chosen)
        return self._run(
            f"SELECT url_id, chunk_id, {' + '.join(scores)} AS score"
            # Joining with nothing decompresses each vector once, and not for each term.
            " FROM (SELECT url_id, chunk_id, words || '' AS words"
            f" {self._MATCHING.format(wanted)} LIMIT :most) AS chosen"
            " ORDER BY score DESC, url_id, chunk_id LIMIT :limit",
            **values,
        ).all()
