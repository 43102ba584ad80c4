"""crawlpolicy's politeness for the spiders of any Scrapy project.

ADDONS = {"crawlpolicy.addon.Addon": 100}
CRAWLPOLICY_POLICY = "politeness.yaml"
"""

import asyncio
import logging
from contextlib import suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlpolicy.downloader.components import Components, variables_of
from crawlpolicy.downloader.settings import apply_addon_settings
from crawlpolicy.errors import ExpectedError, UsageError
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.runs.options import enabled_operator

logger = logging.getLogger(__name__)


class Addon:
    """The Scrapy add-on. It loads the policy and adds our middlewares to the project."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._watch: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        if Components.is_installed(self._crawler):
            return  # The `site` spider has a policy of its own.
        # An add-on can only stop a crawl by raising. Scrapy leaves it to asyncio to log that.
        logging.getLogger("asyncio").addFilter(_drop_needless_traceback)
        variables = variables_of(settings)
        source = settings.get("CRAWLPOLICY_POLICY") or variables.get("CRAWLPOLICY_POLICY")
        if not source:
            raise UsageError(
                'crawlpolicy needs a policy: set CRAWLPOLICY_POLICY = "politeness.yaml"'
            )
        given = vars(self._crawler.spider) if self._crawler.spider else {}
        arguments = {name: value for name, value in given.items() if isinstance(value, str)}
        policy = load_policy(str(source), arguments, variables, need_seeds=False)
        Components(self._crawler, policy, enabled_operator(variables))
        apply_addon_settings(settings)
        self._crawler.signals.connect(self._begin, signals.spider_opened)

    def _begin(self) -> None:
        self._watch = asyncio.ensure_future(self._stop_on_trip())

    async def _stop_on_trip(self) -> None:
        throttle = Components.from_crawler(self._crawler).throttle
        with suppress(CrawlStopping):
            await throttle.watch()
        if throttle.stopped_by:
            logger.warning("stopping, as on_trip says: %s", throttle.stopped_by)
            await self._crawler.engine.close_spider_async(reason="crawlpolicy_breaker")


def _drop_needless_traceback(record: logging.LogRecord) -> bool:
    """An error of ours, such as a policy's, says all in its message."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, ExpectedError):
        record.msg, record.args = str(error), ()
        record.exc_info = record.exc_text = None
    return True
