"""Leases on slots: one process at a time asks a host, and its rests and holds are passed on."""

import asyncio
import json
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields

from crawlpolicy.crawl.cluster.liveness import TRUSTED_SECONDS, Liveness, WorkerFenced
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.impact.breaker import Trip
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

_FIGURES = [field.name for field in fields(HostStats) if field.name != "trips"]

ROUND_SECONDS = 0.5
CONTESTED_ROUND_SECONDS = 0.05
LEASE_MIN_SECONDS = 5.0
IDLE_SECONDS = 0.2


def slot_row(slot: Slot, worker_id: int | None, offset: float) -> SlotRow:
    last_end = max(slot.last_end + offset, 0.0)
    if not (isinstance(slot, HostSlot) and slot.breaker.is_tripped):
        return SlotRow(slot.name, worker_id, last_end)
    breaker = slot.breaker
    hold = (breaker.hold_until + offset, breaker.cooldown, breaker.cause)
    return SlotRow(slot.name, worker_id, last_end, *hold)


def host_row(host: HostSlot) -> HostRow:
    return HostRow(
        host=host.name,
        site=host.limit.site,
        rule="robots.txt" if host.delay > host.limit.delay else host.limit.rule,
        concurrency=host.concurrency,
        delay=host.delay,
        trips=json.dumps(host.observed.trips),
        **{name: getattr(host.observed, name) for name in _FIGURES},
    )


def observed_in(row: HostRow | None) -> HostStats:
    if row is None:
        return HostStats()
    return HostStats(trips=json.loads(row.trips), **{name: getattr(row, name) for name in _FIGURES})


@dataclass(frozen=True, slots=True)
class LeaseResult:
    taken: list[SlotRow]
    """As they were left. One that still names a worker was not given back."""
    asked_for: set[str]
    """The slots that other workers wait for."""


def exchange_leases(
    connection: Connection,
    me: int,
    liveness: Liveness,
    states: Sequence[SlotRow],
    wanted: Collection[str],
) -> LeaseResult:
    """Save the states of our slots, and take those of the wanted that are ours by turn."""
    workers = {worker.id: worker for worker in load_workers(connection)}
    if me not in workers:
        raise WorkerFenced
    save_slots(connection, states)
    wishes = load_lease_waiters(connection)
    rows = load_slots(connection, wanted) if wanted else {}

    def is_there(worker_id: int | None) -> bool:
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
        line = (row.worker_id, *(worker_id for _, worker_id in wishes.get(name, ())))
        if next(filter(is_there, line), me) == me:
            taken.append(row)
        else:
            waiting.add(name)
    save_slots(connection, (row._replace(worker_id=me) for row in taken))
    wished = {name for name, line in wishes.items() if any(each == me for _, each in line)}
    remove_lease_waiters(connection, me, wished - waiting)
    last_place = max((line[-1][0] for line in wishes.values()), default=0)
    add_lease_waiters(connection, me, last_place + 1, waiting - wished)
    others = workers.keys() - {me}
    return LeaseResult(
        taken, {name for name, line in wishes.items() if any(w in others for _, w in line)}
    )


