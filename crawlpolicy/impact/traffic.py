"""All gates of one process, and the requests that wait at them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf

from crawlpolicy.impact.gate import Gate
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.policy.urls import host_of


class Closed(Exception):
    """The crawl is stopping: no more requests start."""


@dataclass(slots=True, eq=False)
class Permit:
    """Leave to send one request."""

    url: str
    host: "Host"
    held: bool = False
    sent_at: float | None = None


@dataclass(slots=True, eq=False)
class Host:
    name: str
    gate: Gate
    waiting: deque[tuple[Permit, asyncio.Future[None]]] = field(default_factory=deque)
    timer: asyncio.TimerHandle | None = None


class Traffic:
    def __init__(
        self,
        rules: ImpactRules,
        capacity: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.rules = rules
        self.clock = clock
        self.last_used = -inf
        """When another process may last have asked any host: each first rests from then."""
        self._capacity = asyncio.Semaphore(capacity)
        self._hosts: dict[str, Host] = {}
        self._closed = asyncio.Event()

    @property
    def has_room(self) -> bool:
        return not self._capacity.locked()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def host(self, name: str) -> Host:
        if name not in self._hosts:
            self._hosts[name] = Host(name, Gate(self.rules.for_host(name), self.last_used))
        return self._hosts[name]

    def obey_crawl_delay(self, origin: str, seconds: float) -> None:
        host = self.host(host_of(origin))
        host.gate.obey_crawl_delay(origin, seconds)
        self._admit(host)

    async def acquire(self, url: str) -> Permit:
        """Wait, in turn, until the URL may be requested."""
        permit = Permit(url, self.host(host_of(url)))
        turn = asyncio.get_running_loop().create_future()
        permit.host.waiting.append((permit, turn))
        self._admit(permit.host)
        try:
            await turn
            # Last, so that those who wait for a slow host take no room from the others.
            await self._capacity.acquire()
        except asyncio.CancelledError:
            self._leave(permit)
            raise
        return permit

    async def depart(self, url: str, reserved: Permit | None) -> Permit:
        """Take leave to send now: with the permit reserved for the URL, else after a wait."""
        permit = reserved if reserved and reserved.held else await self.acquire(url)
        if self.is_closed:
            self.release(permit)
            raise Closed
        permit.sent_at = self.clock()
        return permit

    def release(self, permit: Permit) -> None:
        if permit.held:
            self._capacity.release()
            self._leave(permit)

    async def watch(self) -> None:
        """Raise Closed as soon as the traffic is."""
        await self._closed.wait()
        raise Closed

    async def sleep(self, seconds: float) -> None:
        """Sleep, but not past the closing."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.watch(), seconds)

    def close(self) -> None:
        self._closed.set()
        for host in self._hosts.values():
            self._admit(host)

    def _leave(self, permit: Permit) -> None:
        if permit.held:
            permit.held = False
            permit.host.gate.leave(None if permit.sent_at is None else self.clock())
            self._admit(permit.host)

    def _admit(self, host: Host) -> None:
        """Let in those whose turn has come, and set the alarm for the next."""
        if host.timer:
            host.timer.cancel()
            host.timer = None
        while host.waiting:
            permit, turn = host.waiting[0]
            if turn.done():
                pass
            elif self.is_closed:
                turn.set_exception(Closed())
            elif (wait := host.gate.opens_at() - self.clock()) > 0:
                if wait < inf:
                    host.timer = asyncio.get_running_loop().call_later(wait, self._admit, host)
                return
            else:
                host.gate.enter()
                permit.held = True
                turn.set_result(None)
            host.waiting.popleft()
