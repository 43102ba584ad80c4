"""Each policy at a glance: its file, its latest run, and when it is next due."""

import time
from dataclasses import dataclass

from crawlpolicy.policy.errors import Problem
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.reports.records import RunReport, VariantReport
from crawlpolicy.reports.runs import report_of, report_variants
from crawlpolicy.runs.lifecycle import due_at
from crawlpolicy.runs.lookup import latest_run
from crawlpolicy.runs.policy_folder import PolicyFile, PolicyFolder
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map.queries import load_status_counts
from crawlpolicy.store.runs.runs import LARGEST_ID, RunRow, completed_before, load_run, policy_names
from crawlpolicy.store.runs.schedule import last_run
from crawlpolicy.store.states import UNFINISHED, Pause
from crawlpolicy.text import iso


@dataclass(frozen=True, slots=True)
class PolicyCard:
    """The overview of one policy."""

    name: str
    file: str | None
    problems: tuple[Problem, ...]
    latest: RunReport | None
    variants: list[VariantReport]
    next_due_at: str | None
    lacks_interval: bool
    """Whether it has a window, but no `crawl_interval` that would make `serve` start it."""


def load_cards(store: Store, policy_folder: PolicyFolder, operator: Operator) -> list[PolicyCard]:
    """Return the folder's policies, then those that only have runs."""
    files = [(file.policy_name, file) for file in policy_folder.files()]
    in_folder = {name for name, _ in files}
    with store.read() as connection:
        run_queue = RunQueue(store, connection)
        others = [(name, None) for name in policy_names(connection) if name not in in_folder]
        return [_card(connection, run_queue, operator, *each) for each in (*files, *others)]


def last_completed_at(store: Store, policy: str) -> float | None:
    with store.read() as connection:
        run_id = completed_before(connection, policy, LARGEST_ID)
        run = load_run(connection, run_id) if run_id else None
    return run.finished_at if run else None


def _card(
    connection: Connection,
    run_queue: RunQueue,
    operator: Operator,
    name: str,
    file: PolicyFile | None,
) -> PolicyCard:
    run, policy = latest_run(connection, name), file.policy if file else None
    status_counts = load_status_counts(connection, run.id) if run else []
    schedule = policy.schedule if policy else None
    due = _next_due(connection, policy, run_queue.with_actual_status(run) if run else None)
    return PolicyCard(
        name=name,
        file=file.path.name if file else None,
        problems=file.problems if file else (),
        latest=report_of(run_queue, connection, run, status_counts) if run else None,
        variants=report_variants(connection, run.id, status_counts) if run else [],
        next_due_at=iso(due) if operator.enabled else None,
        lacks_interval=bool(schedule and schedule.window and schedule.crawl_interval is None),
    )


def _next_due(connection: Connection, policy: Policy | None, latest: RunRow | None) -> float | None:
    """Return when `serve` will start it unasked, if ever."""
    if latest and latest.status in UNFINISHED:
        return latest.resume_at if latest.paused_for == Pause.REST else None
    if policy and policy.schedule.crawl_interval is not None:
        return due_at(policy.schedule, last_run(connection, policy.name), time.time())
    return None
