"""The real frontier, throttle and store on a fake clock, with a function as the network."""

import asyncio

from crawlpolicy.content.html.links import Links
from crawlpolicy.crawl.cluster.liveness import Liveness
from crawlpolicy.crawl.frontier.frontier import Frontier
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.fetch.client import FetchResult, is_transient, status_reason
from crawlpolicy.fetch.services import Services
from crawlpolicy.impact.outcomes import outcome_of
from crawlpolicy.policy.operator import Operator
from crawlpolicy.store.states import Status
from tests.support.paper import begin_on_paper


class InlineThread:
    """Stands for the store's thread. A real one would let the fake clock run on meanwhile."""

    async def run(self, work):
        await asyncio.sleep(0)
        return work()

    async def catch_up(self):
        pass


class NoRobots:
    async def get(self, url, kind):
        return FetchResult(url, 404, b"")


class Simulation:
    """`respond(url)` is a coroutine that returns a status, or a status and the page's links."""

    def __init__(self, store, urls, respond, **sections):
        self.clock = asyncio.get_running_loop().time
        self.transaction, _ = begin_on_paper(store, urls, **sections)
        policy = self.transaction.config.policy
        self.services = Services(policy, Operator(), NoRobots(), clock=self.clock)
        self.frontier = Frontier(InlineThread(), self.services)
        self.requests = []
        """The time and the URL of each."""
        self.results = {}
        self._liveness = Liveness(store, self.clock)
        self._respond = respond

    async def run(self):
        self.frontier.begin(self.transaction)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._crawl())
            async for scheduled in self.frontier.next_requests():
                group.create_task(self._visit(scheduled.task, scheduled.permit))
        return self

    async def finish(self, visit):
        self.results[visit.task.url] = await self._mark_done(visit)

    async def _mark_done(self, visit):
        if visit.redirect:
            return await self.frontier.mark_done_and_wait(visit)
        self.frontier.mark_done(visit)
        return visit

    async def _crawl(self):
        await self.frontier.crawl(lambda: asyncio.sleep(0), self._liveness)
        self.frontier.close()

    async def _visit(self, task, permit):
        throttle = self.services.throttle
        permit = await throttle.start_request(task.url, permit)
        self.requests.append((started := self.clock(), task.url))
        response = await self._respond(task.url)
        code, links = response if isinstance(response, tuple) else (response, ())
        is_hosts = throttle.report(permit, outcome_of(code, self.clock() - started, 0, None))
        throttle.release(permit)
        if code == 200:
            visit = Visit(task, Status.FETCHED, links=Links(tuple(links)), fetched_at=1.0)
        elif code == 302:
            visit = Visit(task, Status.REDIRECTED, redirect=links[0], fetched_at=1.0)
        else:
            visit = Visit(task, Status.FAILED, status_reason(code), is_transient(code), is_hosts)
        if result := self.frontier.reschedule(visit):
            await self.finish(result)
