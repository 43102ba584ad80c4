"""Delivers in the background, on one thread for each destination, so that none delays another."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from threading import Event, Thread

from crawlpolicy.delivery.sender import DeliveryFailed, Sender
from crawlpolicy.errors import StoreError
from crawlpolicy.policy.schema import Policy
from crawlpolicy.reports.feed import report_destinations
from crawlpolicy.reports.records import DestinationReport
from crawlpolicy.store.database import Store
from crawlpolicy.store.site.deliveries import list_destinations

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
LONGEST_WAIT = 60.0
LONGEST_HURRIED_WAIT = 4.0
STOP_SECONDS = 2.0


class Delivery:
    """Keeps one policy's destinations up with its feed, from `start` until `stop`."""

    def __init__(self, store: Store, policy: Policy, worker_id: int) -> None:
        self.policy = policy
        self._store = store
        entries = policy.sync.to if policy.sync else ()
        senders = (Sender(store, policy, entry, worker_id) for entry in entries)
        self._senders = {sender.id: sender for sender in senders}
        self._stopping = Event()
        self._longest_wait = LONGEST_WAIT
        self._threads: list[tuple[Thread, Event]] = []

    def start(self) -> None:
        if self.policy.sync is None:
            return
        with self._store.write() as connection:
            names = {id_: sender.name for id_, sender in self._senders.items()}
            list_destinations(connection, self.policy.name, names)
        for sender in self._senders.values():
            wake = Event()
            thread = Thread(target=self._deliver, args=(sender, wake), name="delivery", daemon=True)
            self._threads.append((thread, wake))
            thread.start()

    def hurry(self) -> None:
        """Try at once, and from here on often: the run is about to end."""
        self._longest_wait = LONGEST_HURRIED_WAIT
        for _, wake in self._threads:
            wake.set()

    def behind(self) -> list[DestinationReport]:
        if not self._senders:
            return []
        with self._store.read() as connection:
            reports = report_destinations(connection, self.policy.name, self._senders)
        return [each for each in reports if each.pending]

    def stop(self, seconds: float = STOP_SECONDS) -> bool:
        """Return whether every thread has ended within that time."""
        self._stopping.set()
        self.hurry()
        end = time.monotonic() + seconds
        for thread, _ in self._threads:
            thread.join(max(end - time.monotonic(), 0))
        return not any(thread.is_alive() for thread, _ in self._threads)

    def _deliver(self, sender: Sender, wake: Event) -> None:
        wait = POLL_SECONDS
        while not self._stopping.is_set():
            try:
                while not self._stopping.is_set() and sender.send_some(self._stopping.is_set):
                    pass
                wait = POLL_SECONDS
            except (DeliveryFailed, StoreError):
                wait = min(wait * 2, self._longest_wait)
            except Exception:
                logger.exception("delivery to %s failed, and is tried again", sender.name)
                wait = self._longest_wait
            if not self._stopping.is_set() and wake.wait(wait):
                wake.clear()
        with suppress(StoreError):
            sender.release()


class FolderDelivery:
    """Delivers for all the policies of `serve`, as their files come, change and go."""

    def __init__(self, store: Store, worker_id: int) -> None:
        self._store = store
        self._worker_id = worker_id
        self._running: dict[str, Delivery] = {}
        self._ending: set[str] = set()

    def follow(self, policies: Iterable[Policy]) -> None:
        wanted = {policy.name: policy for policy in policies if policy.sync}
        for name, delivery in list(self._running.items()):
            if wanted.get(name) is not delivery.policy:
                self._ending.add(name)
            # Two threads of one process would both count as the destination's worker.
            if name in self._ending and delivery.stop(0):
                self._ending.remove(name)
                del self._running[name]
        for name in wanted.keys() - self._running.keys():
            delivery = Delivery(self._store, wanted[name], self._worker_id)
            delivery.start()
            self._running[name] = delivery

    def stop(self) -> None:
        for seconds in (0, STOP_SECONDS):
            for delivery in self._running.values():
                delivery.stop(seconds)
