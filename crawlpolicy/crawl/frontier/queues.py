"""The origin queues that one worker holds, and the state of each.

With more hosts than requests in flight, a queue gets a time slice of one buffer, and then the next
queue starts. So connections are used again, and memory holds the buffers of only a few.
"""

import asyncio
import heapq
from collections import OrderedDict, deque
from collections.abc import Callable, Collection
from enum import Enum, auto
from itertools import islice
from math import inf

from crawlpolicy.crawl.cluster.balance import Assignment
from crawlpolicy.crawl.visits import Task
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.store.map.queues import QueueRow
from crawlpolicy.urls import host_of

QUEUE_SLICE_SECONDS = 15.0
# Its multiples spread evenly over any range.
_GOLDEN_RATIO = 0.618


class QueueState(Enum):
    """Whether a queue may dequeue more URLs. In every state it finishes the tasks that it has."""

    INACTIVE = auto()
    """The store has no more URLs for it."""
    READY = auto()
    """It has URLs in the store, and waits for a time slice."""
    ACTIVE = auto()
    """It has a time slice."""
    SNOOZED = auto()
    """It has a time slice, but nothing to send before the next commit or retry."""
    DRAINING = auto()
    """It goes to another worker once its tasks are done."""


_WITH_SLICE = (QueueState.ACTIVE, QueueState.SNOOZED)


class OriginQueue:
    """The buffer of one origin's best URLs, and its retries. `QueueSet` changes its state."""

    def __init__(self, row: QueueRow, clock: Callable[[], float]) -> None:
        self.row = row
        self.state = QueueState.INACTIVE
        self.tasks: dict[int, Task] = {}
        """Every task from its dequeue until its visit is committed, by URL id."""
        self.more = False
        """Whether the store may hold further URLs for it."""
        self.tasks_in_slice = 0
        self.seconds_in_slice = 0.0
        """The sum of its response times."""
        self._clock = clock
        self._buffer: deque[Task] = deque()
        self._retries: list[tuple[float, int, Task]] = []
        self._changed = asyncio.Event()
        self._spares = 0

    @property
    def under_way(self) -> int:
        """How many tasks may still add links soon."""
        return len(self.tasks) - len(self._retries)

    @property
    def retry_at(self) -> float:
        return self._retries[0][0] if self._retries else inf

    @property
    def may_dequeue(self) -> bool:
        return self.more and self.state in _WITH_SLICE

    @property
    def has_work(self) -> bool:
        return self.may_dequeue or bool(self._buffer or self._retries)

    def add(self, task: Task) -> None:
        self.tasks[task.url_id] = task
        if (wait := task.not_before - self._clock()) > 0:
            self.retry(task, wait)
        else:
            self._buffer.append(task)

    def put_back(self) -> int:
        """Leave the buffered URLs that are not begun to the store. Return how many."""
        untouched = [task for task in self._buffer if not task.has_begun]
        self._buffer = deque(task for task in self._buffer if task.has_begun)
        for task in untouched:
            del self.tasks[task.url_id]
        self.more |= bool(untouched)
        return len(untouched)

    def retry(self, task: Task, after: float) -> None:
        heapq.heappush(self._retries, (self._clock() + after, task.url_id, task))

    def push_front(self, task: Task) -> None:
        self._buffer.appendleft(task)

    def pop(self) -> Task | None:
        # A retry goes to the back, so that a host in trouble is judged by other URLs too.
        while self._retries and self._retries[0][0] <= self._clock():
            self._buffer.append(heapq.heappop(self._retries)[2])
        return self._buffer.popleft() if self._buffer else None

    def spare_url(self) -> str | None:
        """Return a waiting URL for a health check: first the last one, then others in turn."""
        untried = [task for task in self._buffer if not task.has_begun]
        if not untried:
            return None
        position = int(len(untried) * (self._spares * _GOLDEN_RATIO % 1))
        self._spares += 1
        return untried[-1 - position].url

    def notify(self) -> None:
        self._changed.set()

    async def wait(self) -> None:
        """Wait until the queue is notified, or a retry is due."""
        self._changed.clear()
        if self._retries:
            await wait_at_most(self._changed, max(self._retries[0][0] - self._clock(), 0.001))
        else:
            await self._changed.wait()


