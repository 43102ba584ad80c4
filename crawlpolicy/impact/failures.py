"""The failures of single URLs, which tell a broken page from a broken host."""

from collections import Counter
from math import inf

from crawlpolicy.impact.outcomes import Outcome

REMEMBERED_URLS = 1000
MAX_THROTTLES_PER_URL = 3


class FailureTracker:
    """Remembers which URLs of one host have failed.

    A page seems to be at fault if it fails again after its host has served another page.
    """

    def __init__(self) -> None:
        self.is_flaky = False
        """Whether the host has failed good pages before. Then a repeated failure is in doubt."""
        self._first_failed_at: dict[str, float] = {}
        self._throttles: Counter[str] = Counter()
        self._last_good_sent_at = -inf

    def has_failed(self, url: str) -> bool:
        return url in self._first_failed_at

    def since_last_good(self) -> frozenset[str]:
        """Return the URLs that have first failed after the last good request was sent."""
        since = self._last_good_sent_at
        return frozenset(url for url, at in self._first_failed_at.items() if at >= since)

    def record(self, url: str, outcome: Outcome, sent_at: float, now: float) -> bool:
        """Return whether this outcome seems to be the page's own fault."""
        if outcome.error is None:
            if not outcome.is_cached:
                self._last_good_sent_at = max(self._last_good_sent_at, sent_at)
            self.is_flaky |= self._forget(url)
            return False
        self.is_flaky |= outcome.throttled
        if len(self._first_failed_at) >= REMEMBERED_URLS:
            self._forget(next(iter(self._first_failed_at)))
        is_page_failure = self._first_failed_at.setdefault(url, now) < self._last_good_sent_at
        if is_page_failure and (outcome.throttled or outcome.status == 503):
            self._throttles[url] += 1
        return is_page_failure

    def may_be_throttled(self, url: str) -> bool:
        """Return whether to blame a rate limit, which hits one URL only a few times."""
        return self._throttles[url] <= MAX_THROTTLES_PER_URL

    def _forget(self, url: str) -> bool:
        had_failed = self._first_failed_at.pop(url, None) is not None
        if had_failed:
            self._throttles.pop(url, None)
        return had_failed
