"""A host's latest requests, measured against the breaker's `error_rate` and `latency`."""

from collections import deque
from collections.abc import Iterable
from statistics import median

from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.policy.sections.breaker import BreakerRules

DISTINCT_URLS = 3


class Window:
    """The outcomes of the last `window` requests to one host."""

    def __init__(self, rules: BreakerRules) -> None:
        self._rules = rules
        self._recent: deque[tuple[str, Outcome]] = deque(maxlen=max(rules.window, DISTINCT_URLS))

    def __len__(self) -> int:
        return len(self._recent)

    def add(self, url: str, outcome: Outcome) -> None:
        self._recent.append((url, outcome))

    def clear(self) -> None:
        self._recent.clear()

    def forget_503s(self, only_of: str | None) -> None:
        """Drop those that have turned out to be a rate limiter's: all, or those of one URL."""
        kept = [(u, o) for u, o in self._recent if o.status != 503 or only_of not in (None, u)]
        self._recent = deque(kept, self._recent.maxlen)

    def failed_urls(self) -> list[str]:
        """Return the URL of each failed request."""
        return [url for url, outcome in self._recent if outcome.error]

    def error_pressure(self) -> float:
        """Return the error rate divided by its limit. The window counts as at least half full."""
        size = max(len(self._recent), self._rules.window / 2)
        return len(self.failed_urls()) / size / self._rules.error_rate

    def has_too_many_errors(self) -> bool:
        return self.error_pressure() >= 1 and len(set(self.failed_urls())) >= DISTINCT_URLS

    def median_latency(self) -> float:
        return median(outcome.latency for _, outcome in self._recent)

    def is_too_slow(self) -> bool:
        is_enough = len({url for url, _ in self._recent}) >= DISTINCT_URLS
        is_enough &= len(self._recent) >= self._rules.window / 2
        return is_enough and self.slowness(outcome for _, outcome in self._recent) > 1

    def slowness(self, outcomes: Iterable[Outcome]) -> float:
        """Return the median latency of these outcomes, divided by its limit."""
        limit = self._rules.latency
        return median(outcome.latency for outcome in outcomes) / limit if limit else 0.0
