"""How long to wait after a 429 or 503, and whether it came from a rate limiter."""

from math import inf

from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.impact.pace import Pace

FIRST_WAIT_AFTER_429 = 1.0
# Short at first, since a 503 may be just one broken page.
WAITS = (0.06, 0.45, 1.0, 2.0, 4.0)
LONGEST_SERIES_SECONDS = 7.0
# A limiter lets a request through after a short wait. This many 503s in a row are an outage.
OUTAGE_LENGTH = 3
REQUESTS_BEFORE_OUTAGE = 5
FIRST_PAUSE, LONGEST_PAUSE = 10.0, 600.0


class Refusals:
    """The present series of refusals of one host, which any accepted request ends."""

    def __init__(self, pace: Pace, longest_wait: float) -> None:
        self.count = 0
        self.wait_until = -inf
        self.is_limiter_known = False
        """Whether a URL that was refused has been served at the lower rate."""
        self._pace = pace
        self._longest_wait = longest_wait
        self._wait = self._waited = 0.0
        self._began_at = self._last_at = self._ignore_503_until = -inf
        self._pause = FIRST_PAUSE
        self._accepted = 0
        self._spaced_at = inf
        self._is_certain = self._was_paced = False

    @property
    def is_lasting(self) -> bool:
        """Whether the refusals go on although the waits between them have become long."""
        is_long = self._waited > LONGEST_SERIES_SECONDS or self.count > len(WAITS)
        return is_long and self.count >= OUTAGE_LENGTH

    def heeds_503(self, now: float) -> bool:
        return now >= self._ignore_503_until

    def is_late(self, sent_at: float) -> bool:
        """Return whether a request had left before the last refusal came back."""
        return sent_at < self._last_at

    def on_refused(self, outcome: Outcome, now: float) -> None:
        pace, is_429 = self._pace, outcome.status == 429
        if not self.count:
            self._began_at, self._wait, self._waited = now, 0.0, 0.0
            self._is_certain, self._was_paced = False, pace.is_active
        self._is_certain |= is_429
        self._waited += self._wait
        wait = WAITS[min(self.count, len(WAITS) - 1)]
        if is_429 and not self._was_paced:
            wait = max(wait, FIRST_WAIT_AFTER_429)
        self._wait = min(max(wait, 2 * self._wait), self._longest_wait)
        is_useful = pace.on_refused(now, 1 / self._wait, is_repeat=self.count > 0)
        if self._was_paced and not self.count:
            self._wait = pace.interval
        self.count, self._last_at, self.wait_until = self.count + 1, now, now + self._wait
        if not (is_useful or is_429):
            self.distrust_503(now)
            pace.forget()

    def on_accepted(self, sent_at: float, *, had_failed: bool) -> bool:
        """Return whether this ends a series that a limiter has caused."""
        if sent_at >= self._spaced_at:
            self._spaced_at = inf
            if had_failed:
                self.is_limiter_known = True
                self.trust_503()
        self._pace.on_accepted()
        self._accepted += 1
        if not self.count or sent_at < self._began_at:
            return False
        is_outage = self.count >= OUTAGE_LENGTH + (not self._was_paced) and not self._is_certain
        is_outage &= self._accepted > REQUESTS_BEFORE_OUTAGE
        if is_outage:
            self._pace.undo_refusal()
        self.count = self._accepted = 0
        return not is_outage

    def blame_pages(self, now: float) -> None:
        """End the series, as the host has just served another page without any wait."""
        if self.count:
            self._pace.undo_refusal()
            self.count, self.wait_until = 0, -inf
            self.distrust_503(now)

    def space_next(self, now: float) -> None:
        """Delay the next request. If a failed page is then served, a limiter had refused it.

        Without this, health checks could take all the requests that the limiter allows.
        """
        self.wait_until = self._spaced_at = now + FIRST_WAIT_AFTER_429

    def distrust_503(self, now: float) -> None:
        """For a while, take 503 for an ordinary error."""
        if self.heeds_503(now):
            self._ignore_503_until = now + self._pause
            self._pause = min(self._pause * 2, LONGEST_PAUSE)

    def trust_503(self) -> None:
        self._ignore_503_until = -inf
