"""Asking some origins for their robots.txt outside a run, by the same path as a crawl takes."""

from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess, Crawler

from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.settings import CrawlAddon
from crawlpolicy.fetch.robots import RobotsEntry
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.policy.operator import read_operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.sections.breaker import BreakerRules

GIVE_UP_SECONDS = 5.0


def ask_robots(policy: Policy, origins: Iterable[str]) -> dict[str, RobotsEntry]:
    """Run Twisted's reactor, which a process can do only once."""
    operator = read_operator()
    # The load limit is for a crawl: a question should not wait for it.
    operator = operator.model_copy(update={"max_load": None})
    policy = policy.model_copy(update={"breaker": BreakerRules(give_up_after=GIVE_UP_SECONDS)})
    entries: dict[str, RobotsEntry] = {}

    class RobotsCheckSpider(Spider):
        """Requests each origin's robots.txt, and nothing else."""

        name = "robots_check"

        @classmethod
        def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
            CrawlAddon.install(crawler.settings)
            Components(crawler, policy, operator, robots_waits=())
            return super().from_crawler(crawler, *args, **kwargs)

        async def start(self) -> AsyncIterator[None]:
            robots = Components.from_crawler(self.crawler).robots
            with suppress(CrawlStopping):
                for origin in origins:
                    entries[origin] = await robots.fresh_entry(origin)
                    yield None

    process = AsyncCrawlerProcess({"LOG_LEVEL": "ERROR", "LOG_VERSIONS": []})
    crawler = process.create_crawler(RobotsCheckSpider)
    process.crawl(crawler)
    process.start()
    if Components.is_installed(crawler) and (
        failure := Components.from_crawler(crawler).throttle.failure
    ):
        raise failure
    return entries
