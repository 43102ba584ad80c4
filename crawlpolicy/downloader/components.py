"""What one crawler's downloader middlewares share."""

import asyncio
import os
from collections import ChainMap
from collections.abc import Mapping
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlpolicy.downloader.client import EngineClient
from crawlpolicy.downloader.logs import keep_out_of_logs
from crawlpolicy.downloader.resolver import Resolver
from crawlpolicy.fetch.identity import Identity
from crawlpolicy.fetch.robots import Robots
from crawlpolicy.fetch.services import Network
from crawlpolicy.impact.load import LoadWatch
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.scope import Scope

abort_downloads = object()
"""The crawl is stopping, and will wait no longer for the requests in flight."""

GRACE_SECONDS = 5.0

_ATTRIBUTE = "crawlpolicy_components"
_WATCH_SECONDS = 0.05


class Components:
    def __init__(self, crawler: Crawler, policy: Policy, operator: Operator) -> None:
        self.policy = policy
        self.crawler = crawler
        self.resolver = Resolver()
        rules = ImpactRules(policy.impact, operator)
        self.throttle = Throttle(rules, policy.breaker, policy.fetch.concurrency)
        client = EngineClient(crawler, policy)
        robots = Robots(policy, client, self.throttle)
        identity = Identity(policy, client)
        self.network = Network(client, self.throttle, robots, Scope(policy), identity)
        keep_out_of_logs(identity.secrets)
        self._load = LoadWatch(policy, operator, self.throttle)
        self._chores: list[asyncio.Task[None]] = []
        setattr(crawler, _ATTRIBUTE, self)
        crawler.signals.connect(self._begin, signals.spider_opened)
        crawler.signals.connect(self._end, signals.spider_closed)
        crawler.signals.connect(self._wait_for_close, signals.engine_stopped)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        components: Self = getattr(crawler, _ATTRIBUTE)
        return components

    @staticmethod
    def is_installed(crawler: Crawler) -> bool:
        return hasattr(crawler, _ATTRIBUTE)

    def _begin(self) -> None:
        self._chores = [asyncio.ensure_future(c) for c in (self._load.watch(), self._wind_down())]

    def _end(self) -> None:
        self.throttle.close()
        for chore in self._chores:
            chore.cancel()

    async def _wait_for_close(self) -> None:
        # Told to stop while it is closing, Scrapy would exit before the run and feeds are closed.
        while self.crawler.engine.spider is not None:  # noqa: ASYNC110
            await asyncio.sleep(_WATCH_SECONDS)

    async def _wind_down(self) -> None:
        # Scrapy has no signal for "stopping", and would wait for all that waits at a slot.
        while self.crawler.crawling and not self.throttle.is_closed:  # noqa: ASYNC110
            await asyncio.sleep(_WATCH_SECONDS)
        self.throttle.close()
        await asyncio.sleep(GRACE_SECONDS)
        self.crawler.signals.send_catch_log(abort_downloads)


def variables_of(settings: BaseSettings) -> Mapping[str, Any]:
    """Return the Scrapy settings, backed by the environment."""
    plain = {str(k): v for k, v in settings.items() if isinstance(v, str | int | float)}
    return ChainMap(plain, os.environ)


class Middleware:
    def __init__(self, components: Components) -> None:
        self.components = components

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Components.of(crawler))
