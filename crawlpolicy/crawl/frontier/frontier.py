"""The frontier: it takes each origin's best URLs from the store, and sends them at their pace."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, inf

from crawlpolicy.crawl.cluster.balance import Assignment, rebalance
from crawlpolicy.crawl.cluster.liveness import Liveness, WorkerFenced
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.frontier.queues import OriginQueue, QueueSet, QueueState
from crawlpolicy.crawl.frontier.retries import Retries
from crawlpolicy.crawl.frontier.warming import CacheVerifier
from crawlpolicy.crawl.frontier.writer import BATCH_PAGES, BATCH_SECONDS, BatchWriter, RunEnded
from crawlpolicy.crawl.map.dequeue import DequeueRequest
from crawlpolicy.crawl.map.transaction import Access, MapTransaction, RunReset
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.errors import StoreError
from crawlpolicy.fetch.services import Services
from crawlpolicy.impact.permits import Permit
from crawlpolicy.impact.throttle import HostGaveUp
from crawlpolicy.policy.variants import Variant
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.queues import QueueRow
from crawlpolicy.store.states import Status
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.text import span
from crawlpolicy.urls import host_of

LONGEST_BUFFER = 128
ALL_BUFFERS = 8192
REFUSALS_AT_ONCE = 2000
# With the writer's batches, this keeps a crash from repeating more than 100 pages.
MOST_UNCOMMITTED = 80
TICK = 0.02
REBALANCE_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class ScheduledTask:
    """A task with the permit to request it now."""

    task: Task
    permit: Permit


class Frontier:
    """Decides which URL is requested next, and takes each result back. It lasts for the run.

    The spider and the pipeline use `next_requests`, `reschedule`, `mark_done` and `flush`. The
    other methods are for `Crawl`, which takes it through the variants.
    """

    _config: CrawlConfig
    _transaction: MapTransaction

    def __init__(self, thread: StoreThread, services: Services) -> None:
        self.writer = BatchWriter(thread, self)
        self._thread = thread
        self._services = services
        self._throttle = services.throttle
        self._scheduled: asyncio.Queue[ScheduledTask | None] = asyncio.Queue()
        self._changed = asyncio.Event()
        self._group: asyncio.TaskGroup | None = None
        self._reset(Variant())

    async def next_requests(self) -> AsyncIterator[ScheduledTask]:
        """Yield each task as soon as its host may be asked, until the crawl ends."""
        while scheduled := await self._scheduled.get():
            self._in_spider[scheduled.task] = scheduled.permit
            yield scheduled

    def reschedule(self, visit: Visit) -> Visit | None:
        """Queue the URL again if it needs a retry or a verification. Else return its result."""
        task = visit.task
        queue = self._queues.queue_of(task)
        if queue is None:
            return visit
        self._queues.count_response(queue, visit.elapsed or 0.0)
        if (wait := self._retries.wait_before_next_try(visit)) is not None:
            queue.retry(task, wait)
        elif result := self._verifier.advance(visit):
            return result
        else:
            queue.push_front(task)
        self._in_spider.pop(task, None)
        self._start(queue)
        return None

    def mark_done(self, visit: Visit) -> None:
        """Have a result committed."""
        if queue := self._take_back(visit):
            self.writer.add(replace(visit, page=None) if visit.page else visit)
            is_awaited = queue.state is QueueState.SNOOZED and self._is_urgent(queue)
            if visit.redirect or is_awaited or queue.state is QueueState.DRAINING:
                self.writer.flush_now()

    async def mark_done_and_wait(self, visit: Visit) -> Visit:
        """Commit a result now, and return it as the map shows it."""
        return await self.writer.add_and_wait(visit) if self._take_back(visit) else visit

    async def flush(self) -> None:
        """Commit the visits that ended after the crawl did."""
        # What cannot be written now is fetched again, and the worker says why.
        with suppress(RunReset, RunEnded, WorkerFenced, StoreError):
            await self.writer.flush()

    def begin(self, transaction: MapTransaction) -> None:
        """Start on a variant. Tasks from before are ignored when they come back."""
        self._transaction, self._config = transaction, transaction.config
        self._reset(transaction.variant, self._config.run_id)
        self.writer.begin(transaction)

    async def crawl(self, load_seeds: Callable[[], Awaitable[None]], liveness: Liveness) -> None:
        """Schedule URLs while the seeds are loaded, and until none is left."""
        async with asyncio.TaskGroup() as group:
            self._group = group
            background = [
                group.create_task(self.writer.keep_writing()),
                group.create_task(self._throttle.watch()),
            ]
            try:
                await self.rebalance(liveness)
                loading = group.create_task(self._load(load_seeds))
                await self._schedule_loop(loading, liveness)
            finally:
                self._group = None
                for each in background:
                    each.cancel()

    def waiting_for(self) -> str | None:
        """Name a slow response, or the next retry if retries are all that is left to send."""
        if self._throttle.in_flight or self._queues.ready:
            return self._throttle.slow_response
        due = [(queue.retry_at, queue.row.origin) for queue in self._queues.running]
        retry_at, origin = min(due, default=(inf, ""))
        left = retry_at - self._throttle.clock()
        return f"a retry at {host_of(origin)} in {span(left)}" if 0 < left < inf else None

    def close(self) -> None:
        """End `next_requests`."""
        self._scheduled.put_nowait(None)

    async def rebalance(self, liveness: Liveness) -> Assignment:
        """Take our part of the run's queues, and begin to pass on the rest."""
        drained = self._queues.drop_drained()
        assignment = await self.writer.transact(
            partial(rebalance, me=self._config.worker_id, liveness=liveness, passed_on=drained),
            Access.QUEUES,
        )
        self._notify(assignment.queues)
        self._queues.drain_surplus(assignment)
        return assignment

    def _reset_retries(self, urls: frozenset[str]) -> None:
        for task in self._retries.reset_retries(urls):
            if task in self._in_spider:
                self._to_requeue.add(task)
            else:
                self.writer.requeue(task.url_id)

    def on_committed(self, visits: Sequence[Visit]) -> None:
        for visit in visits:
            self._queues.remove(visit.task)
        if not self._queues.task_count:
            self._changed.set()

    def on_enqueued(self, queues: Iterable[QueueRow]) -> None:
        # With other workers, a queue that is new to us is not ours until the next rebalance.
        is_alone = self.writer.worker_count == 1
        self._notify(row for row in queues if is_alone or row.id in self._queues.queues)

    def _reset(self, variant: Variant, run_id: int = 1) -> None:
        policy = self._services.policy
        self._queues = QueueSet(self._throttle.clock)
        self._retries = Retries(policy.fetch.retries)
        self._throttle.on_host_failures = self._reset_retries
        self._throttle.checks.spare_url = self._spare_url
        self._verifier = CacheVerifier(policy, variant, run_id)
        self._in_spider: dict[Task, Permit] = {}
        """The tasks that the spider has, until it reschedules them or marks them as done."""
        self._to_requeue: set[Task] = set()

    def _spare_url(self, host: str) -> str | None:
        url = self._queues.spare_url(host)
        return None if url is None or key_of(url) in self._transaction.blocked else url

    def _take_back(self, visit: Visit) -> OriginQueue | None:
        """Return the queue of a task that is done, or nothing if it is from before a reset."""
        task = visit.task
        self._in_spider.pop(task, None)
        if task in self._to_requeue:
            self._to_requeue.remove(task)
            self.writer.requeue(task.url_id)
        return self._queues.queue_of(task)

    def _has_too_many_uncommitted(self) -> bool:
        """A page counts from the end of its response, however long it takes to process."""
        room = MOST_UNCOMMITTED - self.writer.uncommitted
        if len(self._in_spider) < room or not self.writer.is_writing:
            return False
        return (
            sum(p.sent_at is not None and not p.is_held for p in self._in_spider.values()) >= room
        )

    def _notify(self, rows: Iterable[QueueRow]) -> None:
        for row in rows:
            self._start(self._queues.notify(row))
        if self._queues.ready:
            self._changed.set()

    async def _load(self, load_seeds: Callable[[], Awaitable[None]]) -> None:
        await load_seeds()
        self._changed.set()

    async def _schedule_loop(self, loading: asyncio.Task[None], liveness: Liveness) -> None:
        """Give ready queues their time slices as there is room for them, until all is done."""
        queues, throttle = self._queues, self._throttle
        balanced_at, workers = throttle.clock(), self.writer.worker_count
        while True:
            self._changed.clear()
            is_idle = not (queues.ready or queues.running or queues.task_count) and loading.done()
            most = max(workers, self.writer.worker_count)
            # Rebalances take turns, so each of many workers does it less often.
            is_due = most > 1 and throttle.clock() - balanced_at >= REBALANCE_SECONDS * most / 2
            if is_idle or is_due:
                assignment = await self.rebalance(liveness)
                balanced_at, workers = throttle.clock(), self.writer.worker_count
                if is_idle and not assignment.is_any_waiting:
                    return
            # A queue takes a while to ask for permits, so only half of the room goes in one tick.
            room = max(ceil(throttle.places.room / 2), throttle.capacity - len(queues.running))
            for _ in range(min(room, len(queues.ready))):
                self._start(queues.start_slice(from_both_ends=throttle.places.has_silent_hosts))
            if not queues.ready:
                await wait_at_most(self._changed, REBALANCE_SECONDS)
            elif room > 0:
                await asyncio.gather(asyncio.sleep(TICK), self._thread.catch_up())
            else:
                await asyncio.sleep(TICK)

    def _start(self, queue: OriginQueue) -> None:
        queue.notify()
        if self._group and queue.has_work and queue not in self._queues.running:
            self._queues.running.add(queue)
            self._group.create_task(self._run(queue))

    async def _run(self, queue: OriginQueue) -> None:
        queues = self._queues
        while queue.has_work:
            if task := queues.next_task(queue):
                await self._dispatch(task)
            elif not (queue.may_dequeue and (size := self._prefetch_size(queue))):
                self._snooze(queue)
                await queue.wait()
            # Under a budget a slice is one dequeue, so that all seeds are served before any link.
            elif queues.ready and queue.tasks_in_slice >= (1 if self._config.is_limited else size):
                queues.end_slice(queue)
            else:
                await self._refill(queue, size)
        if not queue.tasks:
            queues.end_slice(queue)
        elif not queue.more:
            self._snooze(queue)
        queues.running.remove(queue)
        self._changed.set()

    async def _dispatch(self, task: Task) -> None:
        """Here a URL waits for its host."""
        try:
            permit = await self._throttle.acquire(task.url)
            while self._has_too_many_uncommitted():
                # An open page may be waiting for a request of its own, which needs the permit.
                self._throttle.release(permit)
                await self.writer.first_commit()
                permit = await self._throttle.acquire(task.url)
        except HostGaveUp as error:
            self.mark_done(Visit(task, Status.FAILED, str(error)))
            return
        if task.url_id in self._transaction.blocked:  # The edit has changed its row already.
            self._throttle.release(permit)
            self._queues.remove(task)
        else:
            self._scheduled.put_nowait(ScheduledTask(task, permit))

    def _snooze(self, queue: OriginQueue) -> None:
        self._queues.snooze(queue)
        if self._is_urgent(queue):
            self.writer.flush_now()

    def _is_urgent(self, queue: OriginQueue) -> bool:
        """Among many hosts, one whose delay outlasts a few batches needs no commit of its own."""
        if len(self._queues.running) < BATCH_PAGES:
            return True
        return self._throttle.slots.host(host_of(queue.row.origin)).delay < 4 * BATCH_SECONDS

    def _prefetch_size(self, queue: OriginQueue) -> int:
        """How many URLs to dequeue. It is few if a later discovery could outrank them."""
        concurrency = self._throttle.slots.host(host_of(queue.row.origin)).concurrency
        # A browser is slower than the network, and pages must not pile up before it.
        if not self._config.ranker.stable or self._config.policy.fetch.render:
            return max(concurrency - queue.under_way, 0)
        if self._config.is_limited:
            return concurrency
        return max(concurrency, min(LONGEST_BUFFER, ALL_BUFFERS // len(self._queues.running)))

    async def _refill(self, queue: OriginQueue, size: int) -> None:
        look_ahead = size
        while True:
            robots = await self._services.robots.fresh_entry(queue.row.origin)
            queue.more = False
            request = DequeueRequest(queue.row.id, size, list(queue.tasks), robots, look_ahead)
            is_urgent = look_ahead > size or self._is_urgent(queue)
            result = await self.writer.dequeue(request, is_urgent=is_urgent)
            self._queues.fill(queue, result.tasks)
            queue.more |= result.more
            if result.tasks or not result.more:
                return
            look_ahead = max(size, min(look_ahead * 8, REFUSALS_AT_ONCE))
