"""What a crawl uses to reach the outside world. The downloader middlewares use the same objects."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from crawlpolicy.fetch.client import Client, FetchError, RequestKind
from crawlpolicy.fetch.guest_mode import GuestMode
from crawlpolicy.fetch.identity import Identity
from crawlpolicy.fetch.open_files import fit_connections
from crawlpolicy.fetch.robots import WAITS_BETWEEN_TRIES, Robots, RobotsCopies
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.throttle import CrawlStopping, Throttle
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.scope import Scope


class Services:
    """The part of `Components` that knows nothing of Scrapy, which is all that the crawl sees."""

    def __init__(
        self,
        policy: Policy,
        operator: Operator,
        client: Client,
        robots_copies: RobotsCopies | None = None,
        robots_waits: Sequence[float] = WAITS_BETWEEN_TRIES,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.policy = policy
        self.operator = operator
        self.client = client
        rules = ImpactRules(policy.impact, operator)
        self.connections = fit_connections(policy.fetch.concurrency)
        self.throttle = Throttle(rules, policy.breaker, self.connections.in_flight, clock)
        self.throttle.checks.send = self._check_health
        self.identity = Identity(policy, client)
        self.robots = Robots(
            policy, client, self.throttle, self.identity, robots_copies, robots_waits
        )
        self.scope = Scope(policy)
        self.guest_mode = GuestMode(client, self.scope)

    async def _check_health(self, url: str) -> None:
        with suppress(FetchError, CrawlStopping):
            await self.client.get(url, RequestKind.HEALTH_CHECK)
