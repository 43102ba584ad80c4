"""One host's circuit breaker: it narrows as trouble nears, opens, probes, and widens again."""

from collections import Counter, deque
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf
from statistics import median

from crawlpolicy.causes import Cause
from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.policy.sections.breaker import BreakerRules

REMEMBERED_URLS = 1000
THROTTLES_EXCUSED = 3

DISTINCT_URLS = 3
SHORTEST_ROUND = 3
SHORTEST_HOLD = 1.0
# Shares of a limit: above the first, concurrency narrows; below the second, it widens.
NEAR, CLEAR = 0.8, 0.6


class FailureTracker:
    """A page is at fault if it fails again after its host has served another."""

    def __init__(self) -> None:
        self._first_failed_at: dict[str, float] = {}
        self._throttles: Counter[str] = Counter()
        self._last_good_sent_at = -inf

    def note(self, url: str, outcome: Outcome, sent_at: float, now: float) -> bool:
        """Return whether this outcome is the page's own fault."""
        if outcome.trouble is None:
            self._last_good_sent_at = max(self._last_good_sent_at, sent_at)
            self._forget(url)
            return False
        if len(self._first_failed_at) >= REMEMBERED_URLS:
            self._forget(next(iter(self._first_failed_at)))
        is_own_fault = self._first_failed_at.setdefault(url, now) < self._last_good_sent_at
        if is_own_fault and outcome.throttled:
            self._throttles[url] += 1
        return is_own_fault

    def may_be_throttled(self, url: str) -> bool:
        """A rate limit can hit one URL several times by chance, but not for ever."""
        return self._throttles[url] <= THROTTLES_EXCUSED

    def _forget(self, url: str) -> None:
        if self._first_failed_at.pop(url, None) is not None:
            self._throttles.pop(url, None)


