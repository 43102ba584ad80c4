"""Reading the load that a run put on its hosts, and the state that each host is in."""

import json
import time
from dataclasses import dataclass
from math import ceil

from crawlpolicy.reports.records import HostReport, PathRule, TripReport
from crawlpolicy.store.database import Store
from crawlpolicy.store.map.seeds import seeds_with_progress
from crawlpolicy.store.runs.leases import HostRow, SlotRow, busiest_hosts, load_slots, slowed_hosts
from crawlpolicy.store.runs.samples import Sample, load_samples
from crawlpolicy.store.site.labels import labels_of
from crawlpolicy.text import iso
from crawlpolicy.urls import host_of, is_web, origin_of

SEEDS_READ_FOR_PORTS = 50
MOST_SLOWED_HOSTS = 100


@dataclass(frozen=True, slots=True)
class HostOverview:
    """A host's figures in one run, with the present state of its breaker and its labels."""

    report: HostReport
    slot: SlotRow
    labels: dict[str, dict[str, str]]
    """By origin."""

    @property
    def breaker(self) -> str:
        if self.slot.hold_until > time.time():
            return "open"
        return "recovering" if self.slot.cooldown else "closed"


def list_hosts(store: Store, run_id: int, offset: int, limit: int) -> list[HostOverview]:
    """Return a run's hosts, the busiest first."""
    with store.read() as connection:
        rows = busiest_hosts(connection, run_id, offset + limit)[offset:]
        names = [row.host for row in rows]
        slots = load_slots(connection, names)
        # Labels are stored by origin, and only a seed's URL gives a host's port.
        seeds = (
            seed.url for seed, *_ in seeds_with_progress(connection, run_id, SEEDS_READ_FOR_PORTS)
        )
        origins = {f"{scheme}://{name}" for name in names for scheme in ("http", "https")}
        labels = labels_of(connection, origins | {origin_of(url) for url in seeds if is_web(url)})
    return [
        HostOverview(
            report_host(row),
            slots.get(row.host, SlotRow(row.host)),
            {origin: own for origin, own in labels.items() if host_of(f"{origin}/") == row.host},
        )
        for row in rows
    ]


def list_slowed_hosts(store: Store, run_id: int) -> list[HostReport]:
    with store.read() as connection:
        return [report_host(row) for row in slowed_hosts(connection, run_id, MOST_SLOWED_HOSTS)]


def request_samples(store: Store, run_id: int, points: int) -> list[Sample]:
    """Return a run's request rate and latency over time, in about `points` steps."""
    with store.read() as connection:
        return load_samples(connection, run_id, points)


def report_host(row: HostRow) -> HostReport:
    return HostReport(
        host=row.host,
        site=row.site,
        rule=row.rule,
        concurrency=row.concurrency,
        delay=row.delay,
        requests=row.requests,
        errors=row.errors,
        peak_concurrency=row.peak_concurrency,
        shortest_rest=None if row.shortest_rest is None else round(row.shortest_rest, 6),
        requests_per_second=round(row.requests / row.seconds, 3) if row.seconds else None,
        latency=round(row.total_latency / row.requests, 4) if row.requests else None,
        slowest=round(row.slowest, 4),
        bytes=row.bytes,
        trips=[TripReport(iso(at), cause, hold) for at, cause, hold in json.loads(row.trips)],
        learnt_rate=row.learnt_rate and round(row.learnt_rate, 3),
        learnt_concurrency=row.learnt_concurrency,
        fitting_rule=_fitting_rule(row),
        path_rules=[PathRule(*each) for each in json.loads(row.path_rules or "[]")],
    )


def _fitting_rule(row: HostRow) -> str | None:
    site = json.dumps(row.host)
    if row.learnt_rate:
        # A delay counts from a response's end, and a cached page takes no time at all.
        return f"{{site: {site}, concurrency: 1, delay: {ceil(1000 / row.learnt_rate)}ms}}"
    if row.learnt_concurrency:
        return f"{{site: {site}, concurrency: {row.learnt_concurrency}}}"
    return None
