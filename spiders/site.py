"""The `site` spider: it asks for what the frontier releases, and reads each answer into an item."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlpolicy.crawl.client import Purpose
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.exits import Exit
from crawlpolicy.items import PageItem
from crawlpolicy.net.failures import Stopped
from crawlpolicy.net.logs import announce
from crawlpolicy.net.politeness import Politeness, variables_of
from crawlpolicy.net.reading import visit_of_error, visit_of_response
from crawlpolicy.net.ticket import Ticket, ticket_of
from crawlpolicy.net.tuning import tune
from crawlpolicy.runs.orders import read_order
from crawlpolicy.runs.worker import Worker


class SiteSpider(Spider):
    """`scrapy crawl site -a policy=POLICY [-a NAME=VALUE ...]`"""

    name = "site"
    worker: Worker
    exit_code = Exit.ERROR
    has_own_items = False

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        order = read_order(kwargs, variables_of(crawler.settings))
        tune(crawler.settings, order.policy)
        # Scrapy makes an attribute of each argument, and a variable may have any name.
        harmless = {name: value for name, value in kwargs.items() if not hasattr(cls, name)}
        spider = super().from_crawler(crawler, *args, **harmless)
        net = Politeness(crawler, order.policy)
        say = partial(announce, crawler.settings)
        spider.worker = Worker(order, net.client, net.traffic, net.robots, say)
        return spider

    async def start(self) -> AsyncIterator[Request]:
        self.worker.start()
        async for release in self.worker.crawl.releases():
            ticket = Ticket(Purpose.PAGE, release.task, release.permit)
            yield ticket.request(release.task.url, callback=self._read, errback=self._miss)

    def _read(self, response: Response) -> Iterator[PageItem]:
        task = _task_of(response.request)
        try:
            visit = visit_of_response(task, response, self.worker.policy)
        except Exception as error:
            self.logger.exception("%s could not be read", response.url)
            visit = visit_of_error(task, error)
        yield from self._items(visit)

    def _miss(self, failure: Failure) -> Iterator[PageItem]:
        if failure.value and not isinstance(failure.value, Stopped):
            task = _task_of(getattr(failure, "request", None))
            yield from self._items(visit_of_error(task, failure.value))

    def _items(self, visit: Visit) -> Iterator[PageItem]:
        if not self.worker.crawl.retry(visit):
            yield PageItem(visit)

    async def closed(self, reason: str) -> None:
        self.exit_code = await self.worker.finish(reason)


def _task_of(request: Request | None) -> Task:
    ticket = ticket_of(request) if request else None
    assert ticket is not None
    assert ticket.task is not None
    return ticket.task