class BreakerState(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half-open"


@dataclass(frozen=True, slots=True)
class Trip:
    cause: str
    hold: float
    is_asked_for: bool = False
    """Whether the server named the hold itself."""
    host_failures: frozenset[str] = frozenset()
    """The URLs whose recent failures were the host's."""
    is_doubtful: bool = False
    """Whether it may be the pages that are broken, and not the host."""


@dataclass(frozen=True, slots=True)
class BreakerDecision:
    is_host_failure: bool = False
    """Whether a failure is not to be held against its URL."""
    trip: Trip | None = None


class Breaker:
    def __init__(self, rules: BreakerRules, concurrency: int) -> None:
        self.width = concurrency
        self.hold_until = -inf
        self.cooldown = 0.0
        self.is_tripped = False
        self.cause = ""
        self._rules = rules
        self._concurrency = concurrency
        self._window: deque[tuple[str, Outcome]] = deque(maxlen=max(rules.window, DISTINCT_URLS))
        self._round: list[Outcome] = []
        self._suspects = FailureTracker()
        self._tripped_at = self._resized_at = -inf
        self._trouble_since = inf

    def state(self, now: float) -> BreakerState:
        if now < self.hold_until:
            return BreakerState.OPEN
        return BreakerState.HALF_OPEN if self.is_tripped else BreakerState.CLOSED

    @property
    def is_hopeless(self) -> bool:
        """Whether the present hold ends later than `give_up_after` allows."""
        return self.hold_until > self._trouble_since + self._rules.give_up_after

    def restore(self, hold_until: float, cooldown: float, cause: str, now: float) -> None:
        """Take over from another process."""
        if hold_until > now or cooldown:
            self.hold_until, self.cooldown, self.cause = hold_until, cooldown, cause
            self.is_tripped, self.width, self._trouble_since = True, 1, now

    def record(self, url: str, outcome: Outcome, sent_at: float, now: float) -> BreakerDecision:
        is_own_fault = self._suspects.note(url, outcome, sent_at, now)
        if outcome.retry_after is not None:
            trip = self._hold(outcome, outcome.retry_after, now)
            return BreakerDecision(self._suspects.may_be_throttled(url), trip)
        if sent_at < self._tripped_at:
            # It was under way before the trip, and says nothing new.
            return BreakerDecision(outcome.trouble is not None)
        if outcome.throttled:
            trip = self._open(f"{outcome.trouble} without Retry-After", now)
            return BreakerDecision(self._suspects.may_be_throttled(url), trip)
        if is_own_fault:
            return BreakerDecision()
        trip = (
            self._judge_probe(outcome, now)
            if self.is_tripped
            else self._weigh(url, outcome, sent_at, now)
        )
        return BreakerDecision(trip is not None and outcome.trouble is not None, trip)

    def _judge_probe(self, outcome: Outcome, now: float) -> Trip | None:
        if outcome.trouble:
            trip = self._open(f"a probe failed with {outcome.trouble}", now)
            return replace(trip, is_doubtful=Cause.of(outcome.trouble) is Cause.HTTP_500)
        if outcome.latency > (self._rules.latency or inf):
            return self._open(f"a probe took {outcome.latency:.2f} s", now)
        self.is_tripped, self.cooldown, self._trouble_since = False, 0.0, inf
        return None

    def _weigh(self, url: str, outcome: Outcome, sent_at: float, now: float) -> Trip | None:
        self._window.append((url, outcome))
        if outcome.trouble and self._error_pressure() >= 1:
            failed = [url for url, each in self._window if each.trouble]
            if len(set(failed)) >= DISTINCT_URLS:
                share = f"{len(failed)} of the last {len(self._window)} requests"
                return self._open(f"{share} failed, the last with {outcome.trouble}", now)
        # Only what was sent at the present width can judge it.
        if sent_at >= self._resized_at:
            self._round.append(outcome)
            if len(self._round) >= max(self.width, SHORTEST_ROUND):
                return self._end_round(now)
        return None

    def _end_round(self, now: float) -> Trip | None:
        outcomes, self._round = self._round, []
        slowness = self._slowness(outcomes)
        errors = self._error_pressure() if any(each.trouble for each in outcomes) else 0.0
        if slowness > 1 and self.width == 1 and self._is_slow_throughout():
            latency = median(each.latency for _, each in self._window)
            return self._open(f"the median latency is {latency:.2f} s", now)
        if slowness > NEAR:
            self._resize(min(int(self.width * NEAR / slowness), self.width - 1), now)
        elif errors > CLEAR:
            self._resize(self.width // 2, now)
        elif slowness < CLEAR:
            self._resize(min(self.width + 1, self._concurrency), now)
        return None

    def _error_pressure(self) -> float:
        """The error rate over its limit. A short window counts as half full at least."""
        failures = sum(outcome.trouble is not None for _, outcome in self._window)
        return failures / max(len(self._window), self._rules.window / 2) / self._rules.error_rate

    def _slowness(self, outcomes: list[Outcome]) -> float:
        limit = self._rules.latency
        return median(outcome.latency for outcome in outcomes) / limit if limit else 0.0

    def _is_slow_throughout(self) -> bool:
        is_enough = len({url for url, _ in self._window}) >= DISTINCT_URLS
        is_enough &= len(self._window) >= self._rules.window / 2
        return is_enough and self._slowness([outcome for _, outcome in self._window]) > 1

    def _resize(self, width: int, now: float) -> None:
        if (width := max(width, 1)) != self.width:
            self.width, self._resized_at = width, now

    def _hold(self, outcome: Outcome, seconds: float, now: float) -> Trip | None:
        was_held = now < self.hold_until
        seconds = max(seconds, SHORTEST_HOLD)
        self._shut(f"{outcome.trouble} with Retry-After: {seconds:.0f}", now + seconds, now)
        return None if was_held else Trip(self.cause, seconds, is_asked_for=True)

    def _open(self, cause: str, now: float) -> Trip:
        rules = self._rules
        self.cooldown = max(rules.cooldown, min(self.cooldown * 2, rules.max_cooldown))
        # One last probe when the time is up, rather than giving up early.
        deadline = min(self._trouble_since, now) + rules.give_up_after
        until = min(now + self.cooldown, deadline) if now < deadline else now + self.cooldown
        host_failures = frozenset(url for url, outcome in self._window if outcome.trouble)
        self._shut(cause, until, now)
        self._window.clear()
        return Trip(cause, until - now, host_failures=host_failures)

    def _shut(self, cause: str, until: float, now: float) -> None:
        self.cause, self.hold_until = cause, max(self.hold_until, until)
        self.is_tripped, self.width = True, 1
        self._tripped_at = self._resized_at = now
        self._trouble_since = min(self._trouble_since, now)
        self._round.clear()
