"""A crawl without requests: the crawl's own admission and dequeue, fed with stored links."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import heappop, heappush

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.admission import Admission, Discovery
from crawlpolicy.crawl.map.dequeue import BudgetUsage, DequeueDecision, decide, quotas_owed, skip
from crawlpolicy.crawl.map.recrawl import stored_pages
from crawlpolicy.crawl.seeds import Seed
from crawlpolicy.fetch.robots import RobotsEntry
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.scope.budgets import Quota
from crawlpolicy.scope.filters import Recrawl
from crawlpolicy.scope.robots import RobotsRules
from crawlpolicy.scope.verdict import FOUND_ON_A_PAGE, Source
from crawlpolicy.store.database import Connection
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.seeds import load_seeds
from crawlpolicy.store.site.robots import load_robots
from crawlpolicy.store.states import Status
from crawlpolicy.urls import origin_of

_JUDGED_ANEW = (Cause.BUDGET, Cause.MAX_PAGES, Cause.ROBOTS_DISALLOWED)


def is_crawled(row: MapRow | None) -> bool:
    """Whether a URL is part of the crawl, though it may have needed no request."""
    return row is not None and (
        row.status != Status.SKIPPED or Cause.of(row.reason) is Cause.RECRAWL
    )


class _UnsavedMap(MapBatch):
    """A map that starts empty and is never saved."""

    def load(self, url_ids: Iterable[int]) -> None:
        """Load nothing, since none of its rows is in the store."""

    @property
    def rows(self) -> Mapping[int, MapRow]:
        return self._rows


class Replay(Admission):
    """A simulated crawl. `before` is the map of the run that it is compared with."""

    def __init__(
        self, connection: Connection, config: CrawlConfig, before: Mapping[int, MapRow]
    ) -> None:
        policy, variant = config.policy, variants_of(config.policy)[0]
        super().__init__(config, stored_pages(config, variant.name), variant, None)
        self._connection = connection
        self._before = before
        self._map = _UnsavedMap(connection, config.run_id, key_of(variant.name), 0)
        self._queue: list[tuple[bool, float, float, int, int]] = []
        self._usage = BudgetUsage(self._quotas_owed, Counter())
        self._robots: dict[str, RobotsEntry] = {}
        self._had_links = {row.found_on_id for row in before.values()}
        # Until a page is fetched under a new spelling, its links are stored under the old one.
        read = [row for row in before.values() if is_crawled(row)] if policy.mutators else []
        self._respelt = {key_of(config.scope.judge(row.url).url): row.url_id for row in read}

    def run(self) -> Mapping[int, MapRow]:
        """Return the map that a run would leave, if the site were as it was last seen."""
        self._load_seeds()
        while self._queue:
            row = self._map.rows[heappop(self._queue)[-1]]
            if row.status == Status.WAITING:
                self._visit(row, self._before.get(row.url_id))
        return self._map.rows

    def enqueue(self, row: MapRow) -> None:
        """Queue what the last run fetched first, since timing decided who got a budget."""
        super().enqueue(row)
        old = self._before.get(row.url_id)
        was_visited = old is not None and is_crawled(old) and old.status != Status.WAITING
        old_order = (old.priority, old.seq) if old else (0.0, row.seq)
        heappush(self._queue, (not was_visited, row.priority, *old_order, row.url_id))

    def _load_seeds(self) -> None:
        pages = (seed for seed in self._config.seeds.values() if seed.is_page)
        discoveries = [
            Discovery(s.listed.url, Source.LISTED, 0, s.id, s.listed.follow_links) for s in pages
        ]
        self.admit(self._map, discoveries)
        for old in self._before.values():
            log = self._config.seeds.get(old.seed_id)
            if log and log.access_log and old.source == Source.LOGGED:
                way = (Source.LOGGED, 0, log.id, log.listed.follow_links)
                self.admit(self._map, [Discovery(old.url, *way)])
        taken: Counter[int] = Counter()
        for old, seed in self._sitemap_entries():
            limit = seed.sitemap.limit if seed.sitemap else None
            if limit and taken[seed.first_of_entry] >= limit:
                continue
            discovery = Discovery(old.url, Source.SITEMAP, 0, seed.id, seed.listed.follow_links)
            taken[seed.first_of_entry] += self.admit(self._map, [discovery])[0].admitted

    def _sitemap_entries(self) -> Iterator[tuple[MapRow, Seed]]:
        seeds = self._config.seeds
        read = {row.id for row in load_seeds(self._connection, self._config.run_id)}
        sitemaps = [seed for seed in seeds.values() if seed.sitemap and seed.id in read]
        by_origin = {origin_of(seed.listed.url): seed for seed in reversed(sitemaps)}
        for old in self._before.values():
            seed = seeds.get(old.seed_id)
            if seed and seed.sitemap and (old.in_sitemap or old.source == Source.SITEMAP):
                yield old, seed
            elif old.in_sitemap and old.source != Source.SITEMAP and sitemaps:
                # Another seed reached it first, so the map does not say whose entry it is.
                yield old, by_origin.get(origin_of(old.url), sitemaps[0])

    def _visit(self, row: MapRow, old: MapRow | None) -> None:
        if old and (_is_still_refused(old) or self._is_still_trap(row, old)):
            skip(row, old.reason)
            return
        decision = decide(row, self._robots_of(row.url), self._needs_no_fetch, self._usage)
        if decision in (DequeueDecision.FETCH, DequeueDecision.NO_FETCH):
            is_dead_end = old and self._is_dead_end(old)
            row.status = Status.FAILED if is_dead_end else Status.FETCHED
            if not is_dead_end:
                self._follow(row)

    def _is_still_trap(self, row: MapRow, old: MapRow) -> bool:
        """Whether the last run noticed a trap here, as the next one will."""
        is_noticed = self._config.policy.links.traps and row.source in FOUND_ON_A_PAGE
        return is_noticed and Cause.of(old.reason) is Cause.TRAP

    def _is_dead_end(self, old: MapRow) -> bool:
        """Whether the page stays in the crawl but leads nowhere: it failed, or was not reached."""
        return old.status == Status.WAITING or (
            old.status == Status.FAILED and old.url_id not in self._had_links
        )

    def _follow(self, row: MapRow) -> None:
        for url_id in dict.fromkeys((row.url_id, self._respelt.get(row.url_id, row.url_id))):
            if links := self._pages.links_of(self._connection, [url_id]).get(url_id):
                self.admit(self._map, self.discoveries_on(row, links))
                return

    def _robots_of(self, url: str) -> RobotsEntry:
        origin = origin_of(url)
        if origin not in self._robots:
            body, _ = load_robots(self._connection, origin) or (b"", 0.0)
            rules = RobotsRules(body, self._config.policy.fetch.agent)
            self._robots[origin] = RobotsEntry(rules, 0.0)
        return self._robots[origin]

    def _needs_no_fetch(self, row: MapRow) -> bool:
        """Whether the last run left the page unfetched, for a reason that still holds."""
        old = self._before.get(row.url_id)
        if old is None:
            return False
        if old.status in (Status.WAITING, Status.BLOCKLISTED):
            return True
        was_not_due = Cause.of(old.reason) is Cause.RECRAWL
        return was_not_due and bool(self._config.policy.filters_of(Recrawl.Params))

    def _quotas_owed(self, row: MapRow) -> Sequence[Quota]:
        """Charge the seed that paid last time: timing decides which one reaches a page first."""
        old = self._before.get(row.url_id)
        is_as_before = old and old.admitted and old.seed_id in self._config.seeds
        payer = old if old and is_as_before and row.source != Source.LISTED else row
        return quotas_owed(self._config, row.url, payer.source, payer.seed_id)


def _is_still_refused(old: MapRow) -> bool:
    """Whether it was refused for a reason that only a request could check, as a private address."""
    return old.admitted and not is_crawled(old) and Cause.of(old.reason) not in _JUDGED_ANEW
