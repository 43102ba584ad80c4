"""Gates as the store has them. `offset` is the wall clock less the gates' own."""

import json
from dataclasses import fields

from crawlpolicy.impact.host import Host, Observed
from crawlpolicy.impact.slots import Gate
from crawlpolicy.store.runs.leases import GateRow, HostRow

_FIGURES = [field.name for field in fields(Observed) if field.name != "trips"]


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
