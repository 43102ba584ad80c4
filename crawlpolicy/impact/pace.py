"""The rate that a host's limiter allows, as learnt from its refusals.

Between two refusals, the rate that was accepted is at most the limit, and the rate at the second
refusal is above it. The search restarts between these bounds until they meet. That holds for a
limiter with a burst, without one, and with a fixed window.
"""

from dataclasses import dataclass, replace
from math import inf, log, sqrt

# The search ends when its bounds are this close, and the rate then stays this far under the lower.
CLOSE_BOUNDS = 1.1
MARGIN = 0.96
SAME_RATE = 0.1
# A limiter that counts in windows of time refuses for at least this long.
WINDOW_WAIT_SECONDS = 5.0
CLIMB_SECONDS, CLIMB_REQUESTS = 4.0, 8
# A higher rate is tried after both of these, and each time after twice as long.
STEADY_SECONDS, STEADY_REQUESTS = 60.0, 400
MOST_DOUBLINGS = 6
RETRY_GROWTH_SECONDS = 40.0
SLOWEST, FASTEST = 1 / 120, 1000.0
# Refusals that go on at this share of a rate that was once accepted do not depend on the rate.
USELESS_SHARE = 0.6
CLEAN_REQUESTS = 100
# The first requests are spaced a little, so that a refusal is back before a whole batch has left.
RAMP_REQUESTS, RAMP_INTERVAL, RAMP_CONCURRENCY = 32, 0.003, 4


@dataclass(slots=True)
class _Search:
    """Where the search for the limit stands."""

    rate: float
    """Requests a second, from start to start."""
    growth_seconds: float = 1.0
    """The time in which the rate grows by a factor of e. It is infinite while it is steady."""
    estimate: float | None = None
    ceiling: float = inf
    best: float = 0.0
    """The highest rate that was accepted since refusals became frequent."""
    accepted: int = 0
    seconds: float = 0.0
    """The intervals and waits since the last refusal. Idle time shows nothing, and is left out."""
    last: tuple[int, float] = (0, 1.0)
    """Those two figures between the two refusals before."""
    has_waited_long: bool = False
    has_windows: bool = False
    """Whether the limiter has twice accepted the same number of requests, with a long wait."""
    dense_refusals: int = 0
    steady_rate: float | None = None
    """The rate to return to, while a higher one is tried."""
    tries: int = 0
    restarts: int = 0


