"""A gate: one limit, and the requests that are counted against it."""

from collections import deque
from math import inf

from crawlpolicy.impact.rules import Limit


class Gate:
    """Has `concurrency` places. A request takes one, and it rests for `delay` afterwards."""

    def __init__(self, limit: Limit, last_used: float = -inf) -> None:
        self.limit = limit
        self.concurrency = limit.concurrency
        self.delay = limit.delay
        self.in_flight = 0
        self._crawl_delays: dict[str, float] = {}
        # Ends rather than due times, so that a delay learnt later covers them too.
        self._ends: deque[float] = deque(maxlen=limit.concurrency)
        self._all_ended = last_used

    def obey_crawl_delay(self, origin: str, seconds: float) -> None:
        self._crawl_delays[origin] = seconds
        longest = max(self._crawl_delays.values())
        self.concurrency = 1 if longest else self.limit.concurrency
        self.delay = max(self.limit.delay, longest)

    def opens_at(self) -> float:
        """When a place is free: infinity while it takes the end of a request."""
        free = self.concurrency - self.in_flight
        if free <= 0:
            return inf
        last_end = self._ends[-free] if len(self._ends) >= free else -inf
        return max(last_end, self._all_ended) + self.delay

    def enter(self) -> None:
        self.in_flight += 1

    def leave(self, ended_at: float | None) -> None:
        """Give a place back. It does not rest if its request was never sent."""
        self.in_flight -= 1
        if ended_at is not None:
            self._ends.append(ended_at)
