"""Putting the URLs that a crawl meets on its map.

Whatever order they are met in, each ends with its shortest depth, and its links are followed if
any path to it allows that.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from crawlpolicy.causes import UNLISTED, Cause
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.ranking import Ranking
from crawlpolicy.policy.variants import Variant
from crawlpolicy.scope.scope import LISTED_IN_SITEMAP
from crawlpolicy.scope.seeds import LlmsTxt
from crawlpolicy.scope.unsafe import RoleScope, unsafe_reason
from crawlpolicy.scope.verdict import ASSET_SOURCES, SEED_SOURCES, Source, Verdict
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.queues import QueueRow
from crawlpolicy.store.map.ranks import is_top_page
from crawlpolicy.store.site.pages import Outlinks, Pages
from crawlpolicy.store.states import Status
from crawlpolicy.urls import host_of, is_web, without_www

NO_SEED = 0
REMEMBERED_LINKS = 20_000


class Discovery(NamedTuple):
    """A URL, and how it was found."""

    url: str
    source: Source
    depth: int
    seed_id: int
    follow: bool
    found_on_id: int | None = None
    hops: int = 0
    trap: str | None = None
    """The reason to refuse it, if the page that links to it is a trap."""
    priority: float | None = None
    """Its rank by an access log, which goes before the ranker's."""


