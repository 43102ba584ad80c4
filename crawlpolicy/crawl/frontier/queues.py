"""The head of one queue, held in memory."""

import asyncio
import heapq
import time
from collections import OrderedDict, deque
from collections.abc import Collection
from itertools import islice

from crawlpolicy.crawl.cluster.balance import Assignment
from crawlpolicy.crawl.visits import Task
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.store.map.queues import QueueRow

QUEUE_SLICE_SECONDS = 15.0


class OriginQueue:
    def __init__(self, row: QueueRow) -> None:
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


class QueueSet:
    def __init__(self) -> None:
        self.queues: dict[int, OriginQueue] = {}
        self.line: OrderedDict[OriginQueue, None] = OrderedDict()
        """Those that wait for a turn."""
        self.taken = 0
        """How many tasks all queues have between their claim and the writing of their visit."""

    def take_up(self, row: QueueRow) -> OriginQueue:
        """Note that the store has URLs for a queue."""
        queue = self.queues.get(row.id) or self.queues.setdefault(row.id, OriginQueue(row))
        queue.more = True
        if not queue.has_turn:
            self.line[queue] = None
        return queue

    def give_turn(self) -> OriginQueue:
        queue, _ = self.line.popitem(last=False)
        queue.has_turn, queue.taken_in_turn, queue.seconds_in_turn = True, 0, 0.0
        return queue

    def charge(self, queue: OriginQueue, seconds: float) -> None:
        """Count an answer's time. A slow host's turn ends before its head does."""
        queue.seconds_in_turn += seconds
        if self.line and queue.has_turn and queue.seconds_in_turn > QUEUE_SLICE_SECONDS:
            self.taken -= queue.put_back()
            self.end_turn(queue)

    def end_turn(self, queue: OriginQueue) -> None:
        queue.has_turn = False
        if queue.more:
            self.line[queue] = None

    def queue_of(self, task: Task) -> OriginQueue | None:
        """Return nothing for a task from before a reset."""
        queue = self.queues.get(task.queue_id)
        return queue if queue and queue.taken.get(task.url_id) is task else None

    def fill(self, queue: OriginQueue, tasks: list[Task]) -> None:
        queue.fill(tasks)
        self.taken += len(tasks)

    def settle(self, task: Task) -> None:
        queue = self.queues[task.queue_id]
        del queue.taken[task.url_id]
        self.taken -= 1
        if not (queue.taken or queue.is_served):
            self.end_turn(queue)
        queue.wake()

    def drop_drained(self) -> Collection[str]:
        """Forget the leases that were being passed on and are quiet now, and return them."""
        busy = {queue.row.lease for queue in self.queues.values() if queue.taken or queue.is_served}
        if drained := self._leaving() - busy:
            self.queues = {
                id_: queue for id_, queue in self.queues.items() if queue.row.lease not in drained
            }
        return drained

    def drain_surplus(self, share: Assignment) -> None:
        """Begin to pass on what we hold beyond our share."""
        leaving = self._leaving()
        ours = {row.lease for row in share.queues} - leaving
        # The last to have been taken up have come least far.
        newest = dict.fromkeys(queue.row.lease for queue in reversed(self.queues.values()))
        spare = (lease for lease in newest if lease in ours)
        leaving.update(islice(spare, max(share.surplus - len(leaving), 0)))
        for queue in self.queues.values():
            if queue.row.lease in leaving:
                queue.is_leaving = True
                self.taken -= queue.put_back()
                queue.wake()

    def _leaving(self) -> set[str]:
        return {queue.row.lease for queue in self.queues.values() if queue.is_leaving}
