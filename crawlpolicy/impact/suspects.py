"""Telling a broken page from a broken host."""

from collections import Counter
from math import inf

from crawlpolicy.impact.outcomes import Outcome

REMEMBERED_URLS = 1000
THROTTLES_EXCUSED = 3


class Suspects:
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
