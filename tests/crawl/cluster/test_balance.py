"""A run's hosts are divided evenly, and no lease ever has two workers."""

import pytest

from crawlpolicy.crawl.cluster.balance import rebalance
from crawlpolicy.crawl.cluster.liveness import LOCKLESS_SECONDS, Liveness
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.queues import QueueRow, save_queues
from crawlpolicy.store.states import Status
from tests.support.workers import RUN_ID, ManualClock, register_workers, registered_workers


class Run:
    """A run with one waiting URL in each queue. `leases` names the lease of each queue."""

    def __init__(self, store, leases):
        self.clock = ManualClock()
        self._store = store
        self._liveness = Liveness(store, self.clock)
        queues = [QueueRow(n, f"http://{n}.test", lease) for n, lease in enumerate(leases, 1)]
        with store.write() as connection:
            save_queues(connection, RUN_ID, queues)
            batch = MapBatch(connection, RUN_ID, 0, 0)
            for queue in queues:
                row = batch.add(queue.id, f"{queue.origin}/", "listed", 0, 1)
                row.status, row.queue_id = Status.WAITING, queue.id
            batch.save()

    def rebalance(self, worker_id, passed_on=()):
        with self._store.write() as connection:
            batch = MapBatch(connection, RUN_ID, 0, 0)
            return rebalance(batch, worker_id, self._liveness, passed_on)


def leases_of(assignment):
    return "".join(queue.lease for queue in assignment.queues)


@pytest.mark.parametrize(
    ("leases", "expected"),
    [
        ("abc", ["abc"]),
        ("abcd", ["ab", "cd"]),
        ("abcde", ["abc", "de"]),
        ("ab", ["a", "b", ""]),
        ("abaa", ["aaa", "b"]),
    ],
)
def test_workers_that_start_together_divide_the_leases(store, leases, expected):
    run, workers = Run(store, leases), register_workers(store, len(expected))

    for _ in range(2):
        assignments = [run.rebalance(worker_id) for worker_id in workers]
        assert [leases_of(each) for each in assignments] == expected
        assert all(each.is_any_waiting and not each.surplus for each in assignments)


def test_a_late_worker_gets_only_the_leases_that_are_passed_on(store):
    run, [early] = Run(store, "abcd"), register_workers(store, 1)
    run.rebalance(early)
    [late] = register_workers(store, 1)

    assert leases_of(run.rebalance(late)) == ""
    assert run.rebalance(early).surplus == 2
    after = run.rebalance(early, passed_on={"a", "c"})
    assert (leases_of(after), after.surplus) == ("bd", 0)
    assert leases_of(run.rebalance(late)) == "ac"


def test_a_dead_workers_leases_and_lead_pass_to_the_survivor(store):
    run, (dead, survivor) = Run(store, "abcd"), register_workers(store, 2)
    assert run.rebalance(dead).is_leader
    before = run.rebalance(survivor)

    run.clock.now += LOCKLESS_SECONDS
    after = run.rebalance(survivor)

    assert (leases_of(before), before.is_leader) == ("cd", False)
    assert (leases_of(after), after.is_leader) == ("abcd", True)
    assert registered_workers(store) == [survivor]


def test_the_workers_of_another_run_do_not_count(store):
    register_workers(store, 2, run_id=RUN_ID + 1)
    [me] = register_workers(store, 1)

    assignment = Run(store, "abc").rebalance(me)

    assert (leases_of(assignment), assignment.is_leader) == ("abc", True)


def test_an_empty_map_has_nothing_waiting(store):
    [me] = register_workers(store, 1)

    assert not Run(store, "").rebalance(me).is_any_waiting


def test_a_worker_does_not_take_back_the_lease_that_it_passes_on(store):
    run, (me, other) = Run(store, "abcd"), register_workers(store, 2)
    assert leases_of(run.rebalance(me)) == "ab"

    assert leases_of(run.rebalance(me, passed_on={"a"})) == "bc"
    assert leases_of(run.rebalance(other)) == "ad"
