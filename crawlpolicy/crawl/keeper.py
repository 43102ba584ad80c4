"""Carrying the gates' state through the store, so that rests and holds outlive a process."""

import asyncio
import json
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import fields, replace

from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.gate import Gate
from crawlpolicy.impact.host import Host, Observed
from crawlpolicy.impact.traffic import Traffic
from crawlpolicy.impact.turnstile import Permit
from crawlpolicy.store import gates
from crawlpolicy.store.database import Connection
from crawlpolicy.store.gates import GateRow, HostRow
from crawlpolicy.store.samples import add_samples
from crawlpolicy.store.thread import StoreThread

logger = logging.getLogger(__name__)

SAVE_SECONDS = 0.5

_FIGURES = [field.name for field in fields(Observed) if field.name != "trips"]


class Keeper:
    def __init__(
        self,
        run_id: int,
        worker_id: int,
        thread: StoreThread,
        traffic: Traffic,
        after_trip: Callable[[Host, Trip], None],
    ) -> None:
        self._run_id = run_id
        self._worker_id = worker_id
        self._thread = thread
        self._traffic = traffic
        self._after_trip = after_trip
        self._ours: set[Gate] = set()
        self._wanted: set[Gate] = set()
        self._used: set[Gate] = set()
        self._requests: Counter[int] = Counter()
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self._due = asyncio.Event()
        traffic.watcher = self

    def on_want(self, gate: Gate) -> None:
        self._wanted.add(gate)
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
        while True:
            alarm = asyncio.get_running_loop().call_later(SAVE_SECONDS, self._due.set)
            await self._due.wait()
            alarm.cancel()
            self._due.clear()
            used, self._used = self._used, set()
            await self._save(used & self._ours, self._worker_id)
            if wanted := self._wanted - self._ours:
                await self._take(wanted)

    async def give_back(self) -> None:
        await self._save(self._ours, None)

    async def _take(self, wanted: set[Gate]) -> None:
        rows, hosts = await self._thread.write(self._claim, [gate.name for gate in wanted])
        now = self._traffic.clock()
        offset = now - time.time()
        for gate in wanted:
            if row := rows.get(gate.name):
                # Whoever did not give it back may have been asking until a moment ago.
                gate.others_ended_at = now if row.worker_id else min(row.last_end + offset, now)
                if isinstance(gate, Host):
                    gate.breaker.restore(row.hold_until + offset, row.cooldown, row.cause, now)
                if (left := row.hold_until + offset - now) > 0:
                    logger.warning("%s is still held for %.0f s: %s", gate.name, left, row.cause)
            if isinstance(gate, Host) and gate.name in hosts:
                gate.observed = _observed_in(hosts[gate.name])
            gate.is_ours = True
        self._ours |= wanted
        self._wanted -= wanted
        if any(isinstance(gate, Host) and gate.breaker.is_hopeless for gate in wanted):
            self._traffic.turnstile.turn_away(self._traffic.objection_to)
        for gate in wanted:
            self._traffic.turnstile.admit(gate)

    def _claim(
        self, connection: Connection, names: list[str]
    ) -> tuple[dict[str, GateRow], dict[str, HostRow]]:
        rows = gates.load_gates(connection, names)
        taken = (
            replace(rows.get(name, GateRow(name)), worker_id=self._worker_id) for name in names
        )
        gates.save_gates(connection, taken)
        return rows, gates.load_hosts(connection, self._run_id, names)

    async def _save(self, changed: Collection[Gate], worker_id: int | None) -> None:
        offset = time.time() - self._traffic.clock()
        gate_rows = [_gate_row(gate, worker_id, offset) for gate in changed]
        host_rows = [_host_row(gate) for gate in changed if isinstance(gate, Host)]
        samples = [(at, count, self._seconds.pop(at)) for at, count in self._requests.items()]
        self._requests.clear()

        def write(connection: Connection) -> None:
            add_samples(connection, self._run_id, samples)
            gates.save_gates(connection, gate_rows)
            gates.save_hosts(connection, self._run_id, host_rows)

        if changed or samples:
            await self._thread.write(write)


def _gate_row(gate: Gate, worker_id: int | None, offset: float) -> GateRow:
    last_end = max(gate.last_end + offset, 0.0)
    if not (isinstance(gate, Host) and gate.breaker.is_tripped):
        return GateRow(gate.name, worker_id, last_end)
    breaker = gate.breaker
    hold = (breaker.hold_until + offset, breaker.cooldown, breaker.cause)
    return GateRow(gate.name, worker_id, last_end, *hold)


def _host_row(host: Host) -> HostRow:
    return HostRow(
        host=host.name,
        site=host.limit.site,
        rule="robots.txt" if host.delay > host.limit.delay else host.limit.rule,
        concurrency=host.concurrency,
        delay=host.delay,
        trips=json.dumps(host.observed.trips),
        **{name: getattr(host.observed, name) for name in _FIGURES},
    )


def _observed_in(row: HostRow) -> Observed:
    return Observed(trips=json.loads(row.trips), **{name: getattr(row, name) for name in _FIGURES})
