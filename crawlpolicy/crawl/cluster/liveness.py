"""Detects dead workers, so that their leases can be taken over.

A worker's row is the fencing token for all its leases. Whoever takes them over removes the row, and
every write checks for it, so a worker that wakes up later can do no harm.
"""

import logging
import time
from collections.abc import Callable

from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs.workers import WorkerRow, remove_worker

logger = logging.getLogger(__name__)

LEASE_SECONDS = 20.0
"""How long a worker that holds its lock may miss its heartbeats."""
TRUSTED_SECONDS = LEASE_SECONDS / 2
"""How long after its last heartbeat a worker itself still sends requests."""
LOCKLESS_SECONDS = 2.0
"""How long a worker that has lost its lock may miss its heartbeats."""
LONGEST_GAP = 2.0
"""After a longer gap between two checks of a worker, its silence is timed afresh."""


class WorkerFenced(Exception):
    """Another worker has judged this one dead and removed its row, so it must stop."""

    def __init__(self) -> None:
        super().__init__("this worker was out of touch for too long, and others have taken over")


class Liveness:
    """Watches other workers' heartbeats. It uses only its own clock, so clocks need not agree."""

    def __init__(self, store: Store, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._store = store
        self._watched: dict[int, tuple[float, float, float]] = {}

    def remove_if_gone(self, connection: Connection, worker: WorkerRow) -> bool:
        """Remove the worker if it has been silent for too long. Return whether it was removed."""
        now = self._clock()
        heartbeat, since, checked_at = self._watched.get(worker.id, (None, now, now))
        # After a gap in the checks, it may be this process that was out of touch.
        if heartbeat != worker.seen_at or now - checked_at > LONGEST_GAP:
            since = now
        self._watched[worker.id] = (worker.seen_at, since, now)
        silence = now - since
        if checked_at - since < TRUSTED_SECONDS <= silence:
            logger.warning(
                "waiting for a worker that has been silent for %d s (%s); "
                "its hosts are taken over after %d s",
                *(silence, worker.process, LEASE_SECONDS),
            )
        if silence < LOCKLESS_SECONDS:
            return False
        if silence < LEASE_SECONDS and self._store.locks.is_held(connection, worker.id):
            return False
        remove_worker(connection, worker.id)
        self._store.locks.discard(worker.id)
        del self._watched[worker.id]
        return True
