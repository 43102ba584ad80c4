"""The rows of a crawl map that one transaction reads and changes.

Every change of the map goes through a batch, which keeps the status counts in step with the rows.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Any

from sqlalchemy import Connection, Select, bindparam, null, select

from crawlpolicy.causes import OF_DOCUMENTS
from crawlpolicy.store import bulk
from crawlpolicy.store.map.seeds import count_pages
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.urls import URL_TEXT, save_urls, url_text_of, with_url
from crawlpolicy.store.states import VISITED, Status
from crawlpolicy.store.tables import IS_WAITING, crawl_map, status_counts


@dataclass(slots=True)
class MapRow:
    """One URL under one variant. Each field but `url` and `found_on` is a column of the map."""

    run_id: int
    url_id: int
    variant_id: int
    seq: int
    status: str
    source: str
    depth: int
    seed_id: int
    found_on_id: int | None = None
    hops: int = 0
    admitted: bool = False
    follow: bool = False
    reason: str = ""
    rule: str | None = None
    queue_id: int | None = None
    priority: float = 0.0
    charged: bool = False
    in_sitemap: bool = False
    redirect_id: int | None = None
    http_status: int | None = None
    cache: str | None = None
    elapsed: float | None = None
    fetched_at: float | None = None
    expires_at: float | None = None
    tags: str | None = None
    """Joined with spaces."""
    lastmod: str | None = None
    """Its sitemap date, under `recrawl.lastmod`. It is empty for an entry without one."""
    url: str = ""
    found_on: str | None = None


_map = crawl_map.c
_MAPPER = RowMapper(MapRow, crawl_map, url=URL_TEXT, found_on=url_text_of(_map.found_on_id))
COLUMNS = _MAPPER.stored
_values_of = _MAPPER.values_of
_counted_in = itemgetter(
    *map(_MAPPER.stored.index, ("status", "cache", "reason", "rule", "seed_id"))
)
_ROWS = (
    _MAPPER.select()
    .select_from(with_url(crawl_map, _map.url_id))
    .where(_map.run_id == bindparam("run_id"), _map.variant_id == bindparam("variant_id"))
)
_BY_ID = bulk.gathered(_ROWS.where(bulk.among(_map.url_id, "ids")))
_BEST_WAITING = bulk.gathered(
    _ROWS.where(
        IS_WAITING, _map.queue_id == bindparam("queue_id"), ~bulk.among(_map.url_id, "taken")
    )
    .order_by(_map.priority, _map.seq)
    .limit(bindparam("size"))
)
_IN_ORDER = bulk.gathered(
    _ROWS.where(_map.status == bindparam("status"), _map.seq > bindparam("after"))
    .order_by(_map.seq)
    .limit(bindparam("size"))
)
_OF_OTHERS = bulk.gathered(
    RowMapper(MapRow, crawl_map, url=URL_TEXT, found_on=null())
    .select()
    .select_from(with_url(crawl_map, _map.url_id))
    .where(_map.run_id == bindparam("run_id"), bulk.among(_map.variant_id, "variant_ids"))
    .where(_map.status == bindparam("status"), _map.seq > bindparam("after"))
    .order_by(_map.seq)
    .limit(bindparam("size"))
)
_CHARGED = bulk.gathered(
    select(_map.url_id).where(
        _map.run_id == bindparam("run_id"), bulk.among(_map.url_id, "ids"), _map.charged
    )
)


class MapBatch:
    """A unit of work: it holds the rows that were loaded, and saves those that have changed."""

    is_concurrent = False

    def __init__(self, connection: Connection, run_id: int, variant_id: int, next_seq: int) -> None:
        self.connection = connection
        self.run_id = run_id
        self.variant_id = variant_id
        self.next_seq = next_seq
        self._rows: dict[int, MapRow] = {}
        self._stored: dict[int, tuple[Any, ...]] = {}
        self._counts = _Counts()

    def load(self, url_ids: Iterable[int]) -> None:
        """Load those of these rows that exist, so that `get` finds them."""
        if missing := [url_id for url_id in url_ids if url_id not in self._rows]:
            self._select(_BY_ID, ids=bulk.pack(missing))

    def get(self, url_id: int) -> MapRow | None:
        return self._rows.get(url_id)

    def add(self, url_id: int, url: str, source: str, depth: int, seed_id: int) -> MapRow:
        self.next_seq += 1
        row = self._rows[url_id] = MapRow(
            run_id=self.run_id,
            url_id=url_id,
            variant_id=self.variant_id,
            seq=self.next_seq,
            status=Status.SKIPPED,
            source=source,
            depth=depth,
            seed_id=seed_id,
            url=url,
        )
        return row

    def best_waiting(self, queue_id: int, taken: Collection[int], size: int) -> list[MapRow]:
        """Return a queue's best waiting rows, as of the last `save`, in no order."""
        return self._select(_BEST_WAITING, queue_id=queue_id, taken=bulk.pack(taken), size=size)

    def in_order(self, status: str, after: int, size: int) -> list[MapRow]:
        """Return the rows of a status that were first met after the row with `seq` `after`."""
        rows = self._select(_IN_ORDER, status=status, after=after, size=size)
        return sorted(rows, key=attrgetter("seq"))

    def of_others(
        self, variant_ids: Iterable[int], status: str, after: int, size: int
    ) -> list[MapRow]:
        """Return other variants' rows as `in_order` does. Changes to them are not saved."""
        where = {"run_id": self.run_id, "variant_ids": bulk.pack(variant_ids), "status": status}
        rows = bulk.fetch(self.connection, _OF_OTHERS, **where, after=after, size=size)
        return sorted(_MAPPER.read_all(rows), key=attrgetter("seq"))

    def charged_in_any_variant(self, url_ids: Iterable[int]) -> set[int]:
        rows = bulk.fetch(self.connection, _CHARGED, run_id=self.run_id, ids=bulk.pack(url_ids))
        return {url_id for (url_id,) in rows}

    def save(self) -> None:
        changed, new_urls, counts = {}, {}, self._counts
        for url_id, row in self._rows.items():
            now, before = _values_of(row), self._stored.get(url_id)
            if now == before:
                continue
            if before is None:
                new_urls[url_id] = row.url
            else:
                counts.add(before, -1)
            counts.add(now, 1)
            changed[url_id] = now
        save_urls(self.connection, new_urls)
        self._write_rows(changed)
        self._stored |= changed
        self._write_counts()

    def rely_on(self, row: MapRow) -> None:
        """Make sure that no other worker changes a row that is only read. None can, here."""

    def write_last(self, write: Callable[[], None]) -> None:
        """Write to rows that all workers share. A concurrent batch puts that off to `finish`."""
        write()

    def finish(self) -> None:
        """Write what was put off. The commit must follow at once."""

    def remove(self, rows: Iterable[MapRow]) -> None:
        """Take rows that were loaded off the map."""
        counts, ids = _Counts(), [row.url_id for row in rows]
        for url_id in ids:
            del self._rows[url_id]
            counts.add(self._stored.pop(url_id), -1)
        ours = crawl_map.delete().filter_by(run_id=self.run_id, variant_id=self.variant_id)
        self.connection.execute(ours.where(bulk.among(_map.url_id, "ids")), {"ids": bulk.pack(ids)})
        counts.save(self.connection, self.run_id, self.variant_id)

    def flush(self) -> None:
        """Save and forget all rows. Call this before a statement that changes the map directly."""
        self.save()
        self._rows.clear()
        self._stored.clear()

    def _write_rows(self, changed: Mapping[int, tuple[Any, ...]]) -> None:
        bulk.upsert(self.connection, crawl_map, COLUMNS, changed.values())

    def _write_counts(self) -> None:
        self._counts.save(self.connection, self.run_id, self.variant_id)
        self._counts = _Counts()

    def _select(self, query: Select[Any], **parameters: Any) -> list[MapRow]:
        found = []
        owner = {"run_id": self.run_id, "variant_id": self.variant_id}
        for loaded in _MAPPER.read_all(bulk.fetch(self.connection, query, **owner, **parameters)):
            # A row that is already here may hold changes that are not saved yet.
            row = self._rows.setdefault(loaded.url_id, loaded)
            if row is loaded:
                self._stored[row.url_id] = _values_of(row)
            found.append(row)
        return found


