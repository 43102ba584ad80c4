"""Models of servers for a fake clock, and a crawl that has only a throttle and retries."""

import asyncio
import random
from dataclasses import dataclass

from crawlpolicy.impact.outcomes import outcome_of
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.policy.sections.impact import ImpactRule


def now():
    return asyncio.get_running_loop().time()


@dataclass
class Limiter:
    """nginx's `limit_req` with `nodelay`."""

    rate: float
    burst: int = 0
    refusal: int = 429
    latency: float = 0.003
    _excess: float = 0.0
    _last: float = 0.0

    async def __call__(self, url):
        excess = max(self._excess - (now() - self._last) * self.rate + 1, 0)
        if excess > self.burst:
            await asyncio.sleep(0.001)
            return self.refusal
        self._excess, self._last = excess, now()
        await asyncio.sleep(self.latency)
        return 200


class Origin:
    """So many workers, each of which takes `seconds()` for a page."""

    def __init__(self, workers, seconds):
        self._workers, self._seconds = asyncio.Semaphore(workers), seconds

    async def __call__(self, url):
        async with self._workers:
            await asyncio.sleep(self._seconds())
        return 200


async def crawl_for(seconds, respond, concurrency, describe=None, **breaker):
    """Request new pages of one host. Return (start, end, status) of each, and the host's slot."""
    rules = ImpactRules([ImpactRule(site="*", concurrency=concurrency)], Operator())
    throttle = Throttle(rules, BreakerRules(**breaker), 64, now)
    hits, began, chance = [], now(), random.Random(1)

    async def send(url):
        permit = await throttle.start_request(url, None)
        await asyncio.sleep(chance.uniform(0, 0.001))
        started, status = now(), await respond(url)
        hits.append((started - began, now() - began, status))
        outcome = outcome_of(status, now() - started, 0, None)
        if describe:
            describe(outcome)
        throttle.report(permit, outcome)
        throttle.release(permit)

    async def keep_sending():
        while now() < began + seconds:
            await send(f"http://a.test/{chance.random()}")

    throttle.checks.send = send
    await asyncio.gather(*(keep_sending() for _ in range(concurrency)))
    return [hit for hit in hits if hit[0] < seconds], throttle.slots.host("a.test")
