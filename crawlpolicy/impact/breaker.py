"""A host's circuit breaker: the one controller of its concurrency, its rate and its holds."""

from collections import deque
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from statistics import median

from crawlpolicy.impact.failures import FailureTracker
from crawlpolicy.impact.outcomes import Outcome, Quota
from crawlpolicy.impact.pace import Pace
from crawlpolicy.impact.quota import QuotaCounter
from crawlpolicy.impact.refusals import OUTAGE_LENGTH, Refusals
from crawlpolicy.impact.slowdown import Slowdown
from crawlpolicy.policy.sections.breaker import BreakerRules

DISTINCT_URLS = 3
MIN_SAMPLE_SIZE = 3
SHORTEST_HOLD = 1.0
# A longer wait for a quota is a hold, which is logged, stored and bounded by `give_up_after`.
LONGEST_QUOTA_WAIT = 10.0
# These are fractions of a limit. Concurrency falls above NEAR, and rises below CLEAR.
NEAR, CLEAR = 0.8, 0.6
# Other requests let a health check go first for this long. It may have to wait for a login.
CHECK_HEAD_START = 1.0
PROBE_CHECK_SECONDS = 20.0
WAIT_AFTER_PROBE = 1.0
MOST_FAILED_CHECKS = 5
LARGEST_CHECKED_PAGE = 1_000_000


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
    """Whether the server set the length of the hold, with Retry-After or RateLimit."""
    host_failures: frozenset[str] = frozenset()
    """The URLs whose recent failures count against the host, and use up no retry."""


@dataclass(frozen=True, slots=True)
class BreakerDecision:
    """What a breaker concludes from one outcome."""

    is_host_failure: bool = False
    """Whether the failure counts against the host, and so uses up no retry of its URL."""
    trip: Trip | None = None
    host_failures: frozenset[str] = frozenset()
    """As for a trip, if a health check has blamed the host without one."""
    needs_check: bool = False
    """Whether a health check has to decide it. `Breaker.conclude_check` then does."""


@dataclass(slots=True)
class _Doubt:
    """Failures that wait for a health check."""

    check_at: float
    trip_cause: str | None
    """Why the breaker opens, unless the check succeeds."""
    check: Outcome | None = None
    is_repeated_503: bool = False


