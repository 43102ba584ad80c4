"""Leases on gates: one process at a time asks a host, and its rests and holds are passed on."""

import asyncio
import json
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields

from crawlpolicy.crawl.cluster.liveness import TRUSTED_SECONDS, Deposed, Liveness
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.permits import Permit
from crawlpolicy.impact.slots import Gate, Host, Observed
from crawlpolicy.impact.throttle import Traffic
from crawlpolicy.store.database import Connection
from crawlpolicy.store.runs.leases import (
    GateRow,
    HostRow,
    add_wishes,
    load_gates,
    load_hosts,
    load_wishes,
    save_gates,
    save_hosts,
    withdraw_wishes,
)
from crawlpolicy.store.runs.samples import add_samples
from crawlpolicy.store.runs.workers import load_workers
from crawlpolicy.store.thread import StoreThread

logger = logging.getLogger(__name__)

_FIGURES = [field.name for field in fields(Observed) if field.name != "trips"]

ROUND_SECONDS = 0.5
CONTESTED_ROUND_SECONDS = 0.05
TURN_SECONDS = 5.0
IDLE_SECONDS = 0.2


def gate_row(gate: Gate, worker_id: int | None, offset: float) -> GateRow:
    last_end = max(gate.last_end + offset, 0.0)
    if not (isinstance(gate, Host) and gate.breaker.is_tripped):
        return GateRow(gate.name, worker_id, last_end)
    breaker = gate.breaker
    hold = (breaker.hold_until + offset, breaker.cooldown, breaker.cause)
    return GateRow(gate.name, worker_id, last_end, *hold)


def host_row(host: Host) -> HostRow:
    return HostRow(
        host=host.name,
        site=host.limit.site,
        rule="robots.txt" if host.delay > host.limit.delay else host.limit.rule,
        concurrency=host.concurrency,
        delay=host.delay,
        trips=json.dumps(host.observed.trips),
        **{name: getattr(host.observed, name) for name in _FIGURES},
    )


def observed_in(row: HostRow | None) -> Observed:
    if row is None:
        return Observed()
    return Observed(trips=json.loads(row.trips), **{name: getattr(row, name) for name in _FIGURES})


@dataclass(frozen=True, slots=True)
class Round:
    taken: list[GateRow]
    """As they were left. One that still names a worker was not given back."""
    asked_for: set[str]
    """The gates that other workers wait for."""


def deal(
    connection: Connection,
    me: int,
    liveness: Liveness,
    states: Sequence[GateRow],
    wanted: Collection[str],
) -> Round:
    """Save the states of our gates, and take those of the wanted that are ours by turn."""
    workers = {worker.id: worker for worker in load_workers(connection)}
    if me not in workers:
        raise Deposed
    save_gates(connection, states)
    wishes = load_wishes(connection)
    rows = load_gates(connection, wanted) if wanted else {}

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
        row = rows.get(name, GateRow(name))
        line = (row.worker_id, *(worker_id for _, worker_id in wishes.get(name, ())))
        if next(filter(is_there, line), me) == me:
            taken.append(row)
        else:
            waiting.add(name)
    save_gates(connection, (row._replace(worker_id=me) for row in taken))
    wished = {name for name, line in wishes.items() if any(each == me for _, each in line)}
    withdraw_wishes(connection, me, wished - waiting)
    last_place = max((line[-1][0] for line in wishes.values()), default=0)
    add_wishes(connection, me, last_place + 1, waiting - wished)
    others = workers.keys() - {me}
    return Round(
        taken, {name for name, line in wishes.items() if any(w in others for _, w in line)}
    )


