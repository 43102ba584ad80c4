"""Lowering a host's concurrency as errors or latency near their limits, and raising it again."""

from math import inf

from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.impact.window import Window

MIN_SAMPLE_SIZE = 3
# These are fractions of a limit. Concurrency falls above NEAR, and rises below CLEAR.
NEAR, CLEAR = 0.8, 0.6


class AdaptiveConcurrency:
    """The concurrency that errors and `latency` allow one host at present."""

    def __init__(self, most: int, window: Window) -> None:
        self.value = self._most = most
        self._window = window
        self._sample: list[Outcome] = []
        self._resized_at = -inf

    def record(self, outcome: Outcome, sent_at: float, now: float) -> bool:
        """Return whether the host is too slow even for one request at a time."""
        # Only requests sent at the present concurrency show whether it is right.
        if sent_at < self._resized_at:
            return False
        self._sample.append(outcome)
        if len(self._sample) < max(self.value, MIN_SAMPLE_SIZE):
            return False
        outcomes, self._sample = self._sample, []
        slowness = self._window.slowness(outcomes)
        if slowness > 1 and self.value == 1 and self._window.is_too_slow():
            return True
        if slowness > NEAR:
            self._resize(min(int(self.value * NEAR / slowness), self.value - 1), now)
        elif any(each.error for each in outcomes) and self._window.error_pressure() > CLEAR:
            self._resize(self.value // 2, now)
        elif slowness < CLEAR:
            self.raise_by_one(now)
        return False

    def raise_by_one(self, now: float) -> None:
        self._resize(min(self.value + 1, self._most), now)

    def drop_to_one(self, now: float) -> None:
        self.value, self._resized_at = 1, now
        self._sample.clear()

    def _resize(self, value: int, now: float) -> None:
        if (value := max(value, 1)) != self.value:
            self.value, self._resized_at = value, now
