"""A host's circuit breaker, and the tracker that tells a broken page from a broken host."""

from collections import Counter, deque
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf
from statistics import median

from crawlpolicy.causes import Cause
from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.policy.sections.breaker import BreakerRules

REMEMBERED_URLS = 1000
MAX_THROTTLES_PER_URL = 3

DISTINCT_URLS = 3
MIN_SAMPLE_SIZE = 3
SHORTEST_HOLD = 1.0
# These are fractions of a limit. Concurrency falls above NEAR, and rises below CLEAR.
NEAR, CLEAR = 0.8, 0.6


class FailureTracker:
    """Tells the failures of a page from those of its host.

    A page is at fault if it fails again after its host has served another page.
    """

    def __init__(self) -> None:
        self._first_failed_at: dict[str, float] = {}
        self._throttles: Counter[str] = Counter()
        self._last_good_sent_at = -inf

    def record(self, url: str, outcome: Outcome, sent_at: float, now: float) -> bool:
        """Return whether this outcome is the page's own fault."""
        if outcome.error is None:
            self._last_good_sent_at = max(self._last_good_sent_at, sent_at)
            self._forget(url)
            return False
        if len(self._first_failed_at) >= REMEMBERED_URLS:
            self._forget(next(iter(self._first_failed_at)))
        is_page_failure = self._first_failed_at.setdefault(url, now) < self._last_good_sent_at
        if is_page_failure and outcome.throttled:
            self._throttles[url] += 1
        return is_page_failure

    def may_be_throttled(self, url: str) -> bool:
        """Return whether to blame a rate limit, which hits one URL only a few times."""
        return self._throttles[url] <= MAX_THROTTLES_PER_URL

    def _forget(self, url: str) -> None:
        if self._first_failed_at.pop(url, None) is not None:
            self._throttles.pop(url, None)


class BreakerState(StrEnum):
    """The state of a breaker. Closed passes requests, open none, and half-open a probe."""

    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half-open"


@dataclass(frozen=True, slots=True)
class Trip:
    """One opening of a breaker, with its cause and the seconds for which the host is held."""

    cause: str
    hold: float
    is_retry_after: bool = False
    """Whether the server set the length of the hold, with Retry-After."""
    host_failures: frozenset[str] = frozenset()
    """The URLs whose recent failures count against the host, and use up no retry."""
    is_doubtful: bool = False
    """Whether it may be the pages that are broken, and not the host."""


@dataclass(frozen=True, slots=True)
class BreakerDecision:
    """What a breaker concludes from one outcome."""

    is_host_failure: bool = False
    """Whether the failure counts against the host, and so uses up no retry of its URL."""
    trip: Trip | None = None


