"""Waiting in turn for several slots at once."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf

from crawlpolicy.impact.rules import ImpactRules, Limit
from crawlpolicy.impact.slots import HostSlot, Slot
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.urls import host_of


@dataclass(slots=True, eq=False)
class Permit:
    """Leave to send one request."""

    url: str
    host: HostSlot
    slots: tuple[Slot, ...]
    is_held: bool = False
    granted_at: float = -inf
    rests_since: float | None = None
    sent_at: float | None = None


_Waiter = tuple[Permit, asyncio.Future[None]]


class PermitQueue:
    """A waiter stands at one slot that is shut, so it holds up nobody at its other slots."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.on_unowned_slot: Callable[[], None] = lambda: None
        """Called when someone begins to wait at a slot that is not ours."""
        self._lines: dict[Slot, deque[_Waiter]] = {}
        self._alarms: dict[Slot, asyncio.TimerHandle] = {}

    def is_awaited(self, slot: Slot) -> bool:
        return any(not turn.done() for _, turn in self._lines.get(slot, ()))

    def awaited(self) -> Iterable[Slot]:
        return self._lines.keys()

    def needed(self) -> set[Slot]:
        """Return the slots that someone waits at or has passed. Leases go in that order too."""
        return {
            passed
            for slot, line in self._lines.items()
            for permit, _ in line
            for passed in permit.slots[: permit.slots.index(slot) + 1]
        }

    async def wait(self, permit: Permit) -> None:
        slot = next((slot for slot in permit.slots if slot in self._lines), None)
        if slot := slot or self._enter(permit):
            turn = asyncio.get_running_loop().create_future()
            self._queue(slot, (permit, turn))
            await turn

    def leave(self, permit: Permit, ended_at: float | None) -> None:
        permit.is_held = False
        for slot in permit.slots:
            slot.leave(ended_at)
        # The narrowest first: whoever waits there then gets a turn at the wider ones.
        for slot in reversed(permit.slots):
            self.admit(slot)

    def admit(self, slot: Slot) -> None:
        """Let through those whose turn has come. Call it whenever a slot may have opened."""
        line = self._lines.get(slot)
        if line is None:
            return
        while line and (line[0][1].done() or slot.opens_at() <= self._clock()):
            permit, turn = waiter = line.popleft()
            if turn.done():
                continue
            if shut := self._enter(permit):
                self._queue(shut, waiter)
            else:
                turn.set_result(None)
        if not line:
            del self._lines[slot]
        self._set_alarm(slot)

    def turn_away(self, error_for: Callable[[Permit], Exception | None]) -> None:
        for slot, line in list(self._lines.items()):
            for permit, turn in line:
                if not turn.done() and (error := error_for(permit)):
                    turn.set_exception(error)
            self.admit(slot)

    def _enter(self, permit: Permit) -> Slot | None:
        """Take a place at every slot, or return one that is shut."""
        now = self._clock()
        for slot in permit.slots:
            if slot.opens_at() > now:
                return slot
        permit.is_held, permit.granted_at, permit.rests_since = True, now, permit.host.rests_since()
        for slot in permit.slots:
            slot.enter()
        return None

    def _queue(self, slot: Slot, waiter: _Waiter) -> None:
        self._lines.setdefault(slot, deque()).append(waiter)
        if not slot.is_ours:
            self.on_unowned_slot()
        if slot not in self._alarms:
            self._set_alarm(slot)

    def _set_alarm(self, slot: Slot) -> None:
        if alarm := self._alarms.pop(slot, None):
            alarm.cancel()
        if slot in self._lines and (wait := slot.opens_at() - self._clock()) < inf:
            self._alarms[slot] = asyncio.get_running_loop().call_later(wait, self.admit, slot)


class Slots:
    def __init__(self, rules: ImpactRules, breaker: BreakerRules) -> None:
        self.hosts: dict[str, HostSlot] = {}
        self.are_leased = False
        """Whether a new slot stays shut until a lease makes it ours."""
        self.headroom = 1.0
        self._rules = rules
        self._breaker = breaker
        self._others: dict[str, Slot] = {}

    def host(self, name: str) -> HostSlot:
        if name not in self.hosts:
            host = self.hosts[name] = HostSlot(name, self._rules.for_host(name), self._breaker)
            host.headroom, host.is_ours = self.headroom, not self.are_leased
        return self.hosts[name]

    def permit_for(self, url: str) -> Permit:
        """Return a permit that is not held yet. Its slots go from the widest to the narrowest."""
        host = self.host(host_of(url))
        slots: tuple[Slot, ...] = (host,)
        if host.limit.shared:
            slots = (self._slot(self._rules.written_for(host.name), host), host)
        if block := self._rules.for_block(url):
            slots += (self._slot(block, host),)
        return Permit(url, host, slots)

    def _slot(self, limit: Limit, host: HostSlot) -> Slot:
        name = limit.shared_name or f"{host.name} {limit.site}"
        if name not in self._others:
            self._others[name] = Slot(name, limit)
            self._others[name].is_ours = not self.are_leased
        return self._others[name]
