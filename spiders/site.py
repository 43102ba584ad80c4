"""The `site` spider: it requests what the frontier schedules, and makes an item of each result."""

import logging
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace
from functools import cached_property, partial
from inspect import isasyncgen, isawaitable
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.crawl import StoredRobots
from crawlpolicy.crawl.frontier.frontier import Frontier
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.downloader._scrapy_private import Signals, has_receivers, scrape_task
from crawlpolicy.downloader.components import Components, variables_of
from crawlpolicy.downloader.context import (
    RequestContext,
    context_of,
    hand_over,
    take_permit,
    task_of,
)
from crawlpolicy.downloader.errors import CrawlStoppingIgnored
from crawlpolicy.downloader.logs import QUIET_SETTING, announce
from crawlpolicy.downloader.open_pages import OpenPages
from crawlpolicy.downloader.overrides import with_project_headers
from crawlpolicy.downloader.responses import (
    is_quick_to_read,
    quick_visit,
    read_visit,
    send_task,
    visit_of_error,
)
from crawlpolicy.downloader.settings import CrawlAddon, is_customised
from crawlpolicy.errors import Exit
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.items import PageItem
from crawlpolicy.runs.options import RunOptions, read_options
from crawlpolicy.store.database import Store
from crawlpolicy.store.states import Status
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.worker.worker import Worker

if TYPE_CHECKING:
    from crawlpolicy.worker.call_worker import CallWorker

logger = logging.getLogger(__name__)


