"""The frontier: each lane draws its best URLs from the store and lets them go at its own pace."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

from crawlpolicy.crawl.cluster.balance import Share, share_out
from crawlpolicy.crawl.cluster.liveness import Liveness
from crawlpolicy.crawl.frontier.queues import Holdings, Lane
from crawlpolicy.crawl.frontier.retries import Retries, Witnesses
from crawlpolicy.crawl.frontier.warming import Warmer
from crawlpolicy.crawl.frontier.writer import Journal
from crawlpolicy.crawl.map.dequeue import Claim
from crawlpolicy.crawl.map.transaction import Ledger
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.fetch.services import Network
from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.permits import Permit
from crawlpolicy.impact.slots import Host
from crawlpolicy.impact.throttle import GivenUp
from crawlpolicy.store.map.queues import LaneRow
from crawlpolicy.store.states import Status
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.urls import host_of

LONGEST_HEAD = 128
ALL_HEADS = 8192
REFUSALS_AT_ONCE = 2000
TICK = 0.02
SHARE_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Release:
    """A URL whose host may be asked now."""

    task: Task
    permit: Permit


class Frontier:
    """Serves one variant."""

    def __init__(
        self,
        thread: StoreThread,
        ledger: Ledger,
        network: Network,
        liveness: Liveness,
        release: Callable[[Release], None],
    ) -> None:
        self.journal = Journal(thread, ledger, self)
        self._thread = thread
        self._course = ledger.course
        self._traffic = network.traffic
        self._robots = network.robots
        self._release = release
        self._held = Holdings()
        self._retries = Retries(ledger.course.policy.fetch.retries)
        self._witnesses = Witnesses(network.client)
        self._warmer = Warmer(ledger.course.policy, ledger.variant)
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
                for chore in (self.journal.keep_writing(), self._traffic.watch())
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
        if self._held.lane_of(task):
            self.journal.unwritten.add(task)

    def conclude(self, visit: Visit) -> Visit | None:
        """Return the visit to record, or nothing if its URL has been taken back for another."""
        lane = self._held.lane_of(visit.task)
        if lane is None:
            return visit
        self._held.charge(lane, visit.elapsed or 0.0)
        if (wait := self._retries.wait_before_next_try(visit)) is not None:
            lane.retry(visit.task, wait)
        elif final := self._warmer.conclude(visit):
            return final
        else:
            lane.repeat(visit.task)
        self.journal.unwritten.discard(visit.task)
        self._rouse(lane)
        return None

    def after_trip(self, host: Host, trip: Trip) -> None:
        for visit in self._retries.pardon(trip.pardoned):
            self.journal.revive(visit)
        if trip.is_doubtful and self._group:
            self._group.create_task(self._witnesses.call(host.name))

    def record(self, visit: Visit) -> None:
        self._witnesses.note(visit)
        if lane := self._held.lane_of(visit.task):
            self.journal.record(visit)
            if lane.is_starved:
                self.journal.hurry()

    def settle(self, visits: Sequence[Visit]) -> None:
        for visit in visits:
            self._held.settle(visit.task)
        if not self._held.taken:
            self._news.set()

    def stir(self, lanes: Iterable[LaneRow]) -> None:
        # With company, a lane that is new to us is not ours until the hosts are shared out.
        is_alone = self.journal.crew_size == 1
        self._take_up(row for row in lanes if is_alone or row.id in self._held.lanes)

    async def take_share(self) -> Share:
        me, drained = self._course.worker_id, self._held.drop_drained()
        share = await self.journal.transact(
            partial(share_out, me=me, liveness=self._liveness, passed_on=drained)
        )
        self._take_up(share.lanes)
        self._held.drain_surplus(share)
        return share

    def _take_up(self, lanes: Iterable[LaneRow]) -> None:
        for row in lanes:
            self._rouse(self._held.take_up(row))
        if self._held.line:
            self._news.set()

    async def _sow(self, sow: Callable[[], Awaitable[None]]) -> None:
        await sow()
        self._news.set()

    async def _tend(self, sowing: asyncio.Task[None]) -> None:
        """Give lanes their turns as there is room for them, until all is done."""
        shared_at, crew_size = time.monotonic(), self.journal.crew_size
        while True:
            self._news.clear()
            is_idle = not (self._held.line or self._served or self._held.taken) and sowing.done()
            has_company = max(crew_size, self.journal.crew_size) > 1
            if is_idle or (has_company and time.monotonic() - shared_at >= SHARE_SECONDS):
                share = await self.take_share()
                shared_at, crew_size = time.monotonic(), self.journal.crew_size
                if is_idle and not share.is_any_waiting:
                    return
            # A lane takes a while to use its turn, so only half of the room goes in one tick.
            room = max(ceil(self._traffic.room / 2), self._traffic.capacity - self._served)
            for _ in range(min(room, len(self._held.line))):
                self._rouse(self._held.give_turn())
            if not self._held.line:
                await wait_at_most(self._news, SHARE_SECONDS)
            elif room > 0:
                await asyncio.gather(asyncio.sleep(TICK), self._thread.catch_up())
            else:
                await asyncio.sleep(TICK)

    def _rouse(self, lane: Lane) -> None:
        lane.wake()
        if self._group and lane.has_work and not lane.is_served:
            lane.is_served = True
            self._served += 1
            self._group.create_task(self._serve(lane))

    async def _serve(self, lane: Lane) -> None:
        while lane.has_work:
            if task := lane.pop():
                lane.is_starved = False
                await self._let_go(task)
            elif not (lane.may_claim and (size := self._appetite(lane))):
                self._starve(lane)
                await lane.doze()
            # Under a budget a turn is one claim, so that seeds get their turns before links do.
            elif self._held.line and lane.taken_in_turn >= (1 if self._course.is_limited else size):
                self._held.end_turn(lane)
            else:
                await self._refill(lane, size)
        if not lane.taken:
            self._held.end_turn(lane)
        elif not lane.more:
            self._starve(lane)
        lane.is_served = False
        self._served -= 1
        self._news.set()

    async def _let_go(self, task: Task) -> None:
        try:
            self._release(Release(task, await self._traffic.acquire(task.url)))
        except GivenUp as error:
            self.record(Visit(task, Status.FAILED, str(error), is_recorded=True))

    def _starve(self, lane: Lane) -> None:
        lane.is_starved = True
        self.journal.hurry()

    def _appetite(self, lane: Lane) -> int:
        """How many URLs a lane may take ahead, without taking the choice from the ranker."""
        places = self._traffic.gates.host(host_of(lane.row.origin)).concurrency
        # A browser is slower than the network, and pages must not pile up before it.
        if not self._course.ranker.stable or self._course.policy.fetch.render:
            return max(places - lane.unsettled, 0)
        if self._course.is_limited:
            return places
        return max(places, min(LONGEST_HEAD, ALL_HEADS // self._served))

    async def _refill(self, lane: Lane, size: int) -> None:
        look_ahead = size
        while True:
            robots = await self._robots.answer(lane.row.origin)
            lane.more = False
            claim = Claim(lane.row.id, size, list(lane.taken), robots, look_ahead)
            supply = await self.journal.claim(claim)
            self._held.fill(lane, supply.tasks)
            lane.more |= supply.more
            if supply.tasks or not supply.more:
                return
            look_ahead = max(size, min(look_ahead * 8, REFUSALS_AT_ONCE))
