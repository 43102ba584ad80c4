"""Gathering visits and dequeue requests into batches, each of which is one transaction."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from crawlpolicy.crawl.map.dequeue import DequeueRequest, DequeueResult
from crawlpolicy.crawl.map.transaction import Access, MapTransaction
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.queues import QueueRow
from crawlpolicy.store.states import UNFINISHED
from crawlpolicy.store.thread import StoreThread

T = TypeVar("T")

BATCH_PAGES = 40
BATCH_SECONDS = 0.25


class RunEnded(Exception):
    """Another process has ended the run."""


class CommitListener(Protocol):
    """Learns what each commit has changed."""

    def on_committed(self, visits: Sequence[Visit]) -> None: ...

    def on_enqueued(self, queues: Iterable[QueueRow]) -> None: ...


class _Pending:
    """What the next commit will write, and who waits for it."""

    def __init__(self) -> None:
        self.visits: list[Visit] = []
        self.requeued: list[int] = []
        self.requests: dict[asyncio.Future[DequeueResult], DequeueRequest] = {}
        self.stored: Sequence[Visit] = self.visits
        self.done = asyncio.Event()


class BatchWriter:
    """The event loop's one way to the map. It commits batches on the store's thread."""

    def __init__(self, thread: StoreThread, listener: CommitListener) -> None:
        self.worker_count = 1
        self.is_writing = False
        self.uncommitted = 0
        """How many of the visits that it was given are not committed yet."""
        self._thread = thread
        self._listener = listener
        self._transaction: MapTransaction | None = None
        self._pending = _Pending()
        self._due = asyncio.Event()
        self._under_way: _Pending | None = None

    def begin(self, transaction: MapTransaction) -> None:
        """Write to this variant's map from now on. What a reset has left unwritten is dropped."""
        self._transaction, self._pending, self.uncommitted = transaction, _Pending(), 0

    def add(self, visit: Visit) -> None:
        self._pending.visits.append(visit)
        self.uncommitted += 1
        if len(self._pending.visits) >= BATCH_PAGES:
            self._due.set()

    async def add_and_wait(self, visit: Visit) -> Visit:
        """Commit a visit now, and return it as it was stored."""
        pending, index = self._pending, len(self._pending.visits)
        self.add(visit)
        self.flush_now()
        await self.next_commit()
        return pending.stored[index]

    def requeue(self, url_id: int) -> None:
        self._pending.requeued.append(url_id)

    def flush_now(self) -> None:
        """Do not wait for a full batch: someone has nothing to do until the commit."""
        if self._pending.visits:
            self._due.set()

    async def dequeue(self, request: DequeueRequest, *, is_urgent: bool = True) -> DequeueResult:
        result: asyncio.Future[DequeueResult] = asyncio.get_running_loop().create_future()
        self._pending.requests[result] = request
        if is_urgent:
            self._due.set()
        return await result

    async def next_commit(self) -> None:
        """Wait until all that was added so far is committed, or the writer stops."""
        if self.is_writing:
            await self._pending.done.wait()

    async def first_commit(self) -> None:
        """Wait for the commit that is under way, or else for the next."""
        if self._under_way:
            await self._under_way.done.wait()
        else:
            await self.next_commit()

    async def transact(self, work: Callable[[MapBatch], T], access: Access = Access.EXCLUSIVE) -> T:
        assert self._transaction is not None
        commit = await self._thread.run(partial(self._transaction.run, work, access))
        if commit.run_status not in UNFINISHED:
            raise RunEnded
        self.worker_count = commit.worker_count
        self._listener.on_enqueued(commit.enqueued_in)
        return commit.result

    async def keep_writing(self) -> None:
        """Commit batch after batch. An empty one shows that the run is active."""
        self.is_writing = True
        try:
            while True:
                await wait_at_most(self._due, BATCH_SECONDS)
                self._due.clear()
                await self.flush()
        finally:
            self.is_writing = False
            done, self._pending.done = self._pending.done, asyncio.Event()
            done.set()

    async def flush(self) -> None:
        if self._transaction is None:
            return
        pending, self._pending = self._pending, _Pending()
        work = partial(
            self._transaction.commit_and_dequeue,
            visits=pending.visits,
            requests=list(pending.requests.values()),
            requeued=pending.requeued,
        )
        self._under_way = pending
        try:
            pending.stored, results = await self.transact(work, Access.CONCURRENT)
        finally:
            self._under_way = None
            self.uncommitted -= len(pending.visits)
            pending.done.set()
        self._listener.on_committed(pending.visits)
        for future, result in zip(pending.requests, results, strict=True):
            if not future.done():
                future.set_result(result)
