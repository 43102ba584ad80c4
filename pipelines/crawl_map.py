"""Has each visit committed to the crawl map, in one transaction with the page's links."""

from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from twisted.python.failure import Failure

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.frontier.frontier import Frontier
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.open_pages import OpenPages
from crawlpolicy.store.states import Status


class CrawlMapPipeline:
    """The last of our pipelines. It tells the frontier that a page is done."""

    def __init__(self, frontier: Frontier, pages: OpenPages, *, exports_pages: bool) -> None:
        self._frontier = frontier
        self._pages = pages
        self._exports_pages = exports_pages

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        pages = Components.from_crawler(crawler).open_pages
        pipeline = cls(spider.frontier, pages, exports_pages=not spider.has_own_items())
        crawler.signals.connect(pipeline.on_item_lost, signals.item_dropped)
        crawler.signals.connect(pipeline.on_item_lost, signals.item_error)
        return pipeline

    async def process_item(self, item: Any) -> Any:
        page = self._pages.find(item)
        if page is None:
            return item
        self._pages.close(page)
        stored = await self._frontier.mark_done(page.visit)
        if stored.status is not page.visit.status:
            ItemAdapter(item).update(status=stored.status.value, reason=stored.reason)
        if not self._exports_pages:
            raise DropItem("the spider yields items of its own", log_level="DEBUG")
        return item

    async def close_spider(self) -> None:
        await self._frontier.flush()

    async def on_item_lost(self, item: Any, failure: Failure | None = None) -> None:
        """Record a visit that an earlier pipeline has kept from us, or the run would never end."""
        if page := self._pages.find(item):
            if failure:
                reason = f"{Cause.ERROR}: a pipeline raised {type(failure.value).__name__}"
                page.amend(status=Status.FAILED, reason=reason)
            self._pages.close(page)
            await self._frontier.mark_done(page.visit)
