"""The `site` spider: it requests what the frontier schedules, and makes an item of each result."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import partial
from inspect import isasyncgen, isawaitable
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from crawlpolicy.crawl.crawl import StoredRobots
from crawlpolicy.crawl.frontier.frontier import Frontier
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.downloader._scrapy_private import Signals
from crawlpolicy.downloader.components import Components, variables_of
from crawlpolicy.downloader.context import RequestContext, context_of
from crawlpolicy.downloader.errors import CrawlStoppingIgnored
from crawlpolicy.downloader.logs import announce
from crawlpolicy.downloader.responses import read_visit, visit_of_error
from crawlpolicy.downloader.settings import apply_settings
from crawlpolicy.errors import Exit
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.items import PageItem
from crawlpolicy.runs.options import read_options
from crawlpolicy.store.database import Store
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.worker.worker import Worker


class SiteSpider(Spider):
    """`scrapy crawl site -a policy=POLICY [-a NAME=VALUE ...]`"""

    name = "site"
    components: Components
    worker: Worker
    frontier: Frontier
    exit_code = Exit.ERROR

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        options = read_options(kwargs, variables_of(crawler.settings))
        apply_settings(crawler.settings, options.policy, subclassed=cls.has_own_items())
        crawler.signals = Signals(crawler)
        # Scrapy makes an attribute of each argument, and a variable may have any name.
        harmless = {name: value for name, value in kwargs.items() if not hasattr(cls, name)}
        spider = super().from_crawler(crawler, *args, **harmless)
        thread = StoreThread(Store(options.operator.db))
        components = Components(crawler, options.policy, options.operator, StoredRobots(thread))
        worker = Worker(options, thread, components, partial(announce, crawler.settings))
        spider.components, spider.worker, spider.frontier = components, worker, worker.frontier
        return spider

    @classmethod
    def has_own_items(cls) -> bool:
        return cls.parse_page is not SiteSpider.parse_page

    async def start(self) -> AsyncIterator[Request]:
        self.worker.start()
        async for scheduled in self.frontier.next_requests():
            context = RequestContext(RequestKind.PAGE, scheduled.task, scheduled.permit)
            yield context.request(
                scheduled.task.url,
                headers={k: v.encode("latin-1") for k, v in scheduled.task.conditions.items()},
                callback=self._on_response,
                errback=self._on_error,
            )
        if outcome := self.worker.ended_as:
            # Scrapy's finish reason is all that its hosts show of how a job went.
            raise CloseSpider(str(outcome))

    def parse_page(self, response: Response) -> Any:
        """Override this to yield items of your own from each fetched page. It may be async."""

    async def _on_response(self, response: Response) -> AsyncIterator[Any]:
        context, task = _context_and_task(response.request)
        try:
            visit = await read_visit(task, response, self.components)
        except Exception as error:
            self.logger.exception("%s could not be read", response.url)
            visit = visit_of_error(task, error)
        for item in self._items(context, visit):
            yield item
        if (
            visit.links is not None
            and response.status != 304
            and (output := self.parse_page(response)) is not None
        ):
            output = await output if isawaitable(output) else output
            async for each in as_async_generator(
                output if isasyncgen(output) else arg_to_iter(output)
            ):
                yield each

    def _on_error(self, failure: Failure) -> Iterator[PageItem]:
        if failure.value and not isinstance(failure.value, CrawlStoppingIgnored):
            context, task = _context_and_task(getattr(failure, "request", None))
            yield from self._items(context, visit_of_error(task, failure.value))

    def _items(self, context: RequestContext, visit: Visit) -> Iterator[PageItem]:
        if context.is_host_failure:
            visit = replace(visit, is_host_failure=True)
        if result := self.frontier.reschedule(visit):
            item = PageItem.from_visit(result)
            self.components.open_pages.open(item, result)
            yield item

    async def closed(self, reason: str) -> None:
        self.exit_code = await self.worker.finish(reason)
        if run := self.worker.report:
            figures = {"run": run.id, "status": str(run.status), "exit_code": int(self.exit_code)}
            figures |= {f"pages/{name}": count for name, count in run.pages.items()}
            figures |= {f"cache/{name}": count for name, count in run.cache.items() if count}
            for name, value in figures.items():
                self.crawler.stats.set_value(f"crawlpolicy/{name}", value)


def _context_and_task(request: Request | None) -> tuple[RequestContext, Task]:
    context = context_of(request) if request else None
    assert context is not None
    assert context.task is not None
    return context, context.task
