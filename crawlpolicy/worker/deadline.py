"""Counting the time that a run has worked, and ending it at `schedule.deadline`."""

from crawlpolicy.crawl.cluster.liveness import LEASE_SECONDS
from crawlpolicy.errors import CannotGoOn
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.states import RunStatus


class Deadline:
    """One worker's count of its run's time. Workers go by the highest count, not by the sum."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._worked = 0.0
        self._epoch: int | None = None
        self._counted_at: float | None = None

    def count(self, run: RunRow, now: float) -> float:
        """Return the seconds that the run has been processing."""
        is_processing = run.status == RunStatus.PROCESSING and not run.keep_state
        if run.epoch != self._epoch:  # It may have been reset.
            self._epoch, self._worked = run.epoch, 0.0
        elif is_processing and self._counted_at is not None:
            # In a longer gap the process was suspended, or the store was away.
            self._worked += min(max(now - self._counted_at, 0.0), LEASE_SECONDS)
        self._counted_at = now if is_processing else None
        self._worked = max(self._worked, run.worked_seconds or 0.0)
        return self._worked

    def check(self) -> None:
        if self._seconds is not None and self._worked >= self._seconds:
            raise CannotGoOn(
                f"schedule.deadline of {self._seconds:g} s was reached before the crawl had "
                "ended; raise it, or narrow the crawl"
            )
