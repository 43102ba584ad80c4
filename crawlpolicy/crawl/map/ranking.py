"""Keeping the queue in PageRank's order as the link graph grows."""

from array import array

from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.scope.pagerank import page_rank
from crawlpolicy.scope.rankers import PageRank
from crawlpolicy.store.database import Connection
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.ranks import rank_the_queue, save_ranks
from crawlpolicy.store.site.pages import Pages
from crawlpolicy.store.site.urls import load_urls

GROWTH = 0.05


class Ranking:
    """Ranks again after each 5% more pages, so the work in all is that of a few whole graphs."""

    def __init__(self, config: CrawlConfig, params: PageRank.Params, pages: Pages) -> None:
        self._config = config
        self._params = params
        self._pages = pages
        self._ranks: dict[int, float] = {}
        self._pages_until_due = 0.0
        self._mutated: dict[int, int] = {}

    def priority(self, url_id: int) -> float:
        return -self._ranks.get(url_id, 0.0)

    def note(self, batch: MapBatch, pages_read: int) -> None:
        self._pages_until_due -= pages_read
        if self._pages_until_due <= 0:
            self.rank(batch)

    def rank(self, batch: MapBatch) -> None:
        sources, targets, pages = array("q"), array("q"), 0
        for url_id, links in self._pages.graph(batch.connection):
            sources.extend([url_id] * len(links))
            targets.extend(links)
            pages += 1
        if self._config.policy.mutators:
            targets = self._as_mutated(batch.connection, targets)
        self._ranks = page_rank(sources, targets, self._params)
        self._pages_until_due = max(pages * GROWTH, 1)
        save_ranks(batch.connection, batch.run_id, batch.variant_id, self._ranks)
        batch.flush()
        rank_the_queue(batch.connection, batch.run_id, batch.variant_id)

    def _as_mutated(self, connection: Connection, targets: "array[int]") -> "array[int]":
        """Links are stored as written, and pages as the mutators spell them."""
        for url_id, url in load_urls(connection, set(targets) - self._mutated.keys()).items():
            self._mutated[url_id] = key_of(self._config.scope.judge(url).url)
        return array("q", map(self._mutated.__getitem__, targets))
