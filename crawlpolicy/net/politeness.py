"""What one crawler's downloader middlewares share."""

import asyncio
import os
from collections import ChainMap
from collections.abc import Mapping
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlpolicy.crawl.robots import Robots
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.traffic import Traffic
from crawlpolicy.net.client import EngineClient
from crawlpolicy.net.signals import abort_downloads
from crawlpolicy.policy.schema import Policy

GRACE_SECONDS = 5.0

_ATTRIBUTE = "crawlpolicy_politeness"
_WATCH_SECONDS = 0.05


class Politeness:
    def __init__(self, crawler: Crawler, policy: Policy) -> None:
        self.policy = policy
        self.client = EngineClient(crawler)
        self.traffic = Traffic(ImpactRules(policy.impact), policy.fetch.concurrency)
        self.robots = Robots(policy, self.client, self.traffic)
        self._crawler = crawler
        setattr(crawler, _ATTRIBUTE, self)
        crawler.signals.connect(self._close_with_the_crawler, signals.spider_opened)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        politeness: Self = getattr(crawler, _ATTRIBUTE)
        return politeness

    def _close_with_the_crawler(self) -> None:
        # Scrapy has no signal for "stopping", and would wait for all that waits at a gate.
        later = asyncio.get_event_loop().call_later
        if self._crawler.crawling and not self.traffic.is_closed:
            later(_WATCH_SECONDS, self._close_with_the_crawler)
        else:
            self.traffic.close()
            later(GRACE_SECONDS, self._crawler.signals.send_catch_log, abort_downloads)


def variables_of(settings: BaseSettings) -> Mapping[str, Any]:
    """Return the Scrapy settings, backed by the environment."""
    plain = {str(k): v for k, v in settings.items() if isinstance(v, str | int | float)}
    return ChainMap(plain, os.environ)
