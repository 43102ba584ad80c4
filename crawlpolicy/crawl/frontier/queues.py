"""The head of one queue, held in memory."""

import asyncio
import heapq
import time
from collections import deque

from crawlpolicy.crawl.visits import Task
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.store.map.queues import LaneRow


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
