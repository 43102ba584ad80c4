"""A host's circuit breaker: the one controller of its concurrency, its rate and its holds."""

from dataclasses import dataclass
from math import inf

from crawlpolicy.impact.concurrency import AdaptiveConcurrency
from crawlpolicy.impact.failures import FailureTracker
from crawlpolicy.impact.hold import Hold, Trip
from crawlpolicy.impact.outcomes import Outcome, Quota
from crawlpolicy.impact.pace import Pace
from crawlpolicy.impact.quota import QuotaCounter
from crawlpolicy.impact.refusals import OUTAGE_LENGTH, Refusals
from crawlpolicy.impact.slowdown import Slowdown
from crawlpolicy.impact.window import Window
from crawlpolicy.policy.sections.breaker import BreakerRules

SHORTEST_HOLD = 1.0
# A longer wait for a quota is a hold, which is logged, stored and bounded by `give_up_after`.
LONGEST_QUOTA_WAIT = 10.0
# Other requests let a health check go first for this long. It may have to wait for a login.
CHECK_HEAD_START = 1.0
PROBE_CHECK_SECONDS = 20.0
WAIT_AFTER_PROBE = 1.0
MOST_FAILED_CHECKS = 5
LARGEST_CHECKED_PAGE = 1_000_000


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
class _PendingCheck:
    """A health check that is to decide whether some failures are the host's."""

    check_at: float
    trip_cause: str | None
    """Why the breaker opens, unless the check succeeds."""
    outcome: Outcome | None = None
    is_repeated_503: bool = False