class QueueSet:
    """All of a worker's queues. Every change of a queue's state is made here."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.queues: dict[int, OriginQueue] = {}
        self.ready: OrderedDict[OriginQueue, None] = OrderedDict()
        self.running: set[OriginQueue] = set()
        """The queues whose tasks a coroutine is dispatching."""
        self.task_count = 0
        self._is_last_next = False
        self._clock = clock

    def notify(self, row: QueueRow) -> OriginQueue:
        """Note that the store has URLs for a queue."""
        if row.id not in self.queues:
            self.queues[row.id] = OriginQueue(row, self._clock)
        queue = self.queues[row.id]
        queue.more = True
        if queue.state is QueueState.INACTIVE:
            self.end_slice(queue)
        return queue

    def start_slice(self, *, from_both_ends: bool = False) -> OriginQueue:
        """Taking from both ends keeps a long row of dead hosts from delaying all after it."""
        self._is_last_next = from_both_ends and not self._is_last_next
        queue, _ = self.ready.popitem(last=self._is_last_next)
        queue.state, queue.tasks_in_slice, queue.seconds_in_slice = QueueState.ACTIVE, 0, 0.0
        return queue

    def end_slice(self, queue: OriginQueue) -> None:
        if queue.state is not QueueState.DRAINING:
            queue.state = QueueState.READY if queue.more else QueueState.INACTIVE
            if queue.more:
                self.ready[queue] = None

    def snooze(self, queue: OriginQueue) -> None:
        if queue.state is QueueState.ACTIVE:
            queue.state = QueueState.SNOOZED

    def next_task(self, queue: OriginQueue) -> Task | None:
        task = queue.pop()
        if task and queue.state is QueueState.SNOOZED:
            queue.state = QueueState.ACTIVE
        return task

    def count_response(self, queue: OriginQueue, seconds: float) -> None:
        """A slow host's time slice ends before its buffer does."""
        queue.seconds_in_slice += seconds
        is_over = queue.seconds_in_slice > QUEUE_SLICE_SECONDS
        if is_over and self.ready and queue.state in _WITH_SLICE:
            self.task_count -= queue.put_back()
            self.end_slice(queue)

    def spare_url(self, host: str) -> str | None:
        queues = (queue for queue in self.running if host_of(queue.row.origin) == host)
        return next(filter(None, (queue.spare_url() for queue in queues)), None)

    def queue_of(self, task: Task) -> OriginQueue | None:
        """Return nothing for a task from before a reset."""
        queue = self.queues.get(task.queue_id)
        return queue if queue and queue.tasks.get(task.url_id) is task else None

    def fill(self, queue: OriginQueue, tasks: Collection[Task]) -> None:
        for task in tasks:
            queue.add(task)
        queue.tasks_in_slice += len(tasks)
        self.task_count += len(tasks)

    def remove(self, task: Task) -> None:
        """Forget a task whose row is no longer waiting."""
        queue = self.queues[task.queue_id]
        del queue.tasks[task.url_id]
        self.task_count -= 1
        if not (queue.tasks or queue in self.running):
            self.end_slice(queue)
        queue.notify()

    def drain_surplus(self, assignment: Assignment) -> None:
        """Begin to pass on the leases that we hold beyond our assignment."""
        draining = self._draining_leases()
        ours = {row.lease for row in assignment.queues} - draining
        # The queues that came last have made the least progress.
        newest = dict.fromkeys(queue.row.lease for queue in reversed(self.queues.values()))
        spare = (lease for lease in newest if lease in ours)
        draining.update(islice(spare, max(assignment.surplus - len(draining), 0)))
        for queue in self.queues.values():
            if queue.row.lease in draining:
                queue.state = QueueState.DRAINING
                self.ready.pop(queue, None)
                self.task_count -= queue.put_back()
                queue.notify()

    def drop_drained(self) -> Collection[str]:
        """Forget the draining leases that have no task left, and return them."""
        busy = {q.row.lease for q in self.queues.values() if q.tasks or q in self.running}
        if drained := self._draining_leases() - busy:
            self.queues = {id_: q for id_, q in self.queues.items() if q.row.lease not in drained}
        return drained

    def _draining_leases(self) -> set[str]:
        return {q.row.lease for q in self.queues.values() if q.state is QueueState.DRAINING}
