"""A run's seed URLs, and their ids in the store."""

from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, islice
from typing import NamedTuple, cast

from crawlpolicy.policy.addresses import clean_url
from crawlpolicy.policy.kinds import SeedEntry
from crawlpolicy.policy.placeholders import fill
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.seed_urls import NameIndex, SeedUrl, SeedUrls
from crawlpolicy.scope.seeds import (
    AccessLog,
    HostLabelsSitemap,
    ListingSeed,
    LlmsTxt,
    SeedSource,
    Sitemap,
)
from crawlpolicy.scope.verdict import SEED_SOURCES
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.seeds import SeedRow, load_seeds, save_seeds, update_seeds
from crawlpolicy.store.site.labels import origins_with
from crawlpolicy.store.states import Stage

SAVED_AT_ONCE = 5000


@dataclass(frozen=True, slots=True)
class Seed:
    """One listed URL of a seed entry."""

    id: int
    listed: SeedUrl
    entry: SeedEntry
    first_of_entry: int
    """The id under which the entry's `limit` is counted."""
    is_read: bool

    @property
    def sitemap(self) -> Sitemap.Params | None:
        if isinstance(self.entry.params, HostLabelsSitemap.Params | LlmsTxt.Params):
            return Sitemap.Params.model_construct()
        return self.entry.params if isinstance(self.entry.params, Sitemap.Params) else None

    @property
    def access_log(self) -> AccessLog.Params | None:
        return self.entry.params if isinstance(self.entry.params, AccessLog.Params) else None

    @property
    def is_page(self) -> bool:
        return not (self.sitemap or self.access_log)


def urls_of(entry: SeedEntry, connection: Connection) -> Iterable[SeedUrl]:
    """Return the URLs that a seed entry starts from."""
    seed, params = entry.build(), entry.params
    if isinstance(seed, SeedSource):
        return seed.seed_urls(partial(origins_with, connection))
    return [
        SeedUrl(clean_url(url), params.follow_links, params.max_pages, entry.at)
        for url in seed.urls()
    ]


def stored_name(entry: SeedEntry, url: SeedUrl) -> str:
    """Return the seed's URL, with the file for a log, since one site may have several."""
    params = entry.params
    return f"{url.url} ({params.file})" if isinstance(params, AccessLog.Params) else url.url


class _Part(NamedTuple):
    """The positions of one entry's URLs among all, and the id of its first seed."""

    entry: SeedEntry
    positions: range
    first_id: int


class Seeds(Mapping[int, Seed]):
    """A run's seeds by id, in the order written. Each is built when it is asked for."""

    def __init__(
        self, lists: Sequence[tuple[SeedEntry, SeedUrls]], ids: Sequence[int], is_read: bytes
    ) -> None:
        """`ids` go by position; of a repeated one, the first counts. `is_read` goes by id."""
        self.listed = SeedUrls.joined([urls for _, urls in lists])
        self._ids, self._is_read = ids, is_read
        self._positions = array("i", [-1]) * len(is_read)
        for position in reversed(range(len(ids))):
            self._positions[ids[position]] = position
        self._count = len(is_read) - self._positions.count(-1)
        self._ends = list(accumulate(len(urls) for _, urls in lists))
        self._parts = []
        for (entry, urls), end in zip(lists, self._ends, strict=True):
            positions = range(end - len(urls), end)
            self._parts.append(_Part(entry, positions, next(self._ids_at(positions), 0)))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[int]:
        return self._ids_at(range(len(self._ids)))

    def __contains__(self, seed_id: object) -> bool:
        is_known = isinstance(seed_id, int) and 0 <= seed_id < len(self._positions)
        return is_known and self._positions[cast(int, seed_id)] >= 0

    def __getitem__(self, seed_id: int) -> Seed:
        if seed_id not in self:
            raise KeyError(seed_id)
        position = self._positions[seed_id]
        entry, _, first_id = self._parts[bisect_right(self._ends, position)]
        return Seed(seed_id, self.listed[position], entry, first_id, bool(self._is_read[seed_id]))

    def of_kind(self, test: Callable[[Seed], object]) -> Iterator[Seed]:
        """Yield the seeds of those entries whose first seed passes the test."""
        for part in self._parts:
            if part.first_id and test(self[part.first_id]):
                yield from map(self.__getitem__, self._ids_at(part.positions))

    def first_on(self, origin: str) -> Seed | None:
        positions = self.listed.origins.get(origin)
        return self[self._ids[positions[0]]] if positions else None

    def _ids_at(self, positions: range) -> Iterator[int]:
        return (self._ids[at] for at in positions if self._positions[self._ids[at]] == at)


def register_seeds(
    connection: Connection, run_id: int, policy: Policy, *, save: bool = True
) -> Seeds:
    """Give each of the policy's seed URLs the id that it has in this run, or a new one."""
    index, is_read = NameIndex(), bytearray(1)
    shared = cache(lambda follow_links, max_pages: (follow_links, max_pages))
    # By stored id. It is None once a URL has taken the id.
    settings: list[tuple[bool, int | None] | None] = [None]
    for row in load_seeds(connection, run_id):  # The ids count up from 1.
        index.setdefault(f"{row.kind} {row.url}", row.id)
        is_read.append(row.stage != Stage.NEW)
        settings.append(shared(row.follow_links, row.max_pages))
    lists = [(entry, SeedUrls.joined([urls_of(entry, connection)])) for entry in policy.seeds]
    ids, kinds = array("i"), Counter(entry.kind for entry in policy.seeds)
    changed: defaultdict[tuple[bool, int | None], array[int]] = defaultdict(partial(array, "i"))

    def id_of(kind: str, name: str, url: str) -> int:
        # A run of the first release has the URL with its secrets filled in.
        filled = fill(url, policy.source.placeholders)
        old_id = index.get(f"{kind} {filled}") if filled != name else None
        return index.setdefault(f"{kind} {name}", old_id or len(is_read))

    def new_rows() -> Iterator[SeedRow]:
        for entry, urls in lists:
            # A list has no repeats of its own, so it needs no index if no other can share its URLs.
            is_alone = len(settings) == 1 and kinds[entry.kind] == 1
            is_distinct = is_alone and isinstance(entry.build(), ListingSeed)
            for url in urls:
                name, wanted = stored_name(entry, url), (url.follow_links, url.max_pages)
                seed_id = len(is_read) if is_distinct else id_of(entry.kind, name, url.url)
                ids.append(seed_id)
                if seed_id == len(is_read):
                    is_read.append(False)
                    yield SeedRow(run_id, seed_id, entry.kind, name, *wanted)
                elif seed_id < len(settings):
                    if settings[seed_id] not in (None, wanted):
                        changed[wanted].append(seed_id)
                    settings[seed_id] = None

    rows = new_rows()
    while some := list(islice(rows, SAVED_AT_ONCE)):
        if save:
            save_seeds(connection, some)
    for (follow, most), seed_ids in changed.items() if save else ():
        update_seeds(connection, run_id, seed_ids, follow_links=follow, max_pages=most)
    return Seeds(lists, ids, bytes(is_read))


def blame_seed(batch: MapBatch, row: MapRow, reason: str) -> None:
    """Say why a seed leads nowhere, if the row is the seed itself or where it has moved to."""
    if row.source in SEED_SOURCES:
        update_seeds(batch.connection, batch.run_id, [row.seed_id], reason=reason)
