"""What the crawl map needs to know of each item's way through the pipelines."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.exceptions import DropItem
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import task_of
from crawlpolicy.downloader.open_pages import OpenPages

from .base import PagePipeline


class CrawlMapPipeline(PagePipeline):
    """Follows our other pipelines. It keeps page items from a subclass's feed, and notes errors."""

    def __init__(self, components: Components, pages: OpenPages) -> None:
        super().__init__(components, pages)
        crawler = components.crawler
        spider: Any = crawler.spider
        self._exports_pages = not spider.has_own_items()
        crawler.signals.connect(self.on_item_error, signals.item_error)
        crawler.signals.connect(self.on_spider_error, signals.spider_error)

    def process_item(self, item: Any) -> Any:
        if page := self.pages.find(item):
            page.has_passed = True
            if not self._exports_pages:
                self.pages.forget_item(page)
                raise DropItem("the spider yields items of its own", log_level="DEBUG")
        return item

    async def close_spider(self) -> None:
        await self.pages.flush()

    def on_item_error(self, item: Any, response: Response | Failure, failure: Failure) -> None:
        if (page := self.pages.find(item)) and not page.has_passed and failure.value:
            page.fail(failure.value)
        self._note_error(response, "a pipeline", failure)

    def on_spider_error(self, response: Response | Failure, failure: Failure) -> None:
        self._note_error(response, "the spider", failure)

    def _note_error(self, response: Response | Failure, where: str, failure: Failure) -> None:
        if task := task_of(getattr(response, "request", None)):
            self.pages.note_error(task, f"{where} raised {type(failure.value).__name__}")


class FinalItemPipeline(PagePipeline):
    """The very last pipeline. It takes the item as the others have left it, for its labels.

    A redirect is committed here, since only the map can tell the feed that it closes a loop.
    """

    async def process_item(self, item: Any) -> Any:
        if (page := self.pages.find(item)) and page.visit.redirect and not page.steps:
            stored = await self.pages.commit_now(page)
            if stored.status is not page.visit.status:
                ItemAdapter(item).update(status=stored.status.value, reason=stored.reason)
        return item