class LeaseManager:
    def __init__(
        self,
        run_id: int,
        worker_id: int,
        thread: StoreThread,
        throttle: Throttle,
        after_trip: Callable[[HostSlot, Trip], None],
    ) -> None:
        self.liveness = Liveness(thread.store)
        self._run_id = run_id
        self._worker_id = worker_id
        self._thread = thread
        self._throttle = throttle
        self._after_trip = after_trip
        self._taken_at: dict[Slot, float] = {}
        """Our slots, and those that are draining to be passed on."""
        self._draining: set[Slot] = set()
        self._used: set[Slot] = set()
        self._requests: Counter[int] = Counter()
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self._due = asyncio.Event()
        throttle.lease_through(self)

    def on_unowned_slot(self) -> None:
        self._due.set()

    def on_use(self, permit: Permit) -> None:
        self._used.update(permit.slots)
        second = int(time.time())
        self._requests[second] += 1
        self._seconds[second] += self._throttle.clock() - (permit.sent_at or 0.0)

    def on_trip(self, host: HostSlot, trip: Trip) -> None:
        self._used.add(host)
        self._due.set()
        self._after_trip(host, trip)

    async def keep(self) -> None:
        throttle = self._throttle
        while True:
            self._due.clear()
            asked_at = throttle.clock()
            drained = [slot for slot in self._draining if not slot.in_flight]
            awaited = () if throttle.limits.is_resting else throttle.permit_queue.awaited()
            wanted = {slot.name: slot for slot in awaited if slot not in self._taken_at}
            outcome, hosts = await self._exchange(drained, wanted)
            throttle.limits.trust_leases_until(asked_at + TRUSTED_SECONDS)
            for row in outcome.taken:
                self._adopt(wanted[row.name], row, hosts.get(row.name))
            self._begin_to_pass_on(outcome.asked_for)
            is_contested = bool(self._draining or drained) or len(outcome.taken) < len(wanted)
            await wait_at_most(
                self._due, CONTESTED_ROUND_SECONDS if is_contested else ROUND_SECONDS
            )

    async def give_back(self) -> None:
        await self._exchange(list(self._taken_at), ())

    async def _exchange(
        self, leaving: Collection[Slot], wanted: Collection[str]
    ) -> tuple[LeaseResult, dict[str, HostRow]]:
        offset = time.time() - self._throttle.clock()
        staying, self._used = {g for g in self._used if g in self._taken_at} - {*leaving}, set()
        states = [slot_row(slot, self._worker_id, offset) for slot in staying]
        states += [slot_row(slot, None, offset) for slot in leaving]
        figures = [host_row(slot) for slot in (*staying, *leaving) if isinstance(slot, HostSlot)]
        samples = [(at, count, self._seconds.pop(at)) for at, count in self._requests.items()]
        self._requests.clear()
        for slot in leaving:
            del self._taken_at[slot]
            self._draining.discard(slot)

        def write(connection: Connection) -> tuple[LeaseResult, dict[str, HostRow]]:
            outcome = exchange_leases(connection, self._worker_id, self.liveness, states, wanted)
            save_hosts(connection, self._run_id, figures)
            add_samples(connection, self._run_id, samples)
            names = [row.name for row in outcome.taken]
            return outcome, load_hosts(connection, self._run_id, names) if names else {}

        return await self._thread.write(write)

    def _adopt(self, slot: Slot, row: SlotRow, figures: HostRow | None) -> None:
        throttle, now = self._throttle, self._throttle.clock()
        offset = now - time.time()
        # Whoever did not give it back may have been asking until a moment ago.
        if row.worker_id or row.last_end:
            slot.others_ended_at = now if row.worker_id else min(row.last_end + offset, now)
        slot.is_ours, self._taken_at[slot] = True, now
        if isinstance(slot, HostSlot):
            slot.take_over(observed_in(figures))
            slot.breaker.restore(row.hold_until + offset, row.cooldown, row.cause, now)
            if (left := row.hold_until + offset - now) > 0:
                logger.warning("%s is still held for %.0f s: %s", slot.name, left, row.cause)
                throttle.permit_queue.turn_away(throttle.objection_to)
        throttle.permit_queue.admit(slot)

    def _begin_to_pass_on(self, asked_for: set[str]) -> None:
        """Shut the slots that others wait for, once we have had our turn or have no use for it."""
        now, throttle = self._throttle.clock(), self._throttle
        if asked_for:
            needed = set() if throttle.limits.is_resting else throttle.permit_queue.needed()
            for slot, taken_at in self._taken_at.items():
                if slot.name in asked_for:
                    is_idle = not (slot in needed or slot.in_flight)
                    is_idle &= now - max(slot.last_end, taken_at) > IDLE_SECONDS
                    # A turn is at least one request, or a long delay would starve both.
                    has_had_turn = now - taken_at >= LEASE_MIN_SECONDS and slot.last_end > taken_at
                    if is_idle or has_had_turn:
                        slot.is_ours = False
                        self._draining.add(slot)