class Breaker:
    """The circuit breaker of one host.

    It lowers the concurrency as errors or latency near their limits, and holds the host when they
    pass them. After a successful probe it raises the concurrency again, step by step.
    """

    def __init__(self, rules: BreakerRules, concurrency: int) -> None:
        self.concurrency = concurrency
        """The concurrency that the breaker allows at present."""
        self.hold_until = -inf
        self.cooldown = 0.0
        self.is_tripped = False
        self.cause = ""
        self._rules = rules
        self._max_concurrency = concurrency
        self._window: deque[tuple[str, Outcome]] = deque(maxlen=max(rules.window, DISTINCT_URLS))
        self._sample: list[Outcome] = []
        self._failures = FailureTracker()
        self._tripped_at = self._resized_at = -inf
        self._failing_since = inf

    def state(self, now: float) -> BreakerState:
        if now < self.hold_until:
            return BreakerState.OPEN
        return BreakerState.HALF_OPEN if self.is_tripped else BreakerState.CLOSED

    @property
    def should_give_up(self) -> bool:
        """Whether the present hold ends later than `give_up_after` allows."""
        return self.hold_until > self._failing_since + self._rules.give_up_after

    def restore(self, hold_until: float, cooldown: float, cause: str, now: float) -> None:
        """Continue the hold and the cooldown that another process has saved."""
        if hold_until > now or cooldown:
            self.hold_until, self.cooldown, self.cause = hold_until, cooldown, cause
            self.is_tripped, self.concurrency, self._failing_since = True, 1, now

    def record(self, url: str, outcome: Outcome, sent_at: float, now: float) -> BreakerDecision:
        is_page_failure = self._failures.record(url, outcome, sent_at, now)
        if outcome.retry_after is not None:
            trip = self._hold(outcome, outcome.retry_after, now)
            return BreakerDecision(self._failures.may_be_throttled(url), trip)
        if sent_at < self._tripped_at:
            # The request started before the trip, so it shows nothing new.
            return BreakerDecision(outcome.error is not None)
        if outcome.throttled:
            trip = self._open(f"{outcome.error} without Retry-After", now)
            return BreakerDecision(self._failures.may_be_throttled(url), trip)
        if is_page_failure:
            return BreakerDecision()
        trip = (
            self._judge_probe(outcome, now)
            if self.is_tripped
            else self._observe(url, outcome, sent_at, now)
        )
        return BreakerDecision(trip is not None and outcome.error is not None, trip)

    def _judge_probe(self, outcome: Outcome, now: float) -> Trip | None:
        if outcome.error:
            trip = self._open(f"a probe failed with {outcome.error}", now)
            return replace(trip, is_doubtful=Cause.of(outcome.error) is Cause.HTTP_500)
        if outcome.latency > (self._rules.latency or inf):
            return self._open(f"a probe took {outcome.latency:.2f} s", now)
        self.is_tripped, self.cooldown, self._failing_since = False, 0.0, inf
        return None

    def _observe(self, url: str, outcome: Outcome, sent_at: float, now: float) -> Trip | None:
        self._window.append((url, outcome))
        if outcome.error and self._error_pressure() >= 1:
            failed = [url for url, each in self._window if each.error]
            if len(set(failed)) >= DISTINCT_URLS:
                count = f"{len(failed)} of the last {len(self._window)} requests"
                return self._open(f"{count} failed, the last with {outcome.error}", now)
        # Only requests sent at the present concurrency show whether it is right.
        if sent_at >= self._resized_at:
            self._sample.append(outcome)
            if len(self._sample) >= max(self.concurrency, MIN_SAMPLE_SIZE):
                return self._adjust_concurrency(now)
        return None

    def _adjust_concurrency(self, now: float) -> Trip | None:
        outcomes, self._sample = self._sample, []
        slowness = self._slowness(outcomes)
        errors = self._error_pressure() if any(each.error for each in outcomes) else 0.0
        if slowness > 1 and self.concurrency == 1 and self._is_slow_throughout():
            latency = median(each.latency for _, each in self._window)
            return self._open(f"the median latency is {latency:.2f} s", now)
        if slowness > NEAR:
            self._resize(min(int(self.concurrency * NEAR / slowness), self.concurrency - 1), now)
        elif errors > CLEAR:
            self._resize(self.concurrency // 2, now)
        elif slowness < CLEAR:
            self._resize(min(self.concurrency + 1, self._max_concurrency), now)
        return None

    def _error_pressure(self) -> float:
        """Return the error rate divided by its limit. The window counts as at least half full."""
        failures = sum(outcome.error is not None for _, outcome in self._window)
        return failures / max(len(self._window), self._rules.window / 2) / self._rules.error_rate

    def _slowness(self, outcomes: list[Outcome]) -> float:
        limit = self._rules.latency
        return median(outcome.latency for outcome in outcomes) / limit if limit else 0.0

    def _is_slow_throughout(self) -> bool:
        is_enough = len({url for url, _ in self._window}) >= DISTINCT_URLS
        is_enough &= len(self._window) >= self._rules.window / 2
        return is_enough and self._slowness([outcome for _, outcome in self._window]) > 1

    def _resize(self, concurrency: int, now: float) -> None:
        if (concurrency := max(concurrency, 1)) != self.concurrency:
            self.concurrency, self._resized_at = concurrency, now

    def _hold(self, outcome: Outcome, seconds: float, now: float) -> Trip | None:
        was_held = now < self.hold_until
        seconds = max(seconds, SHORTEST_HOLD)
        self._trip(f"{outcome.error} with Retry-After: {seconds:.0f}", now + seconds, now)
        return None if was_held else Trip(self.cause, seconds, is_retry_after=True)

    def _open(self, cause: str, now: float) -> Trip:
        rules = self._rules
        self.cooldown = max(rules.cooldown, min(self.cooldown * 2, rules.max_cooldown))
        # The hold ends at the deadline, so that one last probe precedes giving up.
        deadline = min(self._failing_since, now) + rules.give_up_after
        until = min(now + self.cooldown, deadline) if now < deadline else now + self.cooldown
        host_failures = frozenset(url for url, outcome in self._window if outcome.error)
        self._trip(cause, until, now)
        self._window.clear()
        return Trip(cause, until - now, host_failures=host_failures)

    def _trip(self, cause: str, until: float, now: float) -> None:
        self.cause, self.hold_until = cause, max(self.hold_until, until)
        self.is_tripped, self.concurrency = True, 1
        self._tripped_at = self._resized_at = now
        self._failing_since = min(self._failing_since, now)
        self._sample.clear()