class Breaker:
    """The circuit breaker of one host.

    It spaces requests when the host refuses them, lowers the concurrency as errors or latency near
    their limits, and holds the host when they pass them. After a successful probe it raises the
    concurrency again, step by step.
    """

    def __init__(self, rules: BreakerRules, concurrency: int) -> None:
        self.concurrency = concurrency
        """The concurrency that errors and `latency` allow at present."""
        self.hold_until = -inf
        self.cooldown = 0.0
        self.is_tripped = False
        self.cause = ""
        self.pace = Pace(concurrency if rules.learn else 0)
        self.quota = QuotaCounter()
        self.slowdown = Slowdown(rules.slowdown, concurrency)
        self.good_url: str | None = None
        """The last page that the origin has served."""
        self.check_url: str | None = None
        self._rules = rules
        self._max_concurrency = concurrency
        self._window: deque[tuple[str, Outcome]] = deque(maxlen=max(rules.window, DISTINCT_URLS))
        self._sample: list[Outcome] = []
        self._failures = FailureTracker()
        self._refusals = Refusals(self.pace, rules.max_cooldown)
        self._doubt: _Doubt | None = None
        self._failed_checks = self._cache_hits = 0
        self._blamed: set[str] = set()
        """The URLs that the last health check has blamed."""
        self._was_check_wrong = False
        self._tripped_at = self._resized_at = self._checked_at = -inf
        self._failing_since = inf

    def state(self, now: float) -> BreakerState:
        if now < self.hold_until:
            return BreakerState.OPEN
        return BreakerState.HALF_OPEN if self.is_tripped else BreakerState.CLOSED

    @property
    def should_give_up(self) -> bool:
        """Whether the present hold ends later than `give_up_after` allows."""
        return self.hold_until > self._failing_since + self._rules.give_up_after

    @property
    def allowed_concurrency(self) -> int:
        return 1 if self._doubt else min(self.concurrency, self.slowdown.concurrency)

    @property
    def learnt_rate(self) -> float | None:
        return min(filter(None, (self.pace.learnt_rate, self.quota.rate)), default=None)

    @property
    def is_check_cached(self) -> bool:
        return bool(self._doubt and self._doubt.check and self._doubt.check.is_cached)

    def next_start(self, *, is_check: bool = False) -> float:
        """Return the earliest time for a request."""
        start = max(self.hold_until, self.quota.opens_at())
        if self._doubt:
            start = max(start, self._doubt.check_at + (0 if is_check else CHECK_HEAD_START))
        if is_check:
            return start
        return max(start, self.pace.sent_at + self.pace.interval, self._refusals.wait_until)

    def on_send(self, now: float) -> None:
        self.pace.on_send(now)
        self.quota.on_send(now)

    def restore(self, hold_until: float, cooldown: float, cause: str, now: float) -> None:
        """Continue the hold and the cooldown that another process has saved."""
        if hold_until > now or cooldown:
            self.hold_until, self.cooldown, self.cause = hold_until, cooldown, cause
            self.is_tripped, self.concurrency, self._failing_since = True, 1, now

    def restore_rate(self, rate: float, learnt_at: float) -> None:
        if self._rules.learn:
            self.pace.restore(rate, learnt_at)

    def record(
        self, url: str, outcome: Outcome, sent_at: float, now: float, in_flight: int = 1
    ) -> BreakerDecision:
        """Judge one request. `in_flight` counts the host's requests, this one included."""
        had_failed = self._failures.has_failed(url)
        is_page_failure = self._failures.record(url, outcome, sent_at, now)
        if outcome.quota and not outcome.is_cached:
            self.quota.update(outcome.quota, sent_at, now, in_flight - 1)
        if self._doubt and url == self.check_url and outcome.retry_after is None:
            self._doubt.check = outcome
            return BreakerDecision()
        if outcome.error is None:
            trip = self._on_success(url, outcome, sent_at, now, in_flight, had_failed=had_failed)
            return BreakerDecision(trip=trip or self._hold_for(outcome.quota, now))
        if outcome.throttled:
            return self._on_throttled(url, outcome, sent_at, now)
        if sent_at < self._tripped_at:
            # The request started before the trip, so it shows nothing new.
            return BreakerDecision(is_host_failure=True)
        if self._may_be_limiter(url, outcome, now):
            had_failed = is_page_failure = False
        if is_page_failure and not self.is_tripped:
            return self._on_repeated_failure(outcome, now)
        if self.is_tripped:
            return self._on_failed_probe(outcome, now, is_page_failure=is_page_failure)
        return self._on_error(url, outcome, sent_at, now, had_failed=had_failed)

    def conclude_check(self, now: float) -> BreakerDecision:
        """Decide on the failures that have waited. Without an answer, a trip goes ahead."""
        doubt, self._doubt, self.check_url, self._checked_at = self._doubt, None, None, now
        assert doubt is not None
        check, cause = doubt.check, doubt.trip_cause
        if check and check.status and not (check.error or check.is_cached):
            self._blamed = {url for url, outcome in self._window if outcome.error}
            self._window.clear()
            self._refusals.blame_pages(now)
            if doubt.is_repeated_503:
                self._refusals.space_next(now)
            self._close()
            return BreakerDecision()
        if check and check.error:
            self._failed_checks += 1
            if self._failed_checks >= MOST_FAILED_CHECKS:
                cause = cause or f"a page that had worked failed with {check.error}"
            self._refusals.trust_503()
            if not (cause or self._refusals.count) and self._is_refusal(check, now):
                self._refusals.on_refused(check, now)
        if cause:
            return BreakerDecision(True, self._open(cause, now))
        if check and check.error:
            return BreakerDecision(True, host_failures=self._failures.since_last_good())
        return BreakerDecision(self._refusals.count > 0)

    def _on_success(
        self,
        url: str,
        outcome: Outcome,
        sent_at: float,
        now: float,
        in_flight: int,
        *,
        had_failed: bool,
    ) -> Trip | None:
        is_limiter = self._refusals.on_accepted(sent_at, had_failed=had_failed)
        is_limiter &= not outcome.is_cached
        if had_failed:
            self._refusals.is_limiter_known |= self.pace.is_active
            self._was_check_wrong |= url in self._blamed and not self.pace.is_active
        if is_limiter or (had_failed and self.pace.is_active):
            kept = [
                (u, o) for u, o in self._window if o.status != 503 or not (is_limiter or u == url)
            ]
            self._window = deque(kept, self._window.maxlen)
        if sent_at < self._tripped_at:
            return None
        if outcome.is_cached:
            self._count_cache_hit(now)
            return None
        self._cache_hits = self._failed_checks = 0
        if outcome.is_page and outcome.status in (200, 304):
            if outcome.size < LARGEST_CHECKED_PAGE:
                self.good_url = url
            if outcome.status == 200:
                self.slowdown.record(outcome.latency, in_flight, sent_at, now)
        if not self.is_tripped:
            self._window.append((url, outcome))
            return self._add_to_sample(outcome, sent_at, now)
        if outcome.latency > (self._rules.latency or inf):
            return self._open(f"a probe took {outcome.latency:.2f} s", now)
        self._close()
        return None

    def _count_cache_hit(self, now: float) -> None:
        """While only the cache is asked, there is nothing to spare the origin from."""
        self._cache_hits += 1
        if self._cache_hits >= self._rules.window:
            self._cache_hits = 0
            self._close()
            self._resize(min(self.concurrency + 1, self._max_concurrency), now)

    def _on_throttled(
        self, url: str, outcome: Outcome, sent_at: float, now: float
    ) -> BreakerDecision:
        is_host_failure, refusals = self._failures.may_be_throttled(url), self._refusals
        is_late = sent_at < self._tripped_at or refusals.is_late(sent_at)
        is_spent = outcome.quota is not None and not outcome.quota.remaining
        if not (is_late or is_spent) and self._is_refusal(outcome, now):
            refusals.on_refused(outcome, now)
        if (seconds := outcome.retry_after) is not None:
            cause = f"{outcome.error} with Retry-After: {max(seconds, SHORTEST_HOLD):.0f}"
            return BreakerDecision(is_host_failure, self._hold(cause, seconds, now))
        if sent_at < self._tripped_at:
            return BreakerDecision(is_host_failure=True)
        cause = f"{outcome.error} without Retry-After"
        if not self._rules.learn or self._rules.on_trip == "stop" or self.is_tripped:
            return BreakerDecision(is_host_failure, self._open(cause, now))
        if outcome.quota and is_spent:
            cause = f"{outcome.error} with no quota left"
            return BreakerDecision(is_host_failure, self._hold(cause, outcome.quota.seconds, now))
        if refusals.is_lasting and not is_late:
            return self._doubt_host(now, f"{cause}, even at a slow pace")
        return BreakerDecision(is_host_failure)

    def _on_repeated_failure(self, outcome: Outcome, now: float) -> BreakerDecision:
        if self._failures.is_flaky or self._doubt:
            decision = self._doubt_host(now, None)
            if self._doubt and outcome.status == 503 and self._rules.learn:
                self._doubt.is_repeated_503 = True
            return decision
        if outcome.status == 503 and self.pace.is_active and not self.pace.learnt_rate:
            self._refusals.distrust_503(now)
            self.pace.forget()
        return BreakerDecision()

    def _on_failed_probe(
        self, outcome: Outcome, now: float, *, is_page_failure: bool
    ) -> BreakerDecision:
        cause = f"a probe failed with {outcome.error}"
        is_due = now - self._checked_at >= min(PROBE_CHECK_SECONDS, self._rules.give_up_after / 2)
        if (is_due or is_page_failure) and not outcome.is_robots:
            return self._doubt_host(now, cause)
        return BreakerDecision(True, self._open(cause, now))

    def _on_error(
        self, url: str, outcome: Outcome, sent_at: float, now: float, *, had_failed: bool
    ) -> BreakerDecision:
        refusals = self._refusals
        is_refusal = self._is_refusal(outcome, now) and (refusals.count > 1 or not had_failed)
        if is_refusal and (refusals.is_late(sent_at) or self._doubt):
            return self._doubt_host(now, None) if self._doubt else self._after_503()
        if is_refusal:
            refusals.on_refused(outcome, now)
        self._window.append((url, outcome))
        failed = [url for url, each in self._window if each.error]
        is_too_many = self._error_pressure() >= 1 and (
            not is_refusal or refusals.count >= OUTAGE_LENGTH
        )
        if (is_too_many and len(set(failed)) >= DISTINCT_URLS) or (
            is_refusal and refusals.is_lasting
        ):
            count = f"{len(failed)} of the last {len(self._window)} requests"
            cause = f"{count} failed, the last with {outcome.error}"
            if self._was_check_wrong and not self._doubt:
                self._was_check_wrong = False
                return BreakerDecision(True, self._open(cause, now))
            return self._doubt_host(now, cause)
        is_series = is_refusal and refusals.count == OUTAGE_LENGTH
        if self._doubt or is_series or (had_failed and self._failures.is_flaky):
            return self._doubt_host(now, None)
        if is_refusal:
            return self._after_503()
        trip = self._add_to_sample(outcome, sent_at, now)
        return BreakerDecision(trip is not None, trip)

    def _after_503(self) -> BreakerDecision:
        refusals = self._refusals
        is_known = refusals.is_limiter_known or self.pace.learnt_rate is not None
        return BreakerDecision(is_known or refusals.count > 1)

    def _may_be_limiter(self, url: str, outcome: Outcome, now: float) -> bool:
        """A known limiter may refuse one page several times."""
        is_known = self._refusals.is_limiter_known and self._is_refusal(outcome, now)
        return is_known and self._failures.may_be_throttled(url)

    def _is_refusal(self, outcome: Outcome, now: float) -> bool:
        if not self._rules.learn or outcome.is_robots:
            return False
        return outcome.status == 429 or (outcome.status == 503 and self._refusals.heeds_503(now))

    def _doubt_host(self, now: float, trip_cause: str | None) -> BreakerDecision:
        # A limiter that has just refused a page must refuse the check too, so that goes at once.
        # After any other failure it waits, lest a limiter make a healthy host look broken.
        check_at = now
        if self.is_tripped or not self._refusals.count:
            wait = max(self.pace.interval, WAIT_AFTER_PROBE if self.is_tripped else 0)
            check_at = max(now, self.pace.sent_at + wait)
        self._doubt = self._doubt or _Doubt(check_at, None)
        self._doubt.trip_cause = self._doubt.trip_cause or trip_cause
        return BreakerDecision(needs_check=True)

    def _add_to_sample(self, outcome: Outcome, sent_at: float, now: float) -> Trip | None:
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

    def _hold_for(self, quota: Quota | None, now: float) -> Trip | None:
        longest = min(LONGEST_QUOTA_WAIT, self._rules.give_up_after)
        if quota and not quota.remaining and quota.seconds > longest:
            return self._hold(f"RateLimit: no quota for {quota.seconds:.0f} s", quota.seconds, now)
        return None

    def _hold(self, cause: str, seconds: float, now: float) -> Trip | None:
        was_held = now < self.hold_until
        seconds = max(seconds, SHORTEST_HOLD)
        self._trip(cause, now + seconds, now)
        return None if was_held else Trip(cause, seconds, is_retry_after=True)

    def _close(self) -> None:
        self.is_tripped, self.cooldown, self._failing_since = False, 0.0, inf
        self._failed_checks = 0

    def _open(self, cause: str, now: float) -> Trip:
        rules = self._rules
        self.cooldown = max(rules.cooldown, min(self.cooldown * 2, rules.max_cooldown))
        # The hold ends at the deadline, so that one last probe precedes giving up.
        deadline = min(self._failing_since, now) + rules.give_up_after
        until = min(now + self.cooldown, deadline) if now < deadline else now + self.cooldown
        host_failures = frozenset(url for url, outcome in self._window if outcome.error)
        host_failures |= self._failures.since_last_good()
        self._trip(cause, until, now)
        self._window.clear()
        return Trip(cause, until - now, host_failures=host_failures)

    def _trip(self, cause: str, until: float, now: float) -> None:
        self.cause, self.hold_until = cause, max(self.hold_until, until)
        self.is_tripped, self.concurrency, self._failures.is_flaky = True, 1, True
        self._tripped_at = self._resized_at = now
        self._failing_since = min(self._failing_since, now)
        self._sample.clear()