class Breaker:
    """The circuit breaker of one host.

    It spaces requests when the host refuses them, lowers the concurrency as errors or latency near
    their limits, and holds the host when they pass them. After a successful probe it raises the
    concurrency again, step by step.
    """

    def __init__(self, rules: BreakerRules, concurrency: int) -> None:
        self._window = Window(rules)
        self.concurrency = AdaptiveConcurrency(concurrency, self._window)
        self.hold = Hold(rules)
        self.pace = Pace(concurrency if rules.learn else 0)
        self.quota = QuotaCounter()
        self.slowdown = Slowdown(rules.slowdown, concurrency)
        self.good_url: str | None = None
        """The last page that the origin has served."""
        self.check_url: str | None = None
        self._rules = rules
        self._failures = FailureTracker()
        self._refusals = Refusals(self.pace, rules.max_cooldown)
        self._pending: _PendingCheck | None = None
        self._failed_checks = self._cache_hits = 0
        self._blamed: set[str] = set()
        """The URLs that the last health check has blamed."""
        self._was_check_wrong = False
        self._checked_at = -inf

    @property
    def allowed_concurrency(self) -> int:
        return 1 if self._pending else min(self.concurrency.value, self.slowdown.concurrency)

    @property
    def learnt_rate(self) -> float | None:
        return min(filter(None, (self.pace.learnt_rate, self.quota.rate)), default=None)

    @property
    def is_check_cached(self) -> bool:
        return bool(self._pending and self._pending.outcome and self._pending.outcome.is_cached)

    def next_start(self, *, is_check: bool = False) -> float:
        """Return the earliest time for a request."""
        start = max(self.hold.until, self.quota.opens_at())
        if self._pending:
            start = max(start, self._pending.check_at + (0 if is_check else CHECK_HEAD_START))
        if is_check:
            return start
        return max(start, self.pace.sent_at + self.pace.interval, self._refusals.wait_until)

    def on_send(self, now: float) -> None:
        self.pace.on_send(now)
        self.quota.on_send(now)

    def restore(self, hold_until: float, cooldown: float, cause: str, now: float) -> None:
        """Continue the hold and the cooldown that another process has saved."""
        if hold_until > now or cooldown:
            self.hold.restore(hold_until, cooldown, cause, now)
            self.concurrency.value = 1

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
        if self._pending and url == self.check_url and outcome.retry_after is None:
            self._pending.outcome = outcome
            return BreakerDecision()
        if outcome.error is None:
            trip = self._on_success(url, outcome, sent_at, now, in_flight, had_failed=had_failed)
            return BreakerDecision(trip=trip or self._hold_for_quota(outcome.quota, now))
        if outcome.throttled:
            return self._on_throttled(url, outcome, sent_at, now)
        if sent_at < self.hold.tripped_at:
            # The request started before the trip, so it shows nothing new.
            return BreakerDecision(is_host_failure=True)
        if self._may_be_limiter(url, outcome, now):
            had_failed = is_page_failure = False
        if is_page_failure and not self.hold.is_tripped:
            return self._on_repeated_failure(outcome, now)
        if self.hold.is_tripped:
            return self._on_failed_probe(outcome, now, is_page_failure=is_page_failure)
        return self._on_error(url, outcome, sent_at, now, had_failed=had_failed)

    def conclude_check(self, now: float) -> BreakerDecision:
        """Decide on the failures that have waited. Without an answer, a trip goes ahead."""
        pending, self._pending, self.check_url, self._checked_at = self._pending, None, None, now
        assert pending is not None
        check, cause = pending.outcome, pending.trip_cause
        if check and check.status and not (check.error or check.is_cached):
            self._blamed = set(self._window.failed_urls())
            self._window.clear()
            self._refusals.blame_pages(now)
            if pending.is_repeated_503:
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
            self._window.forget_503s(None if is_limiter else url)
        if sent_at < self.hold.tripped_at:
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
        if not self.hold.is_tripped:
            self._window.add(url, outcome)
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
            self.concurrency.raise_by_one(now)

    def _on_throttled(
        self, url: str, outcome: Outcome, sent_at: float, now: float
    ) -> BreakerDecision:
        is_host_failure, refusals = self._failures.may_be_throttled(url), self._refusals
        is_late = sent_at < self.hold.tripped_at or refusals.is_late(sent_at)
        is_spent = outcome.quota is not None and not outcome.quota.remaining
        if not (is_late or is_spent) and self._is_refusal(outcome, now):
            refusals.on_refused(outcome, now)
        if (seconds := outcome.retry_after) is not None:
            cause = f"{outcome.error} with Retry-After: {max(seconds, SHORTEST_HOLD):.0f}"
            return BreakerDecision(is_host_failure, self._obey(cause, seconds, now))
        if sent_at < self.hold.tripped_at:
            return BreakerDecision(is_host_failure=True)
        cause = f"{outcome.error} without Retry-After"
        if not self._rules.learn or self._rules.on_trip == "stop" or self.hold.is_tripped:
            return BreakerDecision(is_host_failure, self._open(cause, now))
        if outcome.quota and is_spent:
            cause = f"{outcome.error} with no quota left"
            return BreakerDecision(is_host_failure, self._obey(cause, outcome.quota.seconds, now))
        if refusals.is_lasting and not is_late:
            return self._ask_for_check(now, f"{cause}, even at a slow pace")
        return BreakerDecision(is_host_failure)

    def _on_repeated_failure(self, outcome: Outcome, now: float) -> BreakerDecision:
        if self._failures.is_flaky or self._pending:
            decision = self._ask_for_check(now, None)
            if self._pending and outcome.status == 503 and self._rules.learn:
                self._pending.is_repeated_503 = True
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
            return self._ask_for_check(now, cause)
        return BreakerDecision(True, self._open(cause, now))

    def _on_error(
        self, url: str, outcome: Outcome, sent_at: float, now: float, *, had_failed: bool
    ) -> BreakerDecision:
        refusals = self._refusals
        is_refusal = self._is_refusal(outcome, now) and (refusals.count > 1 or not had_failed)
        if is_refusal and (refusals.is_late(sent_at) or self._pending):
            return self._ask_for_check(now, None) if self._pending else self._after_503()
        if is_refusal:
            refusals.on_refused(outcome, now)
        self._window.add(url, outcome)
        is_too_many = self._window.has_too_many_errors()
        is_too_many &= not is_refusal or refusals.count >= OUTAGE_LENGTH
        if is_too_many or (is_refusal and refusals.is_lasting):
            count = f"{len(self._window.failed_urls())} of the last {len(self._window)} requests"
            cause = f"{count} failed, the last with {outcome.error}"
            if self._was_check_wrong and not self._pending:
                self._was_check_wrong = False
                return BreakerDecision(True, self._open(cause, now))
            return self._ask_for_check(now, cause)
        is_series = is_refusal and refusals.count == OUTAGE_LENGTH
        if self._pending or is_series or (had_failed and self._failures.is_flaky):
            return self._ask_for_check(now, None)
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

    def _ask_for_check(self, now: float, trip_cause: str | None) -> BreakerDecision:
        # A limiter that has just refused a page must refuse the check too, so that goes at once.
        # After any other failure it waits, or a limiter could make a healthy host look broken.
        check_at = now
        if self.hold.is_tripped or not self._refusals.count:
            wait = max(self.pace.interval, WAIT_AFTER_PROBE if self.hold.is_tripped else 0)
            check_at = max(now, self.pace.sent_at + wait)
        self._pending = self._pending or _PendingCheck(check_at, None)
        self._pending.trip_cause = self._pending.trip_cause or trip_cause
        return BreakerDecision(needs_check=True)

    def _add_to_sample(self, outcome: Outcome, sent_at: float, now: float) -> Trip | None:
        if self.concurrency.record(outcome, sent_at, now):
            return self._open(f"the median latency is {self._window.median_latency():.2f} s", now)
        return None

    def _hold_for_quota(self, quota: Quota | None, now: float) -> Trip | None:
        longest = min(LONGEST_QUOTA_WAIT, self._rules.give_up_after)
        if quota and not quota.remaining and quota.seconds > longest:
            return self._obey(f"RateLimit: no quota for {quota.seconds:.0f} s", quota.seconds, now)
        return None

    def _obey(self, cause: str, seconds: float, now: float) -> Trip | None:
        was_held = now < self.hold.until
        seconds = max(seconds, SHORTEST_HOLD)
        self._trip(cause, now + seconds, now)
        return None if was_held else Trip(cause, seconds, is_retry_after=True)

    def _close(self) -> None:
        self.hold.close()
        self._failed_checks = 0

    def _open(self, cause: str, now: float) -> Trip:
        until = self.hold.next_cooldown(now)
        host_failures = self._failures.since_last_good().union(self._window.failed_urls())
        self._trip(cause, until, now)
        self._window.clear()
        return Trip(cause, until - now, host_failures=host_failures)

    def _trip(self, cause: str, until: float, now: float) -> None:
        self.hold.trip(cause, until, now)
        self.concurrency.drop_to_one(now)
        self._failures.is_flaky = True
