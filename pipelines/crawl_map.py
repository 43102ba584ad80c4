"""Commits each visit to the crawl map, in one transaction with the page's links."""

from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from twisted.python.failure import Failure

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.crawl import Crawl
from crawlpolicy.items import PageItem
from crawlpolicy.store.states import Status


class CrawlMapPipeline:
    def __init__(self, crawl: Crawl, *, exports_pages: bool) -> None:
        self._crawl = crawl
        self._exports_pages = exports_pages

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        pipeline = cls(spider.worker.crawl, exports_pages=not spider.has_own_items())
        crawler.signals.connect(pipeline._rescue, signals.item_dropped)
        crawler.signals.connect(pipeline._rescue, signals.item_error)
        return pipeline

    async def process_item(self, item: Any) -> Any:
        if not isinstance(item, PageItem):
            return item
        self._crawl.record(item.visit)
        if item.visit.redirect:
            # Only the map can tell that a redirect closes a loop.
            await self._crawl.written()
            item.refresh()
        if not self._exports_pages:
            raise DropItem("the spider yields items of its own", log_level="DEBUG")
        return item

    async def close_spider(self) -> None:
        await self._crawl.flush()

    def _rescue(self, item: Any, failure: Failure | None = None) -> None:
        """Record a visit that an earlier pipeline has kept from us, or the run would never end."""
        if isinstance(item, PageItem) and not item.visit.is_recorded:
            if failure:
                reason = f"{Cause.ERROR}: a pipeline raised {type(failure.value).__name__}"
                item.visit.status, item.visit.reason = Status.FAILED, reason
            self._crawl.record(item.visit)
