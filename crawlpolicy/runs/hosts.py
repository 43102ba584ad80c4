"""What a run has done to each host: the evidence for tuning the impact rules."""

import json
from dataclasses import dataclass

from crawlpolicy.runs.times import iso
from crawlpolicy.store.gates import HostRow


@dataclass(frozen=True, slots=True)
class TripReport:
    at: str | None
    cause: str
    hold: float | None


@dataclass(frozen=True, slots=True)
class HostReport:
    host: str
    site: str | None
    rule: str | None
    concurrency: int
    delay: float
    requests: int
    errors: int
    peak_concurrency: int
    shortest_rest: float | None
    requests_per_second: float | None
    latency: float | None
    slowest: float
    bytes: int
    trips: list[TripReport]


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
    )