class SiteSpider(Spider):
    """`scrapy crawl site -a policy=POLICY [-a NAME=VALUE ...]`"""

    name = "site"
    skip_unchanged = False
    """Whether a sync may ask conditionally, so that `parse_page` does not get unchanged pages."""
    components: Components
    _options: RunOptions
    _thread: StoreThread
    _has_started = False
    _are_items_wanted = True
    _call_worker: "CallWorker | None" = None
    exit_code = Exit.ERROR

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        options = read_options(kwargs, variables_of(crawler.settings))
        policy = with_project_headers(options.policy, crawler.settings)
        CrawlAddon.install(crawler.settings)
        crawler.signals = Signals(crawler)
        # Scrapy makes an attribute of each argument, and a variable may have any name.
        harmless = {name: value for name, value in kwargs.items() if not hasattr(cls, name)}
        spider = super().from_crawler(crawler, *args, **harmless)
        spider._options, spider._thread = options, StoreThread(Store(options.operator.db))
        robots = StoredRobots(spider._thread)
        spider.components = Components(crawler, policy, options.operator, robots)
        return spider

    @cached_property
    def worker(self) -> Worker:
        """It begins the run, so it is not built until Scrapy has accepted the settings."""
        options = self._options
        has_headers = self.components.policy is not options.policy
        if options.workers > 1 and (has_headers or is_customised(self.crawler)):
            logger.warning(
                "workers=%d is not applied, as the other processes would lack this project's "
                "spider and settings; start each of them yourself, with -a join=true",
                options.workers,
            )
            options = replace(options, workers=1)
        say, send = partial(announce, self.settings), partial(send_task, self.components)
        is_quiet = self.settings.getbool(QUIET_SETTING)
        alert = partial(announce, self.settings, level=logging.WARNING) if is_quiet else None
        return Worker(options, self._thread, self.components, say, send, alert)

    @cached_property
    def frontier(self) -> Frontier:
        return self.worker.frontier

    @cached_property
    def open_pages(self) -> OpenPages:
        if self._options.for_calls:
            raise NotConfigured  # No item is made, so the pipelines that ask for this stay off.
        return OpenPages(self.frontier)

    @classmethod
    def has_own_items(cls) -> bool:
        return cls.parse_page is not SiteSpider.parse_page

    async def start(self) -> AsyncIterator[Request]:
        self._has_started = True
        if self._options.for_calls:
            from crawlpolicy.worker.call_worker import CallWorker

            # No lazy property: Scrapy's feed exports read every attribute of a spider.
            send = partial(send_task, self.components)
            self._call_worker = CallWorker(self._thread, self.components, send)
            await self._call_worker.run()
            return
        self.worker.start()
        self._are_items_wanted = is_customised(self.crawler) or has_receivers(signals.item_scraped)
        is_conditional = self.skip_unchanged or not self.has_own_items()
        watch = _DropWatch(self.crawler) if self.settings["SPIDER_MIDDLEWARES"] else None
        async for scheduled in self.frontier.next_requests():
            task = scheduled.task
            conditions = task.conditions if is_conditional else {}
            yield RequestContext(RequestKind.PAGE, task, scheduled.permit).request(
                task.url,
                headers={name: value.encode("latin-1") for name, value in conditions.items()},
                callback=self._on_response,
                errback=self._on_error,
            )
            if watch and not watch.was_scheduled(task):
                self.components.throttle.release(scheduled.permit)
                reason = f"{Cause.MIDDLEWARE}: a spider middleware dropped the request"
                self.frontier.mark_done(Visit(task, Status.SKIPPED, reason))
        if outcome := self.worker.ended_as:
            # Scrapy's finish reason is all that its hosts show of how a job went.
            raise CloseSpider(str(outcome))

    def parse_page(self, response: Response) -> Any:
        """Override this to yield items of your own from each fetched page. It may be async."""

    def _on_response(self, response: Response) -> list[PageItem] | Awaitable[Any]:
        # No generator: the page must be read even if a middleware never asks for the output.
        context, task = self._receive(response.request)
        # A coroutine costs Scrapy another task.
        if self.has_own_items() or not is_quick_to_read(response, self.components.policy):
            return self._read(response, context, task)
        try:
            visit = quick_visit(task, response, self.components)
        except Exception as error:
            self.logger.exception("%s could not be read", response.url)
            visit = visit_of_error(task, error)
        return self._page_items(context, visit)

    def _on_error(self, failure: Failure) -> list[PageItem]:
        if not failure.value or isinstance(failure.value, CrawlStoppingIgnored):
            return []
        context, task = self._receive(getattr(failure, "request", None))
        return self._page_items(context, visit_of_error(task, failure.value))

    def _receive(self, request: Request | None) -> tuple[RequestContext, Task]:
        context = context_of(request) if request else None
        assert request is not None
        assert context is not None
        assert context.task is not None
        # It is still there if a middleware before ours has ended the request.
        if permit := take_permit(request):
            self.components.throttle.release(permit)
        self.open_pages.hold(context.task, scrape_task())
        return context, context.task

    async def _read(self, response: Response, context: RequestContext, task: Task) -> Any:
        try:
            visit = await read_visit(task, response, self.components)
        except Exception as error:
            self.logger.exception("%s could not be read", response.url)
            visit = visit_of_error(task, error)
        items = self._page_items(context, visit)
        if not self.has_own_items() or visit.links is None or response.status == 304:
            return items
        hand_over(response.request, task)
        return self._with_own_items(items, response, task)

    def _page_items(self, context: RequestContext, visit: Visit) -> list[PageItem]:
        if context.is_host_failure:
            visit = replace(visit, is_host_failure=True)
        result = self.frontier.reschedule(visit)
        if result is None:
            return []
        if not (self._are_items_wanted or result.page):
            self.frontier.mark_done(result)
            return []
        self.open_pages.open(item := PageItem.from_visit(result), result)
        # Our own steps are taken without the item too. But a page with a body needs the item, so
        # that Scrapy counts its memory, and waits for it before the pipelines close.
        return [item] if self._are_items_wanted or result.http_status != 304 else []

    async def _with_own_items(
        self, items: list[PageItem], response: Response, task: Task
    ) -> AsyncIterator[Any]:
        for item in items:
            yield item
        try:
            output = self.parse_page(response)
            output = await output if isawaitable(output) else output
            output = output if isasyncgen(output) else arg_to_iter(output)
            async for each in as_async_generator(output):
                yield each
        except CloseSpider:
            self.open_pages.leave_open(task)
            raise

    async def closed(self, reason: str) -> None:
        if self._options.for_calls:
            self.exit_code = await self._call_worker.finish() if self._call_worker else Exit.ERROR
            return
        # Scrapy says "shutdown" for a signal, but also for a pipeline that cannot open.
        reason = reason if self._has_started else "before the crawl began"
        self.exit_code = await self.worker.finish(reason)
        if reason == "start_error":  # A spider middleware has raised, and cut the crawl short.
            self.exit_code = Exit.ERROR
        if run := self.worker.report:
            figures = {"run": run.id, "status": str(run.status), "exit_code": int(self.exit_code)}
            figures |= {f"pages/{name}": count for name, count in run.pages.items()}
            figures |= {f"cache/{name}": count for name, count in run.cache.items() if count}
            for name, value in figures.items():
                self.crawler.stats.set_value(f"crawlpolicy/{name}", value)


class _DropWatch:
    """Tells whether a request of `start` has come through the spider middlewares."""

    def __init__(self, crawler: Crawler) -> None:
        self._scheduled: set[Task | None] = set()
        crawler.signals.connect(self._note, signals.request_scheduled)

    def was_scheduled(self, task: Task) -> bool:
        scheduled, self._scheduled = self._scheduled, set()
        return task in scheduled

    def _note(self, request: Request) -> None:
        self._scheduled.add(task_of(request))
