"""The frontier: each lane draws its best URLs from the store and lets them go at its own pace."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from crawlpolicy.crawl.claims import Claim
from crawlpolicy.crawl.journal import Journal
from crawlpolicy.crawl.lane import Lane
from crawlpolicy.crawl.ledger import Ledger
from crawlpolicy.crawl.network import Network
from crawlpolicy.crawl.retries import Retries, Witnesses
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.crawl.warming import Warmer
from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.host import Host
from crawlpolicy.impact.traffic import GivenUp
from crawlpolicy.impact.turnstile import Permit
from crawlpolicy.policy.urls import host_of
from crawlpolicy.store.lanes import LaneRow, waiting_lanes
from crawlpolicy.store.sheet import Sheet
from crawlpolicy.store.states import Status
from crawlpolicy.store.thread import StoreThread

LONGEST_HEAD = 128
ALL_HEADS = 8192
REFUSALS_AT_ONCE = 2000
LANES_PER_TICK = 16
TICK = 0.01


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
        release: Callable[[Release], None],
    ) -> None:
        self.journal = Journal(thread, ledger, self)
        self._course = ledger.course
        self._traffic = network.traffic
        self._robots = network.robots
        self._release = release
        self._lanes: dict[int, Lane] = {}
        self._unopened: deque[Lane] = deque()
        self._retries = Retries(ledger.course.policy.fetch.retries)
        self._witnesses = Witnesses(network.client)
        self._warmer = Warmer(ledger.course.policy, ledger.variant)
        self._served = 0
        self._taken = 0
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
                await self._find_waiting_lanes()
                sowing = group.create_task(self._sow(sow))
                await self._tend(sowing)
            finally:
                self._group = None
                for chore in chores:
                    chore.cancel()

    def conclude(self, visit: Visit) -> Visit | None:
        """Return the visit to record, or nothing if its URL has been taken back for another."""
        lane = self._lane_of(visit.task)
        if lane is None:
            return visit
        if (wait := self._retries.wait_before_next_try(visit)) is not None:
            lane.retry(visit.task, wait)
        elif final := self._warmer.conclude(visit):
            return final
        else:
            lane.repeat(visit.task)
        self._rouse(lane)
        return None

    def after_trip(self, host: Host, trip: Trip) -> None:
        for visit in self._retries.pardon(trip.pardoned):
            self.journal.revive(visit)
        if trip.is_doubtful and self._group:
            self._group.create_task(self._witnesses.call(host.name))

    def record(self, visit: Visit) -> None:
        self._witnesses.note(visit)
        if lane := self._lane_of(visit.task):
            self.journal.record(visit)
            if lane.is_starved:
                self.journal.hurry()

    def settle(self, visits: Sequence[Visit]) -> None:
        for visit in visits:
            lane = self._lanes[visit.task.lane_id]
            del lane.taken[visit.task.url_id]
            lane.wake()
        self._taken -= len(visits)
        if not self._taken:
            self._news.set()

    def stir(self, lanes: Iterable[LaneRow]) -> None:
        for row in lanes:
            lane = self._lanes.get(row.id)
            if lane is None:
                lane = self._lanes[row.id] = Lane(row)
                lane.is_served = True
                self._unopened.append(lane)
                self._news.set()
            lane.more = True
            self._rouse(lane)

    def _lane_of(self, task: Task) -> Lane | None:
        """Return nothing for a task from before a reset."""
        lane = self._lanes.get(task.lane_id)
        return lane if lane and lane.taken.get(task.url_id) is task else None

    async def _sow(self, sow: Callable[[], Awaitable[None]]) -> None:
        await sow()
        self._news.set()

    async def _tend(self, sowing: asyncio.Task[None]) -> None:
        """Open new lanes as there is room for them, until all is done."""
        while True:
            self._news.clear()
            if self._unopened:
                # Not all at once: a host's connection should not idle while thousands are greeted.
                room = LANES_PER_TICK if self._traffic.has_room else 1
                for _ in range(min(room, len(self._unopened))):
                    self._open(self._unopened.popleft())
                await asyncio.sleep(TICK)
            elif self._served or self._taken or not sowing.done():
                await self._news.wait()
            elif not await self._find_waiting_lanes():
                return

    async def _find_waiting_lanes(self) -> bool:
        def query(sheet: Sheet) -> list[LaneRow]:
            return waiting_lanes(sheet.connection, sheet.run_id, sheet.variant_id)

        lanes = await self.journal.transact(query)
        self.stir(lanes)
        return bool(lanes)

    def _rouse(self, lane: Lane) -> None:
        lane.wake()
        if not lane.is_served:
            self._open(lane)

    def _open(self, lane: Lane) -> None:
        if self._group:
            lane.is_served = True
            self._served += 1
            self._group.create_task(self._serve(lane))

    async def _serve(self, lane: Lane) -> None:
        while lane.has_work:
            if task := lane.pop():
                lane.is_starved = False
                await self._let_go(task)
            elif lane.more and (size := self._appetite(lane)):
                await self._refill(lane, size)
            else:
                self._starve(lane)
                await lane.doze()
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
        places = self._traffic.host(host_of(lane.row.origin)).concurrency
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
            lane.fill(supply.tasks)
            lane.more |= supply.more
            self._taken += len(supply.tasks)
            if supply.tasks or not supply.more:
                return
            look_ahead = max(size, min(look_ahead * 8, REFUSALS_AT_ONCE))