class Admission:
    """Here a URL is admitted: the scope judges it, and it is queued or stored as skipped."""

    def __init__(
        self, config: CrawlConfig, pages: Pages, variant: Variant, ranking: Ranking | None
    ) -> None:
        self._enqueued_in: dict[QueueRow, None] = {}
        self._config = config
        self._pages = pages
        self._ranking = ranking
        role = variant.role
        self._role_scope = RoleScope(role) if role else None
        self.follows_links = not role or role.follow_links or not config.policy.simulation.guest
        cache = config.policy.cache
        self.follows_pagination = bool(cache and cache.pagination and self.follows_links)
        self._takes_assets = bool(cache and cache.assets)
        llms_txt = config.seeds.of_kind(lambda seed: type(seed.entry.params) is LlmsTxt.Params)
        self._llms_txt_seeds = {seed.id for seed in llms_txt}
        # The least depth at which each link was offered: most links are met again and again.
        self._offered: defaultdict[Source, dict[str, float]] = defaultdict(dict)

    def judge(self, url: str, depth: int, source: Source) -> Verdict:
        verdict = self._config.scope.judge(url, depth, source)
        if (
            self._role_scope
            and verdict.admitted
            and (why := self._role_scope.refusal_of(verdict.url))
        ):
            return Verdict.refusal(verdict.url, why)
        return verdict

    def admit(self, batch: MapBatch, discoveries: Iterable[Discovery]) -> list[MapRow]:
        """Judge and store discoveries. Return their rows, in the same order."""
        rows, improved = self._merge(batch, discoveries)
        self.follow_stored_links(batch, improved)
        return rows

    def follow_stored_links(self, batch: MapBatch, rows: list[MapRow]) -> None:
        """Admit the stored links of pages that are not being read now."""
        while rows:
            stored = self._pages.links_of(batch.connection, (row.url_id for row in rows))
            known = [(row, stored[row.url_id]) for row in rows if row.url_id in stored]
            _, rows = self._merge(batch, [f for page in known for f in self.discoveries_on(*page)])

    def discoveries_on(self, page: MapRow, links: Outlinks) -> Iterator[Discovery]:
        """Yield what a page leads to, but for links that are already known to be as near."""
        priority = page.priority if is_top_page(page.priority) else None
        for target in links.redirect:
            source = _redirect_source(page, target)
            way = (page.seed_id, page.follow, page.url_id, page.hops + 1)
            unsafe = unsafe_reason(target) if priority and is_web(target) else None
            yield Discovery(target, source, page.depth, *way, unsafe, priority)
        if self._takes_assets:
            # An asset is part of its page, so it is no deeper and no less visited.
            for source, urls in zip(ASSET_SOURCES, links.assets, strict=False):
                for url in self._not_offered(source, urls, priority or page.depth):
                    way = (page.seed_id, False, page.url_id, 0)
                    yield Discovery(url, source, page.depth, *way, priority=priority)
        if self.follows_pagination:
            nofollow = set(links.nofollow)
            for url in links.pagination:
                source = Source.NOFOLLOW if url in nofollow else Source.PAGINATION
                yield Discovery(url, source, page.depth + 1, page.seed_id, page.follow, page.url_id)
        if not (page.follow and self.follows_links):
            return
        depth = page.depth + 1
        for source, urls in (
            (Source.LINK, links.plain),
            (Source.NOFOLLOW, links.nofollow),
            (Source.EMBEDDED, links.embedded),
        ):
            for url in self._not_offered(source, urls, depth):
                yield Discovery(url, source, depth, page.seed_id, True, page.url_id)

    def _not_offered(self, source: Source, urls: Iterable[str], depth: float) -> Iterator[str]:
        offered = self._offered[source]
        if len(offered) > REMEMBERED_LINKS:
            offered.clear()
        for url in urls:
            if offered.get(url, inf) > depth:
                offered[url] = depth
                yield url

    def discoveries_on_copy(self, page: MapRow, links: Outlinks, trap: str) -> list[Discovery]:
        """Return a copy's links, to be refused unless another page leads to them."""
        urls = links.plain if page.follow and self.follows_links else ()
        way = (page.depth + 1, page.seed_id, True, page.url_id)
        return [Discovery(url, Source.LINK, *way, trap=trap) for url in urls]

    def apply(self, row: MapRow, verdict: Verdict, follow: bool) -> None:
        """Queue or refuse a row."""
        row.admitted, row.follow = verdict.admitted, verdict.follow and follow
        row.reason, row.rule = verdict.reason, verdict.rule
        if row.seed_id in self._llms_txt_seeds and row.reason == LISTED_IN_SITEMAP:
            row.reason = "listed in llms.txt"
        if verdict.admitted:
            self.enqueue(row)
        else:
            row.status = Status.SKIPPED

    def enqueue(self, row: MapRow) -> None:
        queue = self._config.queue_of(row.url)
        row.status, row.queue_id = Status.WAITING, queue.id
        self._enqueued_in[queue] = None
        if is_top_page(row.priority):
            return
        if self._ranking:
            row.priority = self._ranking.priority(row.url_id)
        else:
            row.priority = self._config.ranker.priority(row.url, row.depth)

    def take_enqueued(self) -> dict[QueueRow, None]:
        """Return the queues that have gained a waiting URL since the last call, in that order."""
        queues, self._enqueued_in = self._enqueued_in, {}
        return queues

    def forget(self) -> None:
        self._offered.clear()

    def _merge(
        self, batch: MapBatch, discoveries: Iterable[Discovery]
    ) -> tuple[list[MapRow], list[MapRow]]:
        """Return the discoveries' rows, and those among them whose links must be offered again."""
        verdicts = [(discovery, self._verdict_on(discovery)) for discovery in discoveries]
        ids = [key_of(verdict.url) for _, verdict in verdicts]
        batch.load(ids)
        rows, improved = [], []
        for url_id, (discovery, verdict) in zip(ids, verdicts, strict=True):
            row = batch.get(url_id)
            if row is None:
                row = batch.add(
                    url_id, verdict.url, discovery.source, discovery.depth, discovery.seed_id
                )
                self._set_discovery(row, discovery, verdict)
            elif not row.admitted:
                if verdict.admitted or discovery.depth < row.depth or row.reason == UNLISTED:
                    self._set_discovery(row, discovery, verdict)
            elif verdict.admitted and self._improve(row, discovery, verdict) and _has_links(row):
                improved.append(row)
            if discovery.priority and verdict.admitted:
                row.priority = min(row.priority, discovery.priority)
            rows.append(row)
        return rows, improved

    def _verdict_on(self, discovery: Discovery) -> Verdict:
        verdict = self.judge(discovery.url, discovery.depth, discovery.source)
        if discovery.trap and verdict.admitted:
            return Verdict.refusal(verdict.url, discovery.trap)
        return verdict

    def _set_discovery(self, row: MapRow, discovery: Discovery, verdict: Verdict) -> None:
        row.source, row.depth, row.seed_id = discovery.source, discovery.depth, discovery.seed_id
        row.found_on_id, row.hops = discovery.found_on_id, discovery.hops
        self.apply(row, verdict, discovery.follow)

    def _improve(self, row: MapRow, discovery: Discovery, verdict: Verdict) -> bool:
        """Note another path to an admitted URL. Return whether it is shorter, or allows links."""
        if discovery.seed_id == NO_SEED:
            return False  # A request for a known document is no path from a seed.
        if discovery.source is Source.LISTED:
            row.source, row.seed_id = discovery.source, discovery.seed_id
        elif row.seed_id not in self._config.seeds:
            row.seed_id = discovery.seed_id
        is_shorter = discovery.depth < row.depth
        opened = verdict.follow and discovery.follow and not row.follow
        if is_shorter:
            row.depth, row.found_on_id = discovery.depth, discovery.found_on_id
            if row.status == Status.WAITING:
                self.enqueue(row)
        if opened:
            row.follow = True
        return is_shorter or opened


def _has_links(row: MapRow) -> bool:
    is_read = row.status in (Status.FETCHED, Status.REDIRECTED, Status.BLOCKLISTED)
    return is_read or Cause.of(row.reason) is Cause.RECRAWL


def _redirect_source(page: MapRow, target: str) -> Source:
    if page.source in SEED_SOURCES:
        return Source.MOVED
    if page.source in ASSET_SOURCES:
        return Source(page.source)
    stays = is_web(target) and without_www(host_of(target)) == without_www(host_of(page.url))
    return Source.REDIRECT if stays else Source.LINK
