"""Narrows a host's concurrency when its origin slows down under our own requests."""

from collections import deque
from math import inf
from statistics import fmean, median, pstdev

LEAST_SLOWDOWN_SECONDS = 0.1
WATCHED, MEASURED = 12, 8
# Latencies that deviate by more than this share of their mean need a larger sample.
WIDE_SPREAD = 0.4
FIRST_PAUSE, LONGEST_PAUSE = 60.0, 3600.0


class Slowdown:
    """Compares an origin's latency with its unloaded latency, and tests whether narrowing helps.

    A queue at the origin delays every answer, while pages that are merely slow leave others fast.
    So the sign to narrow is that even the fastest recent answers are slow.
    """

    def __init__(self, factor: float, concurrency: int) -> None:
        self.concurrency = concurrency
        self.unloaded: float | None = None
        self.learnt_at = -inf
        self._factor = factor
        self._widest = concurrency
        self._latencies: deque[float] = deque(maxlen=max(WATCHED, min(concurrency * 3 // 2, 96)))
        self._resized_at = self._paused_until = -inf
        self._pause = FIRST_PAUSE
        self._seen = 0
        self._fast_limit = 0.0
        """An answer within this time has met no queue."""
        self._is_unloaded_known = False
        self._before: tuple[int, int, float] | None = None
        """The limit, the requests in flight and the latency before a narrowing not yet judged."""

    @property
    def learnt_concurrency(self) -> int | None:
        is_known = self.concurrency < self._widest and self.learnt_at > -inf
        return self.concurrency if is_known else None

    def restore(self, concurrency: int, unloaded: float, learnt_at: float) -> None:
        if self._factor and learnt_at > self.learnt_at + 1:
            self.concurrency, self.unloaded = min(concurrency, self._widest), unloaded
            self.learnt_at, self._is_unloaded_known = learnt_at, True

    def record(self, latency: float, in_flight: int, sent_at: float, now: float) -> None:
        """Take one answer of the origin. `in_flight` includes its request."""
        if not self._factor or sent_at < self._resized_at:
            return
        self._latencies.append(latency)
        if self.concurrency == self._widest:
            self._watch(in_flight, now)
        elif self._is_sample_complete():
            self._regulate(in_flight, now)

    def _is_sample_complete(self) -> bool:
        latencies = self._latencies
        if len(latencies) == latencies.maxlen:
            return True
        is_enough = len(latencies) >= max(MEASURED, self.concurrency)
        return is_enough and pstdev(latencies) < WIDE_SPREAD * fmean(latencies)

    @property
    def _limit(self) -> float:
        unloaded = self.unloaded or 0.0
        return max(unloaded * self._factor, unloaded + LEAST_SLOWDOWN_SECONDS)

    def _watch(self, in_flight: int, now: float) -> None:
        latencies, self._seen = self._latencies, self._seen + 1
        if len(latencies) != latencies.maxlen:
            return
        if self.unloaded is None:
            self.unloaded = sorted(latencies)[1]
            self._fast_limit = self._limit
        elif self._seen % len(latencies) == 0:
            typical = self._typical()
            has_room = sorted(latencies)[1] <= min(self._fast_limit, typical / 2)
            self.unloaded = typical if has_room else min(self.unloaded, typical)
        if latencies[-1] > self._limit and in_flight > 1 and now >= self._paused_until:
            fast = sorted(latencies)[1]
            if fast > max(self._limit, median(latencies) / 2):
                self._narrow(in_flight, self._typical(), now)

    def _regulate(self, in_flight: int, now: float) -> None:
        latency, before, self._before = self._typical(), self._before, None
        if before:
            former_limit, former_in_flight, former_latency = before
            # A full queue would shrink in proportion. Half of that effect counts as help.
            if latency > former_latency * (1 + self.concurrency / former_in_flight) / 2:
                self.unloaded, self._paused_until = latency, now + self._pause
                self._pause = min(self._pause * 2, LONGEST_PAUSE)
                self._is_unloaded_known = True
                self._resize(former_limit, now)
                return
            self.learnt_at = now
        if self.concurrency == 1 or latency < (self.unloaded or inf):
            self.unloaded = latency
        wider = self.concurrency + max(self.concurrency // 4, 1)
        # The first answers may have met a queue too, so the first narrowing goes on while it helps.
        is_falling = before and not self._is_unloaded_known and latency > LEAST_SLOWDOWN_SECONDS
        if (is_falling or latency > self._limit) and in_flight > 1:
            self._narrow(in_flight, latency, now)
        elif latency * wider / self.concurrency <= self._limit or self.concurrency == 1:
            self._resize(wider, now)
        else:
            self._latencies.clear()

    def _typical(self) -> float:
        """Return the mean without the fastest and the slowest."""
        return fmean(sorted(self._latencies)[1:-1])

    def _narrow(self, in_flight: int, latency: float, now: float) -> None:
        self._before = (self.concurrency, in_flight, latency)
        self._resize((min(in_flight, self.concurrency) + 1) // 2, now)

    def _resize(self, concurrency: int, now: float) -> None:
        self.concurrency, self._resized_at = min(concurrency, self._widest), now
        self._latencies.clear()
