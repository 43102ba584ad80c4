"""Whose turn it is."""

from crawlpolicy.crawl.frontier.queues import QUEUE_SLICE_SECONDS, QueueSet
from crawlpolicy.crawl.visits import Task
from crawlpolicy.store.map.queues import QueueRow


def test_a_slow_host_gives_up_its_turn_but_only_to_one_that_waits():
    held = QueueSet()
    slow = held.take_up(QueueRow(1, "http://slow.test", "slow.test"))
    assert held.give_turn() is slow
    held.fill(slow, [Task(f"http://slow.test/{n}", n, 1, "guest", 0, None, "") for n in range(9)])
    slow.more, begun = False, slow.pop()
    held.charge(slow, QUEUE_SLICE_SECONDS + 1)
    assert (slow.has_turn, held.taken) == (True, 9)

    fast = held.take_up(QueueRow(2, "http://fast.test", "fast.test"))
    held.charge(slow, 1)
    assert list(held.line) == [fast, slow]
    assert (list(slow.taken.values()), held.taken, slow.more) == ([begun], 1, True)
