"""A gate: one limit, and the requests that are counted against it."""

from collections import deque
from math import inf

from crawlpolicy.impact.rules import Limit


class Gate:
    """Has `concurrency` places. A request takes one, and it rests for `delay` afterwards."""

    def __init__(self, name: str, limit: Limit) -> None:
        self.name = name
        self.limit = limit
        self.concurrency = limit.concurrency
        self.delay = limit.delay
        self.in_flight = 0
        self.is_ours = True
        """False while it is not known what other processes have done here."""
        self.others_ended_at = -inf
        # Ends rather than due times, so that a delay learnt later covers them too.
        self._ends: deque[float] = deque(maxlen=limit.concurrency)

    @property
    def places(self) -> int:
        return self.concurrency

    @property
    def last_end(self) -> float:
        return max(self._ends[-1] if self._ends else -inf, self.others_ended_at)

    def free_since(self) -> float:
        """When the next place was given back: infinity while all are taken."""
        free = self.places - self.in_flight
        if free <= 0:
            return inf
        return max(self._ends[-free] if len(self._ends) >= free else -inf, self.others_ended_at)

    def rests_since(self) -> float | None:
        """As `free_since`, but nothing for a place that this process has not used yet."""
        return self.free_since() if len(self._ends) >= self.places - self.in_flight else None

    def opens_at(self) -> float:
        return self.free_since() + self.delay if self.is_ours else inf

    def why_shut(self, _now: float) -> str:
        if not self.is_ours:
            return f"its turn at {self.name}"
        return f"the delay of {self.delay:g} s at {self.name}"

    def enter(self) -> None:
        self.in_flight += 1

    def leave(self, ended_at: float | None) -> None:
        """Give a place back. It does not rest if its request was never sent."""
        self.in_flight -= 1
        if ended_at is not None:
            self._ends.append(ended_at)
