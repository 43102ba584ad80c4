"""The Scrapy extensions that work beside the requests, from the spider's opening to its close."""

import asyncio
import logging
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from crawlpolicy.downloader.components import Components
from crawlpolicy.errors import CannotGoOn, Exit
from crawlpolicy.impact.load import LoadWatch
from crawlpolicy.impact.throttle import CrawlStopping

logger = logging.getLogger(__name__)

abort_downloads = object()
"""A signal: the crawl is stopping, and will wait no longer for the requests in flight."""

GRACE_SECONDS = 5.0
_POLL_SECONDS = 0.05


class BackgroundExtension(ABC):
    """An extension that runs one coroutine while the spider is open."""

    def __init__(self, components: Components) -> None:
        self.components = components
        self._task: asyncio.Task[None] | None = None
        components.crawler.signals.connect(self.spider_opened, signals.spider_opened)
        components.crawler.signals.connect(self.spider_closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Components.from_crawler(crawler))

    @abstractmethod
    async def run(self) -> None: ...

    def spider_opened(self) -> None:
        self._task = asyncio.ensure_future(self.run())

    def spider_closed(self) -> None:
        if self._task:
            self._task.cancel()


class LoadExtension(BackgroundExtension):
    """Holds requests back while the machine's load is over the limit."""

    async def run(self) -> None:
        components = self.components
        await LoadWatch(components.policy, components.operator, components.throttle).watch()


class StopExtension(BackgroundExtension):
    """Closes another project's spider when the breaker says to stop, or a login has failed."""

    async def run(self) -> None:
        crawler, throttle = self.components.crawler, self.components.throttle
        with suppress(CrawlStopping):
            await throttle.watch()
        if throttle.stopped_by:
            logger.warning("stopping, as on_trip says: %s", throttle.stopped_by)
            reason = "crawlpolicy_breaker"
        elif isinstance(throttle.failure, CannotGoOn):
            logger.error("%s", throttle.failure)
            vars(crawler.spider)["exit_code"] = Exit.ERROR  # Our `crawl` command returns it.
            reason = "crawlpolicy_error"
        else:
            return
        # Shielded, since the spider's close cancels this task.
        await asyncio.shield(crawler.engine.close_spider_async(reason=reason))


class ShutdownExtension(BackgroundExtension):
    """Closes the throttle when Scrapy is told to stop, so that no waiting request delays that."""

    def __init__(self, components: Components) -> None:
        super().__init__(components)
        components.crawler.signals.connect(self._wait_for_close, signals.engine_stopped)

    async def run(self) -> None:
        crawler, throttle = self.components.crawler, self.components.throttle
        # Scrapy has no signal for "stopping".
        while crawler.crawling and not throttle.is_closed:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        throttle.close()
        await asyncio.sleep(GRACE_SECONDS)
        crawler.signals.send_catch_log(abort_downloads)

    def spider_closed(self) -> None:
        self.components.throttle.close()
        super().spider_closed()

    async def _wait_for_close(self) -> None:
        # Told to stop while it is closing, Scrapy would exit before the run and feeds are closed.
        while self.components.crawler.engine.spider is not None:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
