"""Waiting in turn for several gates at once."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf

from crawlpolicy.impact.rules import ImpactRules, Limit
from crawlpolicy.impact.slots import Gate, Host
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.urls import host_of


@dataclass(slots=True, eq=False)
class Permit:
    """Leave to send one request."""

    url: str
    host: Host
    gates: tuple[Gate, ...]
    is_held: bool = False
    granted_at: float = -inf
    rests_since: float | None = None
    sent_at: float | None = None


_Waiter = tuple[Permit, asyncio.Future[None]]


class Turnstile:
    """A waiter stands at one gate that is shut, so it holds up nobody at its other gates."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.on_foreign_gate: Callable[[], None] = lambda: None
        """Called when someone begins to wait at a gate that is not ours."""
        self._lines: dict[Gate, deque[_Waiter]] = {}
        self._alarms: dict[Gate, asyncio.TimerHandle] = {}

    def is_awaited(self, gate: Gate) -> bool:
        return any(not turn.done() for _, turn in self._lines.get(gate, ()))

    def awaited(self) -> Iterable[Gate]:
        return self._lines.keys()

    def needed(self) -> set[Gate]:
        """Return the gates that someone waits at or has passed. Leases go in that order too."""
        return {
            passed
            for gate, line in self._lines.items()
            for permit, _ in line
            for passed in permit.gates[: permit.gates.index(gate) + 1]
        }

    async def wait(self, permit: Permit) -> None:
        gate = next((gate for gate in permit.gates if gate in self._lines), None)
        if gate := gate or self._enter(permit):
            turn = asyncio.get_running_loop().create_future()
            self._queue(gate, (permit, turn))
            await turn

    def leave(self, permit: Permit, ended_at: float | None) -> None:
        permit.is_held = False
        for gate in permit.gates:
            gate.leave(ended_at)
        # The narrowest first: whoever waits there then gets a turn at the wider ones.
        for gate in reversed(permit.gates):
            self.admit(gate)

    def admit(self, gate: Gate) -> None:
        """Let through those whose turn has come. Call it whenever a gate may have opened."""
        line = self._lines.get(gate)
        if line is None:
            return
        while line and (line[0][1].done() or gate.opens_at() <= self._clock()):
            permit, turn = waiter = line.popleft()
            if turn.done():
                continue
            if shut := self._enter(permit):
                self._queue(shut, waiter)
            else:
                turn.set_result(None)
        if not line:
            del self._lines[gate]
        self._set_alarm(gate)

    def turn_away(self, error_for: Callable[[Permit], Exception | None]) -> None:
        for gate, line in list(self._lines.items()):
            for permit, turn in line:
                if not turn.done() and (error := error_for(permit)):
                    turn.set_exception(error)
            self.admit(gate)

    def _enter(self, permit: Permit) -> Gate | None:
        """Take a place at every gate, or return one that is shut."""
        now = self._clock()
        for gate in permit.gates:
            if gate.opens_at() > now:
                return gate
        permit.is_held, permit.granted_at, permit.rests_since = True, now, permit.host.rests_since()
        for gate in permit.gates:
            gate.enter()
        return None

    def _queue(self, gate: Gate, waiter: _Waiter) -> None:
        self._lines.setdefault(gate, deque()).append(waiter)
        if not gate.is_ours:
            self.on_foreign_gate()
        if gate not in self._alarms:
            self._set_alarm(gate)

    def _set_alarm(self, gate: Gate) -> None:
        if alarm := self._alarms.pop(gate, None):
            alarm.cancel()
        if gate in self._lines and (wait := gate.opens_at() - self._clock()) < inf:
            self._alarms[gate] = asyncio.get_running_loop().call_later(wait, self.admit, gate)


class Gates:
    def __init__(self, rules: ImpactRules, breaker: BreakerRules) -> None:
        self.hosts: dict[str, Host] = {}
        self.are_leased = False
        """Whether a new gate stays shut until a lease makes it ours."""
        self.headroom = 1.0
        self._rules = rules
        self._breaker = breaker
        self._others: dict[str, Gate] = {}

    def host(self, name: str) -> Host:
        if name not in self.hosts:
            host = self.hosts[name] = Host(name, self._rules.for_host(name), self._breaker)
            host.headroom, host.is_ours = self.headroom, not self.are_leased
        return self.hosts[name]

    def permit_for(self, url: str) -> Permit:
        """Return a permit that is not held yet. Its gates go from the widest to the narrowest."""
        host = self.host(host_of(url))
        gates: tuple[Gate, ...] = (host,)
        if host.limit.shared:
            gates = (self._gate(self._rules.written_for(host.name), host), host)
        if block := self._rules.for_block(url):
            gates += (self._gate(block, host),)
        return Permit(url, host, gates)

    def _gate(self, limit: Limit, host: Host) -> Gate:
        name = limit.shared_name or f"{host.name} {limit.site}"
        if name not in self._others:
            self._others[name] = Gate(name, limit)
            self._others[name].is_ours = not self.are_leased
        return self._others[name]
