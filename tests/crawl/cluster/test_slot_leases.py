"""One worker at a time requests a host, and its delay and hold pass on with the lease."""

import asyncio
from contextlib import suppress
from itertools import groupby, pairwise
from typing import NamedTuple

import pytest

from crawlpolicy.crawl.cluster.liveness import (
    LEASE_SECONDS,
    LOCKLESS_SECONDS,
    TRUSTED_SECONDS,
    Liveness,
    WorkerFenced,
)
from crawlpolicy.crawl.cluster.slot_leases import LEASE_MIN_SECONDS, LeaseManager, exchange_leases
from crawlpolicy.impact.outcomes import outcome_of
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.policy.sections.impact import ImpactRule
from crawlpolicy.store.runs.leases import SlotRow, load_hosts
from crawlpolicy.store.runs.workers import remove_worker, update_worker
from tests.support.fake_time import run_on_fake_time
from tests.support.workers import RUN_ID, ManualClock, register_workers

HOST = "a.test"
LATENCY = 0.25

# The tests of `exchange_leases` cover both stores. Those of the manager add no SQL.
on_sqlite = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def exchange(store, worker_id, *, states=(), wanted=(HOST,)):
    with store.write() as connection:
        liveness = Liveness(store, ManualClock())
        return exchange_leases(connection, worker_id, liveness, states, wanted)


def test_a_released_lease_goes_with_its_state_to_the_longest_waiter(store):
    owner, newer, older = register_workers(store, 3)
    released = SlotRow(HOST, None, 50.0, 80.0, 30.0, "HTTP 503")
    assert exchange(store, owner).taken == [SlotRow(HOST)]
    assert not exchange(store, older).taken
    assert not exchange(store, newer).taken

    assert exchange(store, owner, states=[released], wanted=()).contested == {HOST}

    assert not exchange(store, owner).taken
    assert not exchange(store, newer).taken
    assert exchange(store, older).taken == [released]


def test_a_worker_that_no_longer_wants_a_lease_stops_waiting(store):
    owner, other = register_workers(store, 2)
    exchange(store, owner)
    exchange(store, other)

    exchange(store, other, wanted=())

    assert not exchange(store, owner, wanted=()).contested


def test_a_removed_worker_is_fenced(store):
    removed, other = register_workers(store, 2)
    exchange(store, removed)
    with store.write() as connection:
        remove_worker(connection, removed)

    with pytest.raises(WorkerFenced):
        exchange(store, removed, states=[SlotRow(HOST, removed, 50.0)])

    assert exchange(store, other).taken == [SlotRow(HOST, removed)]


class Hit(NamedTuple):
    """One request, as the host would see it."""

    start: float
    end: float
    worker_id: int


class Worker:
    """A real throttle and lease manager. It stands in for the store's thread, to keep fake time."""

    def __init__(self, store, delay):
        self.store = store
        self.clock = asyncio.get_running_loop().time
        [self.id] = register_workers(store, 1)
        rules = ImpactRules([ImpactRule(site=HOST, concurrency=1, delay=delay)], Operator())
        self.throttle = Throttle(rules, BreakerRules(), 8, self.clock)
        self.leases = LeaseManager(RUN_ID, self.id, self, self.throttle, self.wall_clock)
        self.keeping = asyncio.create_task(self.leases.keep())

    def wall_clock(self):
        return self.clock() + 1_000_000

    async def write(self, change):
        with self.store.write() as connection:
            update_worker(connection, self.id, seen_at=self.wall_clock())
            return change(connection)

    async def request(self, status=200, retry_after=None):
        permit = await asyncio.wait_for(self.throttle.start_request(f"http://{HOST}/", None), 100)
        await asyncio.sleep(LATENCY)
        self.throttle.report(permit, outcome_of(status, LATENCY, 0, retry_after))
        self.throttle.release(permit)
        return Hit(permit.sent_at, self.clock(), self.id)

    async def crawl(self, count):
        return [await self.request() for _ in range(count)]

    async def stop(self):
        self.keeping.cancel()
        await self.leases.give_back()


@on_sqlite
@pytest.mark.parametrize("delay", [0.5, LEASE_MIN_SECONDS + 2])
def test_two_workers_alternate_and_keep_the_delay_between_them(store, delay):
    count = int(LEASE_MIN_SECONDS / delay) + 3

    async def crawl():
        workers = [Worker(store, delay), Worker(store, delay)]
        first, second = await asyncio.gather(*(worker.crawl(count) for worker in workers))
        for worker in workers:
            await worker.stop()
        return sorted(first + second)

    hits = run_on_fake_time(crawl())

    assert min(after.start - before.end for before, after in pairwise(hits)) >= delay - 1e-6
    assert len(list(groupby(hit.worker_id for hit in hits))) >= 4
    with store.read() as connection:
        assert load_hosts(connection, RUN_ID, [HOST])[HOST].requests == 2 * count


@on_sqlite
def test_an_idle_lease_passes_on_without_waiting_for_its_minimum(store):
    async def crawl():
        return await Worker(store, 0).request(), await Worker(store, 0).request()

    first, second = run_on_fake_time(crawl())

    assert 0 < second.start - first.end < LEASE_MIN_SECONDS / 2


@on_sqlite
def test_the_next_owner_obeys_a_retry_after(store):
    async def crawl():
        first = Worker(store, 0)
        refused = await first.request(429, retry_after=30)
        await first.stop()
        return refused, await Worker(store, 0).request()

    refused, following = run_on_fake_time(crawl())

    assert following.start - refused.end == pytest.approx(30, abs=0.01)


@on_sqlite
@pytest.mark.parametrize(
    ("has_lock", "silence"), [(False, LOCKLESS_SECONDS), (True, LEASE_SECONDS)]
)
def test_a_lease_taken_from_a_silent_worker_starts_with_a_whole_delay(store, has_lock, silence):
    async def crawl():
        silent = Worker(store, 3)
        if has_lock:
            store.locks.hold(silent.id)
        last = await silent.request()
        silent.keeping.cancel()
        return last, await Worker(store, 3).request()

    last, following = run_on_fake_time(crawl())

    assert following.start - last.end == pytest.approx(silence + 3, abs=0.1)


@on_sqlite
def test_a_worker_that_cannot_renew_stops_before_its_lease_may_be_taken(store):
    async def crawl():
        worker = Worker(store, 0)
        hits = [await worker.request()]
        worker.keeping.cancel()
        with suppress(TimeoutError):
            while hits[-1].start - hits[0].start < LEASE_SECONDS:
                hits.append(await worker.request())
        return hits[-1].start - hits[0].start

    assert run_on_fake_time(crawl()) == pytest.approx(TRUSTED_SECONDS, abs=2 * LATENCY)
