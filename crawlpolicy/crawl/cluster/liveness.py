"""Deciding that another worker is gone, so that what it holds can be taken over.

A worker's row is the token for all its leases. Whoever takes them over removes the row, and every
write checks for it, so a worker that wakes up later can do no harm.
"""

import time

from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs.workers import WorkerRow, remove_worker

LEASE_SECONDS = 20.0
"""How long a worker that holds its lock may miss its heartbeats."""
TRUSTED_SECONDS = LEASE_SECONDS / 2
"""How long after its last heartbeat a worker itself still sends requests."""
LOCKLESS_SECONDS = 2.0
LONGEST_GAP = 2.0


class WorkerFenced(Exception):
    """Others have taken this worker for dead."""

    def __init__(self) -> None:
        super().__init__("this worker was out of touch for too long, and others have taken over")


class Liveness:
    """Goes by what it has watched itself, so no two clocks need to agree."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._watched: dict[int, tuple[float, float, float]] = {}

    def remove_if_gone(self, connection: Connection, worker: WorkerRow) -> bool:
        now = time.monotonic()
        beat, since, last_look = self._watched.get(worker.id, (None, now, now))
        # If we have not been looking, we may be the ones who were away.
        if beat != worker.seen_at or now - last_look > LONGEST_GAP:
            since = now
        self._watched[worker.id] = (worker.seen_at, since, now)
        silence = now - since
        if silence < LOCKLESS_SECONDS:
            return False
        if silence < LEASE_SECONDS and self._store.locks.is_held(connection, worker.id):
            return False
        remove_worker(connection, worker.id)
        self._store.locks.discard(worker.id)
        del self._watched[worker.id]
        return True