class Keeper:
    def __init__(
        self,
        run_id: int,
        worker_id: int,
        thread: StoreThread,
        traffic: Traffic,
        after_trip: Callable[[Host, Trip], None],
    ) -> None:
        self.liveness = Liveness(thread.store)
        self._run_id = run_id
        self._worker_id = worker_id
        self._thread = thread
        self._traffic = traffic
        self._after_trip = after_trip
        self._taken_at: dict[Gate, float] = {}
        """Our gates, and those that are draining to be passed on."""
        self._draining: set[Gate] = set()
        self._used: set[Gate] = set()
        self._requests: Counter[int] = Counter()
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self._due = asyncio.Event()
        traffic.lease_through(self)

    def on_foreign_gate(self) -> None:
        self._due.set()

    def on_use(self, permit: Permit) -> None:
        self._used.update(permit.gates)
        second = int(time.time())
        self._requests[second] += 1
        self._seconds[second] += self._traffic.clock() - (permit.sent_at or 0.0)

    def on_trip(self, host: Host, trip: Trip) -> None:
        self._used.add(host)
        self._due.set()
        self._after_trip(host, trip)

    async def keep(self) -> None:
        traffic = self._traffic
        while True:
            self._due.clear()
            asked_at = traffic.clock()
            drained = [gate for gate in self._draining if not gate.in_flight]
            awaited = () if traffic.brakes.is_resting else traffic.turnstile.awaited()
            wanted = {gate.name: gate for gate in awaited if gate not in self._taken_at}
            outcome, hosts = await self._exchange(drained, wanted)
            traffic.brakes.trust_leases_until(asked_at + TRUSTED_SECONDS)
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
        self, leaving: Collection[Gate], wanted: Collection[str]
    ) -> tuple[Round, dict[str, HostRow]]:
        offset = time.time() - self._traffic.clock()
        staying, self._used = {g for g in self._used if g in self._taken_at} - {*leaving}, set()
        states = [gate_row(gate, self._worker_id, offset) for gate in staying]
        states += [gate_row(gate, None, offset) for gate in leaving]
        figures = [host_row(gate) for gate in (*staying, *leaving) if isinstance(gate, Host)]
        samples = [(at, count, self._seconds.pop(at)) for at, count in self._requests.items()]
        self._requests.clear()
        for gate in leaving:
            del self._taken_at[gate]
            self._draining.discard(gate)

        def write(connection: Connection) -> tuple[Round, dict[str, HostRow]]:
            outcome = deal(connection, self._worker_id, self.liveness, states, wanted)
            save_hosts(connection, self._run_id, figures)
            add_samples(connection, self._run_id, samples)
            names = [row.name for row in outcome.taken]
            return outcome, load_hosts(connection, self._run_id, names) if names else {}

        return await self._thread.write(write)

    def _adopt(self, gate: Gate, row: GateRow, figures: HostRow | None) -> None:
        traffic, now = self._traffic, self._traffic.clock()
        offset = now - time.time()
        # Whoever did not give it back may have been asking until a moment ago.
        if row.worker_id or row.last_end:
            gate.others_ended_at = now if row.worker_id else min(row.last_end + offset, now)
        gate.is_ours, self._taken_at[gate] = True, now
        if isinstance(gate, Host):
            gate.take_over(observed_in(figures))
            gate.breaker.restore(row.hold_until + offset, row.cooldown, row.cause, now)
            if (left := row.hold_until + offset - now) > 0:
                logger.warning("%s is still held for %.0f s: %s", gate.name, left, row.cause)
                traffic.turnstile.turn_away(traffic.objection_to)
        traffic.turnstile.admit(gate)

    def _begin_to_pass_on(self, asked_for: set[str]) -> None:
        """Shut the gates that others wait for, once we have had our turn or have no use for it."""
        now, traffic = self._traffic.clock(), self._traffic
        if asked_for:
            needed = set() if traffic.brakes.is_resting else traffic.turnstile.needed()
            for gate, taken_at in self._taken_at.items():
                if gate.name in asked_for:
                    is_idle = not (gate in needed or gate.in_flight)
                    is_idle &= now - max(gate.last_end, taken_at) > IDLE_SECONDS
                    # A turn is at least one request, or a long delay would starve both.
                    has_had_turn = now - taken_at >= TURN_SECONDS and gate.last_end > taken_at
                    if is_idle or has_had_turn:
                        gate.is_ours = False
                        self._draining.add(gate)