class _Counts:
    """The amounts by which changed rows move the status counts and the seeds' progress."""

    def __init__(self) -> None:
        self._steps: defaultdict[tuple[Any, ...], int] = defaultdict(int)
        self._status_counts: Counter[tuple[str, str, str, str]] = Counter()
        self._visited: Counter[int] = Counter()
        self._queued: Counter[int] = Counter()

    def add(self, values: tuple[Any, ...], step: int) -> None:
        self._steps[_counted_in(values)] += step

    def _count(self, values: tuple[Any, ...], step: int) -> None:
        status, cache, reason, rule, seed_id = values
        cause = reason.partition(":")[0]
        has_cause = status in (Status.SKIPPED, Status.FAILED) or cache == "uncacheable"
        if has_cause or cause in OF_DOCUMENTS:
            self._status_counts[status, cache or "", cause, rule or ""] += step
        else:
            self._status_counts[status, cache or "", "", ""] += step
        if status == Status.WAITING:
            self._queued[seed_id] += step
        elif status in VISITED:
            self._visited[seed_id] += step

    def save(self, connection: Connection, run_id: int, variant_id: int) -> None:
        while self._steps:
            self._count(*self._steps.popitem())
        columns = ("status", "cache", "cause", "rule", "count")
        # In one order, so that concurrent batches cannot deadlock.
        rows = sorted((*key, step) for key, step in self._status_counts.items() if step)
        count_pages(connection, run_id, self._visited, self._queued)
        bulk.upsert(
            connection, status_counts, columns, rows, add=True, run_id=run_id, variant_id=variant_id
        )
