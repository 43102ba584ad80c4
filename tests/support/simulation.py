"""The real frontier, throttle and store on a fake clock, with a function as the network."""

import asyncio

from crawlpolicy.content.html.links import Links
from crawlpolicy.crawl.cluster.liveness import Liveness
from crawlpolicy.crawl.frontier.frontier import Frontier
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.fetch.client import FetchResult, RequestKind, is_transient, status_reason
from crawlpolicy.fetch.services import Services
from crawlpolicy.impact.outcomes import Outcome, outcome_of
from crawlpolicy.impact.throttle import HostGaveUp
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


class Simulation:
    """`respond(url)` is a coroutine that returns a status, or a status and the page's links.

    Status 0 is a timeout.
    """

    def __init__(self, store, urls, respond, **sections):
        self.clock = asyncio.get_running_loop().time
        self.transaction, _ = begin_on_paper(store, urls, **sections)
        policy = self.transaction.config.policy
        self.services = Services(policy, Operator(), self, clock=self.clock)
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

    async def get(self, url, kind):
        """The client for auxiliary requests. There is no robots.txt."""
        if kind is RequestKind.ROBOTS:
            return FetchResult(url, 404, b"")
        code, _, _ = await self._send(url, None)
        return FetchResult(url, code, b"")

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

    async def _send(self, url, permit):
        throttle, is_page = self.services.throttle, permit is not None
        permit = await throttle.start_request(url, permit)
        self.requests.append((started := self.clock(), url))
        response = await self._respond(url)
        code, links = response if isinstance(response, tuple) else (response, ())
        latency = self.clock() - started
        outcome = outcome_of(code, latency, 0, None) if code else Outcome(latency, "timeout")
        is_hosts = throttle.report(permit, outcome)
        throttle.release(permit)
        if is_hosts is None and is_page:
            is_hosts = await throttle.checks.is_host_failure(permit.host)
        return code, links, is_hosts

    async def _visit(self, task, permit):
        try:
            code, links, is_hosts = await self._send(task.url, permit)
        except HostGaveUp as error:
            await self.finish(Visit(task, Status.FAILED, str(error)))
            return
        if code == 200:
            visit = Visit(task, Status.FETCHED, links=Links(tuple(links)), fetched_at=1.0)
        elif code == 302:
            visit = Visit(task, Status.REDIRECTED, redirect=links[0], fetched_at=1.0)
        else:
            transient = is_transient(code) or not code
            visit = Visit(task, Status.FAILED, status_reason(code), transient, is_hosts, code)
        if result := self.frontier.reschedule(visit):
            await self.finish(result)
