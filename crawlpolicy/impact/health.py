"""Health checks: one request for a page that has worked tells broken pages from a broken host."""

import asyncio
from collections.abc import Awaitable, Callable

from crawlpolicy.impact.slots import HostSlot


class HealthChecks:
    """Sends the checks that the breakers ask for. A breaker sees the response like any other."""

    def __init__(self, conclude: Callable[[HostSlot], bool]) -> None:
        self.send: Callable[[str], Awaitable[None]] | None = None
        self.spare_url: Callable[[str], str | None] = lambda _host: None
        """Gives a host's waiting URL that is far from the failing ones."""
        self._conclude = conclude
        self._running: dict[HostSlot, asyncio.Task[bool]] = {}

    def start(self, host: HostSlot) -> bool | None:
        """Return nothing if a check is under way. Else return whether the host is at fault."""
        if host not in self._running:
            url = self.send and (host.breaker.good_url or self.spare_url(host.name))
            if not url:
                return self._conclude(host)
            self._running[host] = asyncio.create_task(self._check(host, url))
        return None

    async def is_host_failure(self, host: HostSlot) -> bool:
        return await asyncio.shield(self._running[host])

    async def _check(self, host: HostSlot, url: str) -> bool:
        assert self.send is not None
        breaker = host.breaker
        try:
            breaker.check_url = url
            await self.send(url)
            # A cache has answered, which says nothing of the origin.
            if breaker.is_check_cached and (spare := self.spare_url(host.name)):
                breaker.check_url = spare
                await self.send(spare)
        finally:
            del self._running[host]
            is_host_failure = self._conclude(host)
        return is_host_failure
