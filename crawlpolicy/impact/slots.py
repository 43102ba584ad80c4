"""A slot: one limit, and the requests that are counted against it."""

from collections import deque
from dataclasses import dataclass, field
from math import ceil, inf

from crawlpolicy.impact.breaker import Breaker
from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.impact.rules import Limit
from crawlpolicy.policy.sections.breaker import BreakerRules


class Slot:
    """Has `concurrency` places. A request takes one, and it rests for `delay` afterwards."""

    def __init__(self, name: str, limit: Limit) -> None:
        self.name = name
        self.limit = limit
        self.concurrency = limit.concurrency
        self.delay = limit.delay
        self.in_flight = 0
        self.is_ours = True
        """False while it is not known what other processes have done here."""
        self.others_ended_at = -inf
        # Ends rather than due times, so that a delay learnt later covers them too.
        self._ends: deque[float] = deque(maxlen=limit.concurrency)

    @property
    def places(self) -> int:
        return self.concurrency

    @property
    def last_end(self) -> float:
        return max(self._ends[-1] if self._ends else -inf, self.others_ended_at)

    def free_since(self) -> float:
        """When the next place was given back: infinity while all are taken."""
        free = self.places - self.in_flight
        if free <= 0:
            return inf
        return max(self._ends[-free] if len(self._ends) >= free else -inf, self.others_ended_at)

    def rests_since(self) -> float | None:
        """As `free_since`, but nothing for a place that this process has not used yet."""
        return self.free_since() if len(self._ends) >= self.places - self.in_flight else None

    def opens_at(self) -> float:
        return self.free_since() + self.delay if self.is_ours else inf

    def why_shut(self, _now: float) -> str:
        if not self.is_ours:
            return f"its turn at {self.name}"
        return f"the delay of {self.delay:g} s at {self.name}"

    def enter(self) -> None:
        self.in_flight += 1

    def leave(self, ended_at: float | None) -> None:
        """Give a place back. It does not rest if its request was never sent."""
        self.in_flight -= 1
        if ended_at is not None:
            self._ends.append(ended_at)


@dataclass(slots=True)
class HostStats:
    """What a run has done to a host."""

    requests: int = 0
    errors: int = 0
    bytes: int = 0
    peak_concurrency: int = 0
    shortest_rest: float | None = None
    total_latency: float = 0.0
    slowest: float = 0.0
    seconds: float = 0.0
    trips: list[tuple[float, str, float | None]] = field(default_factory=list)
    """When (on the wall clock), why, and for how long."""


class HostSlot(Slot):
    def __init__(self, name: str, limit: Limit, rules: BreakerRules) -> None:
        super().__init__(name, limit)
        self.breaker = Breaker(rules, limit.concurrency)
        self.observed = HostStats()
        self.headroom = 1.0
        """The share of its places that the load leaves it."""
        self._crawl_delays: dict[str, float] = {}
        self._sent = 0
        self._counted_to: float | None = None

    @property
    def places(self) -> int:
        return min(ceil(self.concurrency * self.headroom), self.breaker.width)

    def opens_at(self) -> float:
        return max(super().opens_at(), self.breaker.hold_until)

    def why_shut(self, now: float) -> str:
        if (left := self.breaker.hold_until - now) > 0:
            return f"{self.name}, which is held for {left:.0f} s more: {self.breaker.cause}"
        return super().why_shut(now)

    def obey_crawl_delay(self, origin: str, seconds: float) -> None:
        self._crawl_delays[origin] = seconds
        longest = max(self._crawl_delays.values())
        self.concurrency = 1 if longest else self.limit.concurrency
        self.delay = max(self.limit.delay, longest)

    def take_over(self, observed: HostStats) -> None:
        """Go on with the figures of the run's other processes."""
        self.observed, self._counted_to = observed, None

    def note_departure(self, rest: float | None, now: float) -> None:
        seen = self.observed
        self._sent += 1
        seen.peak_concurrency = max(seen.peak_concurrency, self._sent)
        if rest is not None and (seen.shortest_rest is None or rest < seen.shortest_rest):
            seen.shortest_rest = rest
        self._count_time(now)

    def note_return(self, now: float) -> None:
        self._sent -= 1
        self._count_time(now)

    def note_outcome(self, outcome: Outcome) -> None:
        seen = self.observed
        seen.requests += 1
        seen.errors += outcome.trouble is not None
        seen.bytes += outcome.size
        seen.total_latency += outcome.latency
        seen.slowest = max(seen.slowest, outcome.latency)

    def _count_time(self, now: float) -> None:
        if self._counted_to is not None:
            self.observed.seconds += now - self._counted_to
        self._counted_to = now
