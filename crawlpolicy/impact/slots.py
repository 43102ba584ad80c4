"""Slots: each one counts requests against one limit on concurrency and delay."""

from collections import deque
from dataclasses import dataclass, field
from math import ceil, inf

from crawlpolicy.impact.breaker import Breaker
from crawlpolicy.impact.capacity import Contact
from crawlpolicy.impact.hold import Trip
from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.impact.rules import Limit
from crawlpolicy.policy.sections.breaker import BreakerRules

REMEMBERED_TRIPS = 200
# A permit comes this much before its turn at a learnt rate, as its request takes a while to leave.
PERMIT_LEAD = 0.005


class Slot:
    """A limit on concurrency and delay, with the requests that count against it.

    A request counts from its start until `delay` seconds after its end. At most `concurrency`
    requests count at any time.
    """

    def __init__(self, name: str, limit: Limit, *, is_owned: bool = True) -> None:
        self.name = name
        self.limit = limit
        self.concurrency = limit.concurrency
        self.delay = limit.delay
        self.in_flight = 0
        self.is_owned = is_owned
        """Whether this process has the lease on the slot. Without it, no request may start."""
        self.others_ended_at = -inf
        # These are end times, not due times, so that a delay learnt later applies to them too.
        self._ends: deque[float] = deque(maxlen=limit.concurrency)

    @property
    def allowed_concurrency(self) -> int:
        return self.concurrency

    @property
    def last_end(self) -> float:
        return max(self._ends[-1] if self._ends else -inf, self.others_ended_at)

    def free_since(self) -> float:
        """Return the time from which the next request's delay counts: infinity if it is full."""
        free = self.allowed_concurrency - self.in_flight
        if free <= 0:
            return inf
        return max(self._ends[-free] if len(self._ends) >= free else -inf, self.others_ended_at)

    def delay_started_at(self) -> float | None:
        """Return `free_since`, or None if the next request follows none of this process."""
        return (
            self.free_since()
            if len(self._ends) >= self.allowed_concurrency - self.in_flight
            else None
        )

    def opens_at(self, _url: str | None = None) -> float:
        """Return the earliest time at which the next request may start."""
        return self.free_since() + self.delay if self.is_owned else inf

    def wait_reason(self, _now: float) -> str:
        if not self.is_owned:
            return f"the lease on {self.name}"
        return f"the delay of {self.delay:g} s at {self.name}"

    def take_lease(self, others_ended_at: float | None) -> None:
        """Open the slot. The delay counts from the last request of the previous owner, if any."""
        self.is_owned = True
        if others_ended_at is not None:
            self.others_ended_at = others_ended_at

    def drain(self) -> None:
        """Start no more requests, so that the lease can pass to another worker."""
        self.is_owned = False

    def enter(self, _now: float) -> None:
        self.in_flight += 1

    def leave(self, ended_at: float | None) -> None:
        """End a request. `ended_at` is None if it was never sent, and then no delay follows."""
        self.in_flight -= 1
        if ended_at is not None:
            self._ends.append(ended_at)


@dataclass(slots=True)
class HostStats:
    """The statistics of one run's requests to one host."""

    requests: int = 0
    errors: int = 0
    bytes: int = 0
    peak_concurrency: int = 0
    shortest_rest: float | None = None
    """The shortest delay that was measured. The store and the API use this name."""
    total_latency: float = 0.0
    slowest: float = 0.0
    seconds: float = 0.0
    trips: list[tuple[float, str, float | None]] = field(default_factory=list)
    """Each trip's time on the wall clock, its cause, and the length of its hold."""


class HostSlot(Slot):
    """The slot of one host, with its circuit breaker, Crawl-delay and statistics."""

    def __init__(
        self,
        name: str,
        limit: Limit,
        rules: BreakerRules,
        *,
        is_owned: bool = True,
        headroom: float = 1.0,
        path_rules: tuple[Limit, ...] = (),
    ) -> None:
        super().__init__(name, limit, is_owned=is_owned)
        self.path_rules = path_rules
        """They are only reported here. Each has a slot of its own."""
        self.breaker = Breaker(rules, limit.concurrency)
        self.stats = HostStats()
        self.headroom = headroom
        """The fraction of its concurrency that the global limits allow."""
        self._crawl_delays: dict[str, float] = {}
        self.contact = Contact.UNTRIED
        self.failed_url = ""
        self.sent = 0
        """Its requests in flight, without those that only have a permit."""
        self._granted_at = -inf
        self._counted_to: float | None = None

    @property
    def allowed_concurrency(self) -> int:
        return min(ceil(self.concurrency * self.headroom), self.breaker.allowed_concurrency)

    def opens_at(self, url: str | None = None) -> float:
        breaker = self.breaker
        if url and url == breaker.check_url:
            return max(super().opens_at(), breaker.next_start(is_check=True))
        turn = max(breaker.next_start() - PERMIT_LEAD, self._granted_at + breaker.pace.interval)
        return max(super().opens_at(), breaker.hold.until, turn)

    def enter(self, now: float) -> None:
        self.in_flight += 1
        self._granted_at = now

    def wait_reason(self, now: float) -> str:
        if (left := self.breaker.hold.until - now) > 0:
            return f"{self.name}, which is held for {left:.0f} s more: {self.breaker.hold.cause}"
        if self.breaker.check_url:
            return f"a health check of {self.name}"
        if self.breaker.next_start() > max(now, super().opens_at()):
            return f"the rate limit of {self.name}"
        return super().wait_reason(now)

    def set_headroom(self, headroom: float) -> None:
        self.headroom = headroom

    def obey_crawl_delay(self, origin: str, seconds: float) -> None:
        self._crawl_delays[origin] = seconds
        longest = max(self._crawl_delays.values())
        self.concurrency = 1 if longest else self.limit.concurrency
        self.delay = max(self.limit.delay, longest)

    def restore_stats(self, stats: HostStats) -> None:
        """Continue from the statistics that the run's other workers have saved."""
        self.stats, self._counted_to = stats, None

    def record_start(self, delay: float | None, now: float) -> None:
        stats = self.stats
        self.sent += 1
        self.breaker.on_send(now)
        stats.peak_concurrency = max(stats.peak_concurrency, self.sent)
        if delay is not None and (stats.shortest_rest is None or delay < stats.shortest_rest):
            stats.shortest_rest = delay
        self._count_time(now)

    def record_end(self, now: float) -> None:
        self.sent -= 1
        self._count_time(now)

    def record_outcome(self, outcome: Outcome) -> None:
        stats = self.stats
        if outcome.status:
            self.contact = Contact.ANSWERED
        elif outcome.error and self.contact is Contact.UNTRIED:
            self.contact = Contact.SILENT
        stats.requests += 1
        stats.errors += outcome.error is not None
        stats.bytes += outcome.size
        stats.total_latency += outcome.latency
        stats.slowest = max(stats.slowest, outcome.latency)

    def record_trip(self, trip: Trip, wall_time: float) -> None:
        trips = self.stats.trips
        trips.append((wall_time, trip.cause, round(trip.hold, 3) if trip.hold < inf else None))
        del trips[:-REMEMBERED_TRIPS]

    def _count_time(self, now: float) -> None:
        if self._counted_to is not None:
            self.stats.seconds += now - self._counted_to
        self._counted_to = now
