"""The states of an origin queue."""

from crawlpolicy.crawl.cluster.balance import Assignment
from crawlpolicy.crawl.frontier.queues import QUEUE_SLICE_SECONDS, QueueSet, QueueState
from crawlpolicy.crawl.visits import Task
from crawlpolicy.store.map.queues import QueueRow

SLOW = QueueRow(1, "http://slow.test", "slow.test")
FAST = QueueRow(2, "http://fast.test", "fast.test")


def active_queue(clock=lambda: 0.0):
    queues = QueueSet(clock)
    queue = queues.notify(SLOW)
    assert queue.state is QueueState.READY
    assert queues.start_slice() is queue
    queues.fill(queue, [Task(f"{SLOW.origin}/{n}", n, 1, "guest", 0, None, "") for n in range(9)])
    queue.more = False
    return queues, queue


def test_a_slow_host_ends_its_time_slice_but_only_for_one_that_waits():
    queues, slow = active_queue()
    begun = queues.next_task(slow)
    queues.count_response(slow, QUEUE_SLICE_SECONDS + 1)
    assert (slow.state, queues.task_count) == (QueueState.ACTIVE, 9)

    fast = queues.notify(FAST)
    queues.count_response(slow, 1)
    assert list(queues.ready) == [fast, slow]
    assert (list(slow.tasks.values()), queues.task_count, slow.more) == ([begun], 1, True)


def test_a_queue_is_inactive_once_its_last_task_is_committed():
    queues, queue = active_queue()
    while task := queues.next_task(queue):
        queues.remove(task)
    assert (queue.state, queues.task_count, queues.ready) == (QueueState.INACTIVE, 0, {})


def test_a_snoozed_queue_is_active_again_when_its_retry_is_due():
    now = [0.0]
    queues, queue = active_queue(lambda: now[0])
    first, *_ = iter(lambda: queues.next_task(queue), None)
    queue.retry(first, 5)
    queues.snooze(queue)
    assert (queues.next_task(queue), queue.state) == (None, QueueState.SNOOZED)
    now[0] = 5.0
    assert (queues.next_task(queue), queue.state) == (first, QueueState.ACTIVE)


def test_a_draining_queue_finishes_what_it_has_begun_and_is_then_passed_on():
    queues, queue = active_queue()
    begun = queues.next_task(queue)
    queues.drain_surplus(Assignment([SLOW], surplus=1, is_leader=True, is_any_waiting=True))
    assert (queue.state, queue.has_work, queues.task_count) == (QueueState.DRAINING, False, 1)
    assert not queues.drop_drained()
    queues.remove(begun)
    assert (queues.drop_drained(), queues.queues) == ({"slow.test"}, {})
