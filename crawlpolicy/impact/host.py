"""A host's own gate, which also bows to robots.txt, the breaker and the load."""

from dataclasses import dataclass, field
from math import ceil

from crawlpolicy.impact.breaker import Breaker
from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.impact.rules import Limit
from crawlpolicy.impact.slots import Gate
from crawlpolicy.policy.sections.breaker import BreakerRules


@dataclass(slots=True)
class Observed:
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


class Host(Gate):
    def __init__(self, name: str, limit: Limit, rules: BreakerRules) -> None:
        super().__init__(name, limit)
        self.breaker = Breaker(rules, limit.concurrency)
        self.observed = Observed()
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

    def take_over(self, observed: Observed) -> None:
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
