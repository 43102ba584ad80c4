"""Sends one destination the events that it lacks, in order and at least once."""

import logging
import time
from collections.abc import Callable
from typing import Any, Protocol

from crawlpolicy.policy.kinds import DestinationEntry
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.secrets import redact
from crawlpolicy.reports.feed import FeedEvent, events_of
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.deliveries import DeliveryRow, load_deliveries, update_delivery
from crawlpolicy.store.site.feed import Feed
from crawlpolicy.text import printable, shortened

logger = logging.getLogger(__name__)

EVENTS_AT_ONCE = 25
BATCH_SECONDS = 1.0
LONGEST_ERROR = 400


class FeedDestination(Protocol):
    """A kind under `sync.to`. A static `describe(params)`, if it has one, names it in reports."""

    def send(self, event: FeedEvent) -> None:
        """Apply the event, or raise. The same event may come again."""


class Sender:
    """Moves one destination along the feed. Its cursor is saved only after the events are taken."""

    def __init__(
        self, store: Store, policy: Policy, entry: DestinationEntry, worker_id: int
    ) -> None:
        self._store = store
        self._policy = policy.name
        self._secrets = policy.source.secrets
        self._entry = entry
        self._worker_id = worker_id
        self._destination: FeedDestination | None = None
        self.id = key_of(entry.identity())
        self.name = self._clean(entry.label())

    def send_some(self, is_stopping: Callable[[], bool] = bool) -> bool:
        """Send a batch, and return whether there may be more. Raise DeliveryFailed on a failure."""
        with self._store.read() as connection:
            row = load_deliveries(connection, self._policy)[self.id]
            holder = row.worker_id
            is_taken = holder not in (None, self._worker_id)
            if holder is not None and is_taken and self._store.locks.is_held(connection, holder):
                return False
            rows = Feed(connection, self._policy).since(row.cursor, EVENTS_AT_ONCE, row.joined_at)
            events = list(events_of(connection, self._policy, rows))
        if holder != self._worker_id:
            # Read again once it is ours, since another process may have sent these meanwhile.
            return bool(events) and self._update(holder, worker_id=self._worker_id)
        if not events:
            self.release()
            return False
        self._send(row, events, is_stopping)
        return True

    def release(self) -> None:
        self._update(self._worker_id, worker_id=None)

    def _send(
        self, row: DeliveryRow, events: list[FeedEvent], is_stopping: Callable[[], bool]
    ) -> None:
        cursor, end = row.cursor, time.monotonic() + BATCH_SECONDS
        try:
            destination = self._destination = self._destination or self._entry.build()
            for event in events:
                destination.send(event)
                cursor = event.cursor
                if is_stopping() or time.monotonic() > end:
                    break
        except Exception as error:  # noqa: BLE001 - a destination may raise anything
            cause = self._clean(str(error).partition("\n\n")[0] or type(error).__name__)
            if row.error is None:
                logger.warning("cannot deliver to %s, and will try again: %s", self.name, cause)
            # Let go, so that a process with mended credentials can take over.
            self._update(self._worker_id, cursor=cursor, error=cause, worker_id=None)
            raise DeliveryFailed(cause) from None
        self._update(self._worker_id, cursor=cursor, error=None)

    def _update(self, holder: int | None, /, **values: Any) -> bool:
        with self._store.write(is_exclusive=False) as connection:
            return update_delivery(connection, self._policy, self.id, holder, **values)

    def _clean(self, text: str) -> str:
        return shortened(printable(redact(text, self._secrets)), LONGEST_ERROR)


class DeliveryFailed(Exception):
    """A destination has not taken an event. The cause is in the store."""
