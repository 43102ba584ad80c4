"""Leases on slots: one worker at a time requests a host, and passes on its delay and hold."""

import asyncio
import json
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields

from crawlpolicy.crawl.cluster.liveness import TRUSTED_SECONDS, Liveness, WorkerFenced
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.impact.permits import Permit
from crawlpolicy.impact.slots import HostSlot, HostStats, Slot
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.store.database import Connection
from crawlpolicy.store.runs.leases import (
    HostRow,
    SlotRow,
    add_lease_waiters,
    load_hosts,
    load_lease_waiters,
    load_slots,
    remove_lease_waiters,
    save_hosts,
    save_slots,
)
from crawlpolicy.store.runs.samples import add_samples
from crawlpolicy.store.runs.workers import load_workers
from crawlpolicy.store.thread import StoreThread

logger = logging.getLogger(__name__)

_STATS_FIELDS = [field.name for field in fields(HostStats) if field.name != "trips"]

EXCHANGE_SECONDS = 0.5
IDLE_EXCHANGE_SECONDS = 2.0
CONTESTED_EXCHANGE_SECONDS = 0.05
LEASE_MIN_SECONDS = 5.0
"""How long a worker keeps a lease that it uses while another worker waits for it."""
IDLE_SECONDS = 0.2
LEARNT_SECONDS = 7 * 86_400.0


def slot_row(slot: Slot, worker_id: int | None, offset: float) -> SlotRow:
    """Return the slot's state for the store. `offset` turns its times into wall clock times."""
    last_end = max(slot.last_end + offset, 0.0)
    row = SlotRow(slot.name, worker_id, last_end)
    if not isinstance(slot, HostSlot):
        return row
    breaker, pace, slowdown = slot.breaker, slot.breaker.pace, slot.breaker.slowdown
    if pace.learnt_rate or slowdown.learnt_concurrency:
        row = row._replace(
            learnt_rate=pace.learnt_rate,
            learnt_concurrency=slowdown.learnt_concurrency,
            unloaded_latency=slowdown.unloaded,
            learnt_at=max(pace.learnt_at, slowdown.learnt_at) + offset,
        )
    if (hold := breaker.hold).is_tripped:
        until = hold.until + offset
        return row._replace(hold_until=until, cooldown=hold.cooldown, cause=hold.cause)
    if breaker.quota.is_spent:
        return row._replace(hold_until=breaker.quota.opens_at() + offset, cause="no quota left")
    return row


def restore_learning(host: HostSlot, row: SlotRow, offset: float, now: float) -> None:
    """Start from what the last owner has learnt, unless that is old."""
    breaker = host.breaker
    breaker.pace.sent_at = max(breaker.pace.sent_at, host.others_ended_at)
    if row.learnt_at is None or now - (learnt_at := row.learnt_at + offset) > LEARNT_SECONDS:
        return
    if row.learnt_rate:
        breaker.restore_rate(row.learnt_rate, learnt_at)
    if row.learnt_concurrency and row.unloaded_latency:
        breaker.slowdown.restore(row.learnt_concurrency, row.unloaded_latency, learnt_at)


def host_row(host: HostSlot) -> HostRow:
    path_rules = [(each.site, each.rule, each.concurrency, each.delay) for each in host.path_rules]
    return HostRow(
        host=host.name,
        site=host.limit.site,
        rule="robots.txt" if host.delay > host.limit.delay else host.limit.rule,
        concurrency=host.concurrency,
        delay=host.delay,
        trips=json.dumps(host.stats.trips),
        path_rules=json.dumps(path_rules) if path_rules else None,
        learnt_rate=host.breaker.learnt_rate,
        learnt_concurrency=host.breaker.slowdown.learnt_concurrency,
        **{name: getattr(host.stats, name) for name in _STATS_FIELDS},
    )


def stats_in(row: HostRow | None) -> HostStats:
    if row is None:
        return HostStats()
    return HostStats(
        trips=json.loads(row.trips), **{name: getattr(row, name) for name in _STATS_FIELDS}
    )


@dataclass(frozen=True, slots=True)
class LeaseResult:
    """What one worker learns from an exchange of leases."""

    taken: list[SlotRow]
    """The slots as their last owners left them. A row names a worker that did not release it."""
    contested: set[str]
    """The slots that other workers wait for."""


def exchange_leases(
    connection: Connection,
    me: int,
    liveness: Liveness,
    states: Sequence[SlotRow],
    wanted: Collection[str],
) -> LeaseResult:
    """Save the states of this worker's slots, and take the wanted leases that are free.

    A lease is free if no other live worker has it or has waited longer for it. For the other
    wanted leases, the worker is registered as a waiter.
    """
    workers = {worker.id: worker for worker in load_workers(connection)}
    if me not in workers:
        raise WorkerFenced
    save_slots(connection, states)
    waiters = load_lease_waiters(connection)
    rows = load_slots(connection, wanted) if wanted else {}

    def is_alive(worker_id: int | None) -> bool:
        if (
            worker_id in workers
            and worker_id != me
            and liveness.remove_if_gone(connection, workers[worker_id])
        ):
            del workers[worker_id]
        return worker_id in workers

    taken, waiting = [], set()
    for name in wanted:
        row = rows.get(name, SlotRow(name))
        queue = (row.worker_id, *(worker_id for _, worker_id in waiters.get(name, ())))
        if next(filter(is_alive, queue), me) == me:
            taken.append(row)
        else:
            waiting.add(name)
    save_slots(connection, (row._replace(worker_id=me) for row in taken))
    registered = {name for name, queue in waiters.items() if any(each == me for _, each in queue)}
    remove_lease_waiters(connection, me, registered - waiting)
    last_position = max((queue[-1][0] for queue in waiters.values()), default=0)
    add_lease_waiters(connection, me, last_position + 1, waiting - registered)
    others = workers.keys() - {me}
    return LeaseResult(
        taken, {name for name, queue in waiters.items() if any(w in others for _, w in queue)}
    )


