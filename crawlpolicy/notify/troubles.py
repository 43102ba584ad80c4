"""What is wrong with a policy, as the store shows it to any process."""

import json
import time
from enum import StrEnum

from crawlpolicy.causes import HOLDS, PRUNING, TRIP_ADVICE
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.sections.notify import NotifyEvent
from crawlpolicy.reports.feed import report_destinations
from crawlpolicy.reports.requirements import shortfall
from crawlpolicy.reports.runs import report_run, seed_advice
from crawlpolicy.runs.lookup import latest_run
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map.seeds import count_failed_seeds, failed_seeds
from crawlpolicy.store.runs.leases import tripped_hosts
from crawlpolicy.store.runs.notices import load_notices
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.states import KeepState, Pause, RunStatus

TRIP_SECONDS = 900.0
"""Under `keep_warm`, whose run never ends, a trip counts for this long after its hold."""


class Trouble(StrEnum):
    """One way in which a policy needs a person. The values are stored."""

    RUN_FAILED = "run failed"
    SEED_FAILED = "seed failed"
    UNDELIVERED = "changes undelivered"
    HELD = "changes held"
    REMOVALS_HELD = "removals held"
    COLD = "cache cold"
    TRIPPED = "breaker tripped"

    @property
    def event(self) -> NotifyEvent:
        return _EVENTS.get(self, "error")


_EVENTS: dict[Trouble, NotifyEvent] = {
    Trouble.HELD: "held",
    Trouble.REMOVALS_HELD: "held",
    Trouble.COLD: "cold",
    Trouble.TRIPPED: "tripped",
}

Findings = dict[Trouble, str | None]
"""The words for each trouble that is there, and None for each that is not.

A trouble is left out if nothing can be said of it: a run that is under way may yet fail.
"""


def find_troubles(store: Store, policy: Policy) -> Findings:
    with store.read() as connection:
        if (stored := latest_run(connection, policy.name)) is None:
            return {}
        run = RunQueue(store, connection).with_actual_status(stored)
        findings: Findings = {}
        if trip := _last_trip(connection, run):
            findings[Trouble.TRIPPED] = trip
        is_keeping_warm = run.keep_state and run.status == RunStatus.PROCESSING
        if run.status == RunStatus.COMPLETED or is_keeping_warm:
            findings = dict.fromkeys(Trouble) | findings | _of_results(connection, run)
    if run.status == RunStatus.ERROR or run.paused_for in (Pause.FAULT, Pause.CRASH):
        words = filter(None, [run.reason, report_run(store, run.id).advice])
        findings[Trouble.RUN_FAILED] = f"Run {run.id} failed: {'; '.join(words)}"
    elif run.status == RunStatus.COMPLETED:
        findings[Trouble.COLD] = shortfall(store, policy.cache, run.id)
    elif is_keeping_warm and run.keep_state == KeepState.COLD:
        findings[Trouble.COLD] = run.reason or "the cache is cold"
    return findings


def _of_results(connection: Connection, run: RunRow) -> Findings:
    # A notice on pruning that is not in the reason is of documents that the policy keeps.
    pruning = [n for n in load_notices(connection, run.id, PRUNING) if n in (run.reason or "")]
    undelivered = [
        f"{each.name} lacks {each.pending:,} changes: {each.error}"
        for each in report_destinations(connection, run.policy)
        if each.pending and each.error
    ]
    findings: Findings = {
        Trouble.HELD: "\n".join(load_notices(connection, run.id, HOLDS)) or None,
        Trouble.REMOVALS_HELD: "\n".join(pruning) or None,
        Trouble.UNDELIVERED: "\n".join(undelivered) or None,
    }
    if failed := count_failed_seeds(connection, run.id):
        first = next((seed.reason for seed in failed_seeds(connection, run.id) if seed.reason), "")
        findings[Trouble.SEED_FAILED] = (
            f"Seeds that failed in run {run.id}: {failed:,}. {first}\n"
            f"What to do: {seed_advice(first)}"
        )
    return findings


def _last_trip(connection: Connection, run: RunRow) -> str | None:
    since = time.time() - TRIP_SECONDS if run.keep_state else 0.0
    trips = [
        (at, host.host, cause)
        for host in tripped_hosts(connection, run.id)
        for at, cause, hold in json.loads(host.trips)
        if at + (hold or 0.0) >= since
    ]
    if not trips:
        return None
    _, host, cause = max(trips)
    return f"The breaker held {host} in run {run.id}: {cause}\nWhat to do: {TRIP_ADVICE}"
