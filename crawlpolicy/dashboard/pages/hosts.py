"""The hosts of a policy's latest run: rule, observed impact, breaker and labels."""

import time
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import (
    PAGE_SIZE,
    ChoiceDep,
    PageNumber,
    Slice,
    rows_for,
    slice_of,
)
from crawlpolicy.dashboard.pages.rendering import render
from crawlpolicy.reports.records import HostReport
from crawlpolicy.reports.runs import report_host
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.seeds import seeds_with_progress
from crawlpolicy.store.runs.leases import SlotRow, busiest_hosts, load_slots
from crawlpolicy.store.site.labels import labels_of
from crawlpolicy.urls import host_of, is_web, origin_of

router = APIRouter()


@dataclass(frozen=True, slots=True)
class HostLine:
    report: HostReport
    slot: SlotRow
    labels: dict[str, dict[str, str]]
    """By origin."""

    @property
    def breaker(self) -> str:
        if self.slot.hold_until > time.time():
            return "open"
        return "recovering" if self.slot.cooldown else "closed"


@router.get("/hosts")
def hosts(
    request: Request, service: ServiceDep, choice: ChoiceDep, page: PageNumber = 1
) -> Response:
    run = choice.card.latest if choice.card else None
    with service.store.read() as connection:
        lines = _lines(connection, run.id, page) if run else None
    return render(request, "hosts.html", choice=choice, policy=choice.name, run=run, hosts=lines)


def _lines(connection: Connection, run_id: int, page: int) -> Slice[HostLine]:
    found = slice_of(busiest_hosts(connection, run_id, rows_for(page)), page)
    names = [row.host for row in found.rows]
    slots = load_slots(connection, names)
    # Labels go by origin, and only a seed tells of a port.
    seeds = (seed.url for seed, *_ in seeds_with_progress(connection, run_id, PAGE_SIZE))
    origins = {f"{scheme}://{name}" for name in names for scheme in ("http", "https")}
    labels = labels_of(connection, origins | {origin_of(url) for url in seeds if is_web(url)})
    lines = [
        HostLine(
            report_host(row),
            slots.get(row.host, SlotRow(row.host)),
            {origin: own for origin, own in labels.items() if host_of(f"{origin}/") == row.host},
        )
        for row in found.rows
    ]
    return Slice(lines, page, found.has_more)
