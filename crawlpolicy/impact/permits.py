"""Permits, and the queue in which a request waits until all of its slots are open."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf

from crawlpolicy.impact.capacity import Contact
from crawlpolicy.impact.rules import ImpactRules, Limit
from crawlpolicy.impact.slots import HostSlot, Slot
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.urls import host_of


@dataclass(slots=True, eq=False)
class Permit:
    """Permission to send one request to a host."""

    url: str
    host: HostSlot
    slots: tuple[Slot, ...]
    is_held: bool = False
    granted_at: float = -inf
    delay_started_at: float | None = None
    sent_at: float | None = None
    contact: Contact = Contact.ANSWERED
    """As what it has its place in the capacity."""
    is_urgent: bool = False
    """Whether it waits ahead of the requests that are not."""

    @property
    def is_check(self) -> bool:
        return self.url == self.host.breaker.check_url

    def grant(self, now: float) -> None:
        """Count the request against each of its slots."""
        self.is_held, self.granted_at = True, now
        self.delay_started_at = self.host.delay_started_at()
        for slot in self.slots:
            slot.enter(now)

    def mark_sent(self, now: float) -> None:
        self.sent_at = now
        delay = None if self.delay_started_at is None else now - self.delay_started_at
        self.host.record_start(delay, now)

    def release(self, ended_at: float | None) -> None:
        self.is_held = False
        for slot in self.slots:
            slot.leave(ended_at)


_Waiter = tuple[Permit, asyncio.Future[None]]


class PermitQueue:
    """The requests that wait for a permit, in order of arrival for each slot.

    A request waits on only one of its slots at a time, so it blocks nobody on the others.
    """

    def __init__(self, clock: Callable[[], float], on_unowned_slot: Callable[[], None]) -> None:
        self._clock = clock
        self._on_unowned_slot = on_unowned_slot
        """It is called when a request starts to wait on a slot that has no lease."""
        self._waiters: dict[Slot, deque[_Waiter]] = {}
        self._timers: dict[Slot, asyncio.TimerHandle] = {}

    def is_awaited(self, slot: Slot) -> bool:
        return any(not future.done() for _, future in self._waiters.get(slot, ()))

    def awaited(self) -> Iterable[Slot]:
        return self._waiters.keys()

    def needed(self) -> set[Slot]:
        """Return the slots that a request waits on or has passed. They are leased in order."""
        return {
            passed
            for slot, waiters in self._waiters.items()
            for permit, _ in waiters
            for passed in permit.slots[: permit.slots.index(slot) + 1]
        }

    async def wait(self, permit: Permit) -> None:
        behind = () if permit.is_check else permit.slots
        slot = next((slot for slot in behind if slot in self._waiters), None)
        if slot := slot or self._try_grant(permit):
            future = asyncio.get_running_loop().create_future()
            self._enqueue(slot, (permit, future))
            await future

    def release(self, permit: Permit, ended_at: float | None) -> None:
        permit.release(ended_at)
        # The narrowest slot wakes first, so that its waiters get a chance at the wider ones.
        for slot in reversed(permit.slots):
            self.wake(slot)

    def wake(self, slot: Slot) -> None:
        """Grant the permits that can be granted now. Call it whenever a slot may have opened."""
        waiters = self._waiters.get(slot)
        if waiters is None:
            return
        while waiters and (
            waiters[0][1].done() or slot.opens_at(waiters[0][0].url) <= self._clock()
        ):
            permit, future = waiter = waiters.popleft()
            if future.done():
                continue
            if blocking := self._try_grant(permit):
                self._enqueue(blocking, waiter)
            else:
                future.set_result(None)
        if not waiters:
            del self._waiters[slot]
        self._set_timer(slot)

    def reject(self, error_for: Callable[[Permit], Exception | None]) -> None:
        """Fail each waiting request for which `error_for` returns an error."""
        for slot, waiters in list(self._waiters.items()):
            for permit, future in waiters:
                if not future.done() and (error := error_for(permit)):
                    future.set_exception(error)
            self.wake(slot)

    def _try_grant(self, permit: Permit) -> Slot | None:
        """Grant the permit if all of its slots are open. Otherwise return one that is not."""
        now = self._clock()
        for slot in permit.slots:
            if slot.opens_at(permit.url) > now:
                return slot
        permit.grant(now)
        return None

    def _enqueue(self, slot: Slot, waiter: _Waiter) -> None:
        waiters, is_check = self._waiters.setdefault(slot, deque()), waiter[0].is_check
        place = 0 if is_check else len(waiters)
        if waiter[0].is_urgent:
            while place and not (waiters[place - 1][0].is_urgent or waiters[place - 1][0].is_check):
                place -= 1
        waiters.insert(place, waiter)
        if not slot.is_owned:
            self._on_unowned_slot()
        if not place or slot not in self._timers:
            self._set_timer(slot)

    def _set_timer(self, slot: Slot) -> None:
        if timer := self._timers.pop(slot, None):
            timer.cancel()
        waiters = self._waiters.get(slot)
        if waiters and (wait := slot.opens_at(waiters[0][0].url) - self._clock()) < inf:
            self._timers[slot] = asyncio.get_running_loop().call_later(wait, self.wake, slot)


class Slots:
    """All slots of one process. Each is created when a URL first needs it."""

    def __init__(self, rules: ImpactRules, breaker: BreakerRules) -> None:
        self.hosts: dict[str, HostSlot] = {}
        self.headroom = 1.0
        self._needs_leases = False
        self._rules = rules
        self._breaker = breaker
        self._others: dict[str, Slot] = {}

    def require_leases(self) -> None:
        """Make each new slot start unowned, so that it opens only with a lease."""
        self._needs_leases = True

    def set_headroom(self, headroom: float) -> None:
        """Allow every host, present or future, this fraction of its concurrency."""
        self.headroom = headroom
        for host in self.hosts.values():
            host.set_headroom(headroom)

    def host(self, name: str) -> HostSlot:
        if name not in self.hosts:
            self.hosts[name] = HostSlot(
                name,
                self._rules.for_host(name),
                self._breaker,
                is_owned=not self._needs_leases,
                headroom=self.headroom,
                path_rules=self._rules.path_rules_of(name),
            )
        return self.hosts[name]

    def permit_for(self, url: str) -> Permit:
        """Return a permit that is not held yet. Its slots go from the widest to the narrowest."""
        host = self.host(host_of(url))
        slots: tuple[Slot, ...] = (host,)
        if host.limit.shared:
            slots = (self._slot(self._rules.written_for(host.name), host), host)
        if path_limit := self._rules.for_path(url):
            slots += (self._slot(path_limit, host),)
        return Permit(url, host, slots)

    def _slot(self, limit: Limit, host: HostSlot) -> Slot:
        name = limit.shared_name or f"{host.name} {limit.site}"
        if name not in self._others:
            self._others[name] = Slot(name, limit, is_owned=not self._needs_leases)
        return self._others[name]
