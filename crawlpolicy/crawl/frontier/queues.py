"""The head of one queue, held in memory."""

import asyncio
import heapq
import time
from collections import OrderedDict, deque
from collections.abc import Collection
from itertools import islice

from crawlpolicy.crawl.cluster.balance import Share
from crawlpolicy.crawl.visits import Task
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.store.map.queues import LaneRow

TURN_SECONDS = 15.0


class Lane:
    def __init__(self, row: LaneRow) -> None:
        self.row = row
        self.taken: dict[int, Task] = {}
        """Every task from its claim until its visit is written."""
        self.more = False
        """Whether the store may hold URLs that are not taken."""
        self.is_leaving = False
        """Whether it is draining, to be passed on to another worker."""
        self.has_turn = False
        self.taken_in_turn = 0
        self.seconds_in_turn = 0.0
        """How long its answers have taken, all together."""
        self.is_served = False
        self.is_starved = True
        self._head: deque[Task] = deque()
        self._retries: list[tuple[float, int, Task]] = []
        self._news = asyncio.Event()

    @property
    def unsettled(self) -> int:
        """How many tasks may still add links soon."""
        return len(self.taken) - len(self._retries)

    @property
    def may_claim(self) -> bool:
        return self.more and self.has_turn and not self.is_leaving

    @property
    def has_work(self) -> bool:
        return self.may_claim or bool(self._head or self._retries)

    def fill(self, tasks: list[Task]) -> None:
        now = time.monotonic()
        for task in tasks:
            if task.not_before > now:
                self.retry(task, task.not_before - now)
            else:
                self._head.append(task)
        self.taken_in_turn += len(tasks)
        self.taken.update((task.url_id, task) for task in tasks)

    def put_back(self) -> int:
        """Leave the URLs that are not begun to the store. Return how many."""
        untouched = [task for task in self._head if not (task.first or task.failures)]
        self._head = deque(task for task in self._head if task.first or task.failures)
        for task in untouched:
            del self.taken[task.url_id]
        self.more |= bool(untouched)
        return len(untouched)

    def retry(self, task: Task, after: float) -> None:
        heapq.heappush(self._retries, (time.monotonic() + after, task.url_id, task))

    def repeat(self, task: Task) -> None:
        self._head.appendleft(task)

    def pop(self) -> Task | None:
        # At the back, so that a host in trouble is judged by other URLs too.
        while self._retries and self._retries[0][0] <= time.monotonic():
            self._head.append(heapq.heappop(self._retries)[2])
        return self._head.popleft() if self._head else None

    def wake(self) -> None:
        self._news.set()

    async def doze(self) -> None:
        """Wait for news, or until a retry is due."""
        self._news.clear()
        if self._retries:
            await wait_at_most(self._news, max(self._retries[0][0] - time.monotonic(), 0.001))
        else:
            await self._news.wait()


class Holdings:
    def __init__(self) -> None:
        self.lanes: dict[int, Lane] = {}
        self.line: OrderedDict[Lane, None] = OrderedDict()
        """Those that wait for a turn."""
        self.taken = 0
        """How many tasks all lanes have between their claim and the writing of their visit."""

    def take_up(self, row: LaneRow) -> Lane:
        """Note that the store has URLs for a lane."""
        lane = self.lanes.get(row.id) or self.lanes.setdefault(row.id, Lane(row))
        lane.more = True
        if not lane.has_turn:
            self.line[lane] = None
        return lane

    def give_turn(self) -> Lane:
        lane, _ = self.line.popitem(last=False)
        lane.has_turn, lane.taken_in_turn, lane.seconds_in_turn = True, 0, 0.0
        return lane

    def charge(self, lane: Lane, seconds: float) -> None:
        """Count an answer's time. A slow host's turn ends before its head does."""
        lane.seconds_in_turn += seconds
        if self.line and lane.has_turn and lane.seconds_in_turn > TURN_SECONDS:
            self.taken -= lane.put_back()
            self.end_turn(lane)

    def end_turn(self, lane: Lane) -> None:
        lane.has_turn = False
        if lane.more:
            self.line[lane] = None

    def lane_of(self, task: Task) -> Lane | None:
        """Return nothing for a task from before a reset."""
        lane = self.lanes.get(task.lane_id)
        return lane if lane and lane.taken.get(task.url_id) is task else None

    def fill(self, lane: Lane, tasks: list[Task]) -> None:
        lane.fill(tasks)
        self.taken += len(tasks)

    def settle(self, task: Task) -> None:
        lane = self.lanes[task.lane_id]
        del lane.taken[task.url_id]
        self.taken -= 1
        if not (lane.taken or lane.is_served):
            self.end_turn(lane)
        lane.wake()

    def drop_drained(self) -> Collection[str]:
        """Forget the leases that were being passed on and are quiet now, and return them."""
        busy = {lane.row.lease for lane in self.lanes.values() if lane.taken or lane.is_served}
        if drained := self._leaving() - busy:
            self.lanes = {
                id_: lane for id_, lane in self.lanes.items() if lane.row.lease not in drained
            }
        return drained

    def drain_surplus(self, share: Share) -> None:
        """Begin to pass on what we hold beyond our share."""
        leaving = self._leaving()
        ours = {row.lease for row in share.lanes} - leaving
        # The last to have been taken up have come least far.
        newest = dict.fromkeys(lane.row.lease for lane in reversed(self.lanes.values()))
        spare = (lease for lease in newest if lease in ours)
        leaving.update(islice(spare, max(share.surplus - len(leaving), 0)))
        for lane in self.lanes.values():
            if lane.row.lease in leaving:
                lane.is_leaving = True
                self.taken -= lane.put_back()
                lane.wake()

    def _leaving(self) -> set[str]:
        return {lane.row.lease for lane in self.lanes.values() if lane.is_leaving}
