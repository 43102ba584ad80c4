"""Gathering visits and claims into batches, each of which is one transaction."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from crawlpolicy.crawl.map.dequeue import DequeueRequest
from crawlpolicy.crawl.map.transaction import MapTransaction, Supply
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.queues import QueueRow
from crawlpolicy.store.states import UNFINISHED
from crawlpolicy.store.thread import StoreThread

T = TypeVar("T")

# Together they keep a crash from repeating more than 100 pages or half a second's worth.
BATCH_PAGES = 40
MOST_UNWRITTEN = 80
BATCH_SECONDS = 0.25


class RunEnded(Exception):
    """Another process has ended the run."""


class CommitListener(Protocol):
    """Who learns of each commit."""

    def settle(self, visits: Sequence[Visit]) -> None: ...

    def stir(self, queues: Iterable[QueueRow]) -> None: ...


class BatchWriter:
    def __init__(
        self, thread: StoreThread, transaction: MapTransaction, reader: CommitListener
    ) -> None:
        self.transaction = transaction
        self.worker_count = 1
        self._thread = thread
        self._reader = reader
        self._visits: list[Visit] = []
        self._claims: list[tuple[DequeueRequest, asyncio.Future[Supply]]] = []
        self._pardoned: list[Visit] = []
        self.unwritten: set[Task] = set()
        """What has been fetched, and would be fetched again after a crash."""
        self._due = asyncio.Event()
        self._committed = asyncio.Event()
        self._is_writing = False

    def record(self, visit: Visit) -> None:
        self._visits.append(visit)
        self.unwritten.add(visit.task)
        if len(self._visits) >= BATCH_PAGES:
            self._due.set()

    def revive(self, visit: Visit) -> None:
        self._pardoned.append(visit)

    def hurry(self) -> None:
        """Write what there is now: someone has nothing to do until then."""
        if self._visits:
            self._due.set()

    async def claim(self, claim: DequeueRequest) -> Supply:
        supply: asyncio.Future[Supply] = asyncio.get_running_loop().create_future()
        self._claims.append((claim, supply))
        self._due.set()
        return await supply

    async def room(self) -> None:
        """Wait until another page may be fetched without risking too many repeats."""
        while len(self.unwritten) >= MOST_UNWRITTEN and self._is_writing:
            await self._committed.wait()

    async def written(self) -> None:
        """Wait until all that was recorded so far is committed."""
        done = self._committed
        self.hurry()
        if self._is_writing:
            await done.wait()

    async def transact(self, work: Callable[[MapBatch], T]) -> T:
        receipt = await self._thread.run(partial(self.transaction.transact, work))
        if receipt.run_status not in UNFINISHED:
            raise RunEnded
        self.worker_count = receipt.worker_count
        self._reader.stir(receipt.notified)
        return receipt.result

    async def keep_writing(self) -> None:
        """Commit batch after batch. An empty one is the run's heartbeat."""
        self._is_writing = True
        try:
            while True:
                await wait_at_most(self._due, BATCH_SECONDS)
                self._due.clear()
                await self.flush()
        finally:
            self._is_writing = False
            self._committed.set()

    async def flush(self) -> None:
        visits, claims, committed = self._visits, self._claims, self._committed
        self._visits, self._claims, self._committed = [], [], asyncio.Event()
        revived = [visit.task.url_id for visit in self._pardoned if visit.is_recorded]
        self._pardoned = [visit for visit in self._pardoned if not visit.is_recorded]
        wishes = [claim for claim, _ in claims]
        try:
            supplies = await self.transact(
                partial(self.transaction.exchange, visits=visits, claims=wishes, revived=revived)
            )
        finally:
            self.unwritten.difference_update(visit.task for visit in visits)
            committed.set()
        self._reader.settle(visits)
        for (_, waiter), supply in zip(claims, supplies, strict=True):
            if not waiter.done():
                waiter.set_result(supply)