class LeaseManager:
    """Gets leases for the slots that one worker's requests wait on, and passes them on."""

    def __init__(
        self,
        run_id: int,
        worker_id: int,
        thread: StoreThread,
        throttle: Throttle,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self.liveness = Liveness(thread.store, throttle.clock)
        self._wall_clock = wall_clock
        self._run_id = run_id
        self._worker_id = worker_id
        self._thread = thread
        self._throttle = throttle
        self._taken_at: dict[Slot, float] = {}
        """When each lease was taken. It includes the slots that are draining."""
        self._draining: set[Slot] = set()
        self._used: set[Slot] = set()
        self._requests: Counter[int] = Counter()
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self._due = asyncio.Event()
        throttle.require_leases(self)

    def on_unowned_slot(self) -> None:
        self._due.set()

    def on_use(self, permit: Permit) -> None:
        self._used.update(permit.slots)
        second = int(self._wall_clock())
        self._requests[second] += 1
        self._seconds[second] += self._throttle.clock() - (permit.sent_at or 0.0)

    def on_trip(self, host: HostSlot) -> None:
        self._used.add(host)
        self._due.set()

    async def keep(self, *, is_idle: bool = False) -> None:
        """Exchange leases with the store until the task is cancelled."""
        throttle = self._throttle
        usual = IDLE_EXCHANGE_SECONDS if is_idle else EXCHANGE_SECONDS
        while True:
            self._due.clear()
            started_at = throttle.clock()
            drained = [slot for slot in self._draining if not slot.in_flight]
            awaited = () if throttle.limits.is_resting else throttle.permit_queue.awaited()
            wanted = {slot.name: slot for slot in awaited if slot not in self._taken_at}
            result, hosts = await self._exchange(drained, wanted)
            throttle.limits.trust_leases_until(started_at + TRUSTED_SECONDS)
            for row in result.taken:
                self._adopt(wanted[row.name], row, hosts.get(row.name))
            self._drain_contested(result.contested)
            is_contested = bool(self._draining or drained) or len(result.taken) < len(wanted)
            await wait_at_most(self._due, CONTESTED_EXCHANGE_SECONDS if is_contested else usual)

    async def give_back(self) -> None:
        """Release every lease, and save the state of its slot."""
        await self._exchange(list(self._taken_at), ())

    async def _exchange(
        self, leaving: Collection[Slot], wanted: Collection[str]
    ) -> tuple[LeaseResult, dict[str, HostRow]]:
        offset = self._wall_clock() - self._throttle.clock()
        staying, self._used = (self._used & self._taken_at.keys()) - {*leaving}, set()
        states = [slot_row(slot, self._worker_id, offset) for slot in staying]
        states += [slot_row(slot, None, offset) for slot in leaving]
        stats = [host_row(slot) for slot in (*staying, *leaving) if isinstance(slot, HostSlot)]
        samples = [(at, count, self._seconds.pop(at)) for at, count in self._requests.items()]
        self._requests.clear()
        for slot in leaving:
            del self._taken_at[slot]
            self._draining.discard(slot)

        def write(connection: Connection) -> tuple[LeaseResult, dict[str, HostRow]]:
            result = exchange_leases(connection, self._worker_id, self.liveness, states, wanted)
            save_hosts(connection, self._run_id, stats)
            add_samples(connection, self._run_id, samples)
            names = [row.name for row in result.taken]
            return result, load_hosts(connection, self._run_id, names) if names else {}

        return await self._thread.write(write)

    def _adopt(self, slot: Slot, row: SlotRow, stats: HostRow | None) -> None:
        throttle, now = self._throttle, self._throttle.clock()
        offset = now - self._wall_clock()
        if row.worker_id:
            # A worker that did not release its lease may have sent requests until a moment ago.
            slot.take_lease(now)
        else:
            slot.take_lease(min(row.last_end + offset, now) if row.last_end else None)
        self._taken_at[slot] = now
        if isinstance(slot, HostSlot):
            slot.restore_stats(stats_in(stats))
            restore_learning(slot, row, offset, now)
            slot.breaker.restore(row.hold_until + offset, row.cooldown, row.cause, now)
            if (left := row.hold_until + offset - now) > 0:
                logger.warning("%s is still held for %.0f s: %s", slot.name, left, row.cause)
                throttle.permit_queue.reject(throttle.rejection_for)
        throttle.permit_queue.wake(slot)

    def _drain_contested(self, contested: set[str]) -> None:
        """Drain each slot that another worker waits for, if it is idle or its time is up."""
        now, throttle = self._throttle.clock(), self._throttle
        if contested:
            needed = set() if throttle.limits.is_resting else throttle.permit_queue.needed()
            for slot, taken_at in self._taken_at.items():
                if slot.name in contested:
                    is_idle = not (slot in needed or slot.in_flight)
                    is_idle &= now - max(slot.last_end, taken_at) > IDLE_SECONDS
                    # A lease lasts for a request at least, or a long delay would block both.
                    is_expired = now - taken_at >= LEASE_MIN_SECONDS and slot.last_end > taken_at
                    if is_idle or is_expired:
                        slot.drain()
                        self._draining.add(slot)
