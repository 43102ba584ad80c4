"""The frontier: each queue draws its best URLs from the store and lets them go at its own pace."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

from crawlpolicy.crawl.cluster.balance import Assignment, rebalance
from crawlpolicy.crawl.cluster.liveness import Liveness
from crawlpolicy.crawl.frontier.queues import OriginQueue, QueueSet
from crawlpolicy.crawl.frontier.retries import HealthProbe, Retries
from crawlpolicy.crawl.frontier.warming import Warmer
from crawlpolicy.crawl.frontier.writer import BatchWriter
from crawlpolicy.crawl.map.dequeue import DequeueRequest
from crawlpolicy.crawl.map.transaction import MapTransaction
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.fetch.services import Network
from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.permits import Permit
from crawlpolicy.impact.slots import HostSlot
from crawlpolicy.impact.throttle import HostGaveUp
from crawlpolicy.store.map.queues import QueueRow
from crawlpolicy.store.states import Status
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.urls import host_of

LONGEST_BUFFER = 128
ALL_BUFFERS = 8192
REFUSALS_AT_ONCE = 2000
TICK = 0.02
REBALANCE_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class ScheduledTask:
    """A URL whose host may be asked now."""

    task: Task
    permit: Permit


class Frontier:
    """Serves one variant."""

    def __init__(
        self,
        thread: StoreThread,
        transaction: MapTransaction,
        network: Network,
        liveness: Liveness,
        release: Callable[[ScheduledTask], None],
    ) -> None:
        self.writer = BatchWriter(thread, transaction, self)
        self._thread = thread
        self._config = transaction.config
        self._throttle = network.throttle
        self._robots = network.robots
        self._release = release
        self._held = QueueSet()
        self._retries = Retries(transaction.config.policy.fetch.retries)
        self._witnesses = HealthProbe(network.client)
        self._warmer = Warmer(transaction.config.policy, transaction.variant)
        self._liveness = liveness
        self._served = 0
        self._news = asyncio.Event()
        self._group: asyncio.TaskGroup | None = None

    async def drain(self, sow: Callable[[], Awaitable[None]]) -> None:
        """Release URLs while `sow` adds the seeds, and until none is left."""
        async with asyncio.TaskGroup() as group:
            self._group = group
            chores = [
                group.create_task(chore)
                for chore in (self.writer.keep_writing(), self._throttle.watch())
            ]
            try:
                await self.take_share()
                sowing = group.create_task(self._sow(sow))
                await self._tend(sowing)
            finally:
                self._group = None
                for chore in chores:
                    chore.cancel()

    def note_answer(self, task: Task) -> None:
        if self._held.queue_of(task):
            self.writer.unwritten.add(task)

    def conclude(self, visit: Visit) -> Visit | None:
        """Return the visit to record, or nothing if its URL has been taken back for another."""
        queue = self._held.queue_of(visit.task)
        if queue is None:
            return visit
        self._held.charge(queue, visit.elapsed or 0.0)
        if (wait := self._retries.wait_before_next_try(visit)) is not None:
            queue.retry(visit.task, wait)
        elif final := self._warmer.conclude(visit):
            return final
        else:
            queue.repeat(visit.task)
        self.writer.unwritten.discard(visit.task)
        self._rouse(queue)
        return None

    def after_trip(self, host: HostSlot, trip: Trip) -> None:
        for visit in self._retries.pardon(trip.host_failures):
            self.writer.revive(visit)
        if trip.is_doubtful and self._group:
            self._group.create_task(self._witnesses.call(host.name))

    def record(self, visit: Visit) -> None:
        self._witnesses.note(visit)
        if queue := self._held.queue_of(visit.task):
            self.writer.record(visit)
            if queue.is_starved:
                self.writer.hurry()

    def settle(self, visits: Sequence[Visit]) -> None:
        for visit in visits:
            self._held.settle(visit.task)
        if not self._held.taken:
            self._news.set()

    def stir(self, queues: Iterable[QueueRow]) -> None:
        # With company, a queue that is new to us is not ours until the hosts are shared out.
        is_alone = self.writer.worker_count == 1
        self._take_up(row for row in queues if is_alone or row.id in self._held.queues)

    async def take_share(self) -> Assignment:
        me, drained = self._config.worker_id, self._held.drop_drained()
        share = await self.writer.transact(
            partial(rebalance, me=me, liveness=self._liveness, passed_on=drained)
        )
        self._take_up(share.queues)
        self._held.drain_surplus(share)
        return share

    def _take_up(self, queues: Iterable[QueueRow]) -> None:
        for row in queues:
            self._rouse(self._held.take_up(row))
        if self._held.line:
            self._news.set()

    async def _sow(self, sow: Callable[[], Awaitable[None]]) -> None:
        await sow()
        self._news.set()

    async def _tend(self, sowing: asyncio.Task[None]) -> None:
        """Give queues their turns as there is room for them, until all is done."""
        shared_at, worker_count = time.monotonic(), self.writer.worker_count
        while True:
            self._news.clear()
            is_idle = not (self._held.line or self._served or self._held.taken) and sowing.done()
            has_company = max(worker_count, self.writer.worker_count) > 1
            if is_idle or (has_company and time.monotonic() - shared_at >= REBALANCE_SECONDS):
                share = await self.take_share()
                shared_at, worker_count = time.monotonic(), self.writer.worker_count
                if is_idle and not share.is_any_waiting:
                    return
            # A queue takes a while to use its turn, so only half of the room goes in one tick.
            room = max(ceil(self._throttle.room / 2), self._throttle.capacity - self._served)
            for _ in range(min(room, len(self._held.line))):
                self._rouse(self._held.give_turn())
            if not self._held.line:
                await wait_at_most(self._news, REBALANCE_SECONDS)
            elif room > 0:
                await asyncio.gather(asyncio.sleep(TICK), self._thread.catch_up())
            else:
                await asyncio.sleep(TICK)

    def _rouse(self, queue: OriginQueue) -> None:
        queue.wake()
        if self._group and queue.has_work and not queue.is_served:
            queue.is_served = True
            self._served += 1
            self._group.create_task(self._serve(queue))

    async def _serve(self, queue: OriginQueue) -> None:
        while queue.has_work:
            if task := queue.pop():
                queue.is_starved = False
                await self._let_go(task)
            elif not (queue.may_claim and (size := self._appetite(queue))):
                self._starve(queue)
                await queue.doze()
            # Under a budget a turn is one claim, so that seeds get their turns before links do.
            elif self._held.line and queue.taken_in_turn >= (
                1 if self._config.is_limited else size
            ):
                self._held.end_turn(queue)
            else:
                await self._refill(queue, size)
        if not queue.taken:
            self._held.end_turn(queue)
        elif not queue.more:
            self._starve(queue)
        queue.is_served = False
        self._served -= 1
        self._news.set()

    async def _let_go(self, task: Task) -> None:
        try:
            self._release(ScheduledTask(task, await self._throttle.acquire(task.url)))
        except HostGaveUp as error:
            self.record(Visit(task, Status.FAILED, str(error), is_recorded=True))

    def _starve(self, queue: OriginQueue) -> None:
        queue.is_starved = True
        self.writer.hurry()

    def _appetite(self, queue: OriginQueue) -> int:
        """How many URLs a queue may take ahead, without taking the choice from the ranker."""
        places = self._throttle.slots.host(host_of(queue.row.origin)).concurrency
        # A browser is slower than the network, and pages must not pile up before it.
        if not self._config.ranker.stable or self._config.policy.fetch.render:
            return max(places - queue.unsettled, 0)
        if self._config.is_limited:
            return places
        return max(places, min(LONGEST_BUFFER, ALL_BUFFERS // self._served))

    async def _refill(self, queue: OriginQueue, size: int) -> None:
        look_ahead = size
        while True:
            robots = await self._robots.answer(queue.row.origin)
            queue.more = False
            claim = DequeueRequest(queue.row.id, size, list(queue.taken), robots, look_ahead)
            supply = await self.writer.claim(claim)
            self._held.fill(queue, supply.tasks)
            queue.more |= supply.more
            if supply.tasks or not supply.more:
                return
            look_ahead = max(size, min(look_ahead * 8, REFUSALS_AT_ONCE))