class Pace:
    """The least time between the starts of two requests to one host."""

    def __init__(self, concurrency: int) -> None:
        self.sent_at = -inf
        self.written_at = -inf
        self.learnt_at = -inf
        self._search: _Search | None = None
        self._before_refusal: _Search | None = None
        self._ramp = RAMP_REQUESTS if concurrency > RAMP_CONCURRENCY else 0
        self._is_binding = False
        self._is_waiting = False

    @property
    def interval(self) -> float:
        if self._search:
            return 1 / self._search.rate
        return RAMP_INTERVAL if self._ramp else 0.0

    @property
    def is_active(self) -> bool:
        return self._search is not None

    @property
    def learnt_rate(self) -> float | None:
        """The limit, once two refusals have shown it and as long as it seems to be there."""
        search = self._search
        return search.estimate if search and search.rate < 2 * search.ceiling else None

    def restore(self, rate: float, learnt_at: float) -> None:
        """Go on at a rate that another process has learnt, and try a higher one fairly soon."""
        if learnt_at > self.learnt_at + 1:
            self._search = _Search(rate, inf, rate, rate * CLOSE_BOUNDS)
            self._search.accepted = STEADY_REQUESTS // 2
            self._search.seconds = self._search.accepted / rate
            self.learnt_at = learnt_at

    def on_send(self, now: float) -> None:
        if search := self._search:
            interval, gap = 1 / search.rate, now - self.sent_at
            self._is_binding = gap < 1.25 * interval + 0.005
            search.seconds += gap if self._is_waiting else interval
            search.has_waited_long |= self._is_waiting and gap > WINDOW_WAIT_SECONDS
            search.accepted += 1
        self._ramp = max(self._ramp - 1, 0)
        self.sent_at, self._is_waiting = now, False

    def on_write(self, now: float) -> None:
        """A request has reached the wire. If that was late, the next one starts later too."""
        self.written_at, self.sent_at = now, max(self.sent_at, now - self.interval / 4)

    def on_accepted(self) -> None:
        search = self._search
        if not (search and self._is_binding):
            return
        if search.growth_seconds == inf:
            factor = 2 ** min(search.tries, MOST_DOUBLINGS)
            if min(search.seconds / STEADY_SECONDS, search.accepted / STEADY_REQUESTS) >= factor:
                search.steady_rate, search.growth_seconds = search.rate, RETRY_GROWTH_SECONDS
                search.tries += 1
            return
        if search.rate > 2 * search.ceiling:
            search.growth_seconds = min(search.growth_seconds, CLIMB_SECONDS)
        search.rate += min(search.rate / 2, 1) / search.growth_seconds
        if search.rate > FASTEST:
            self.forget()

    def on_refused(self, now: float, first_rate: float, *, is_repeat: bool) -> bool:
        """Lower the rate. Return False if that has turned out to be of no use.

        A repeat is a refusal with no accepted request since the last one.
        """
        search, self._is_waiting = self._search, True
        if not is_repeat:
            self._before_refusal = search and replace(search)
        if search is None or (is_repeat and self._before_refusal is None):
            self._search = _Search(max(first_rate, SLOWEST))
            return True
        search.accepted -= 1
        if is_repeat:
            return True
        self.learnt_at = now
        return self._restart(search)

    def undo_refusal(self) -> None:
        """Take back the last lowering, as those errors were not a limiter's."""
        self._search, self._is_waiting = self._before_refusal, False

    def forget(self) -> None:
        self._search = self._before_refusal = None

    def _restart(self, search: _Search) -> bool:
        accepted, seconds = max(search.accepted, 1), search.seconds or 1 / search.rate
        floor = min(accepted / seconds, search.rate)
        was_steady, steady_rate = search.growth_seconds == inf, search.steady_rate
        is_moved = was_steady or steady_rate or floor > search.ceiling
        ceiling = search.rate if is_moved else min(search.rate, search.ceiling)
        search.dense_refusals = search.dense_refusals + 1 if accepted <= 2 else 0
        if accepted >= CLEAN_REQUESTS or search.dense_refusals >= 3:
            search.best = 0.0
        elif accepted >= CLIMB_REQUESTS:
            search.best = max(search.best, floor)

        (last_accepted, last_seconds), search.last = search.last, (accepted, seconds)
        # The first figures include the slow start, and say little of the limiter's exact rate.
        is_second = search.restarts == 1
        search.restarts += 1
        search.has_windows |= search.has_waited_long and _is_same(accepted, last_accepted)
        if search.has_windows:
            both = (accepted + last_accepted) / (seconds + last_seconds)
            rate, search.growth_seconds = max(min(floor, both) * MARGIN, steady_rate or 0), inf
        elif steady_rate and search.tries == 1 and ceiling < 2 * steady_rate:
            rate, search.growth_seconds = steady_rate, inf
        elif _is_same(floor, last_accepted / last_seconds) and not (is_moved or is_second):
            # A limiter with a burst accepts its exact rate, however fast the requests come.
            rate = (accepted + last_accepted) / (seconds + last_seconds) * MARGIN
            search.growth_seconds = inf
        elif ceiling < floor * CLOSE_BOUNDS:
            rate, search.growth_seconds = floor * MARGIN, inf
        else:
            rate = max(sqrt(floor * ceiling), ceiling / 4)
            climb = max(CLIMB_SECONDS, CLIMB_REQUESTS / rate, 0 if is_moved else seconds)
            search.growth_seconds = climb / log(ceiling / rate)
        lowest = max(search.best * USELESS_SHARE, SLOWEST)
        search.rate = search.estimate = max(rate, lowest)
        search.ceiling = max(ceiling, search.rate)
        search.accepted, search.seconds, search.steady_rate = 0, 0.0, None
        return rate >= lowest


def _is_same(figure: float, other: float) -> bool:
    return abs(figure - other) < SAME_RATE * other
