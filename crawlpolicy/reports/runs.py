"""Reading a run's records from the store."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import fields

from crawlpolicy.causes import GROWTH_TOPIC, HOLDS, OF_DOCUMENTS, PRUNING, Cause, advice_for
from crawlpolicy.reports.coverage import cache_counts, coverage_of
from crawlpolicy.reports.feed import report_destinations
from crawlpolicy.reports.hosts import report_host
from crawlpolicy.reports.log import PROBLEMS
from crawlpolicy.reports.map import slowest_misses
from crawlpolicy.reports.records import (
    CauseCount,
    QueueReport,
    RunDetails,
    RunReport,
    SeedReport,
    VariantReport,
)
from crawlpolicy.runs.lookup import run_numbered
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map.queries import StatusCount, load_status_counts
from crawlpolicy.store.map.seeds import SeedRow, count_failed_seeds, seeds_with_progress
from crawlpolicy.store.map.variants import VariantRow, load_variants
from crawlpolicy.store.runs.leases import busiest_hosts
from crawlpolicy.store.runs.logs import load_log
from crawlpolicy.store.runs.notices import load_notices
from crawlpolicy.store.runs.runs import RunRow, load_run, load_runs
from crawlpolicy.store.runs.warm_samples import last_warm_sample
from crawlpolicy.store.site.documents import count_changes
from crawlpolicy.store.states import UNFINISHED, VISITED, Pause, RunStatus, Stage, Status
from crawlpolicy.text import iso

SHOWN_WARNINGS = 10
SHOWN_MISSES = 5
MEND_AND_RUN = "mend the cause, and run the policy again"


def list_runs(store: Store, policy: str | None = None, limit: int | None = None) -> list[RunReport]:
    with store.read() as connection:
        run_queue = RunQueue(store, connection)
        return [
            report_of(run_queue, connection, run) for run in load_runs(connection, policy, limit)
        ]


def current_runs(store: Store, policy: str | None, also: Collection[int] = ()) -> list[RunReport]:
    """Return the unfinished runs and those named, or else the latest."""
    with store.read() as connection:
        run_queue = RunQueue(store, connection)
        ids = {*also, *(run.id for run in run_queue.unfinished if policy in (None, run.policy))}
        runs = [run for id_ in sorted(ids) if (run := load_run(connection, id_))]
        return [
            report_of(run_queue, connection, run)
            for run in runs or load_runs(connection, policy, 1)
        ]


def report_run(store: Store, run_id: int) -> RunReport:
    with store.read() as connection:
        return report_of(RunQueue(store, connection), connection, run_numbered(connection, run_id))


def detail_run(store: Store, run_id: int, most: int | None = None) -> RunDetails:
    """Return a run's details, with at most `most` seeds and as many hosts."""
    with store.read() as connection:
        run, status_counts = (
            run_numbered(connection, run_id),
            load_status_counts(connection, run_id),
        )
        report = report_of(RunQueue(store, connection), connection, run, status_counts)
        seeds = sorted(seeds_with_progress(connection, run_id, most), key=lambda each: each[0].id)
        warnings = load_log(connection, run_id, PROBLEMS, SHOWN_WARNINGS)
        has_ended = report.status not in UNFINISHED
        misses = (
            slowest_misses(connection, run_id, status_counts, SHOWN_MISSES) if has_ended else []
        )
        return RunDetails(
            **{field.name: getattr(report, field.name) for field in fields(report)},
            seeds=[_seed(report.status, *seed) for seed in seeds],
            variants=report_variants(connection, run_id, status_counts),
            hosts=[report_host(row) for row in busiest_hosts(connection, run_id, most)],
            causes=cause_counts(status_counts),
            warnings=[line.message for line in warnings],
            changes=count_changes(connection, run_id),
            notices=_notices(connection, report, status_counts),
            slowest_misses=misses,
            destinations=report_destinations(connection, run.policy),
        )


def report_of(
    run_queue: RunQueue,
    connection: Connection,
    stored: RunRow,
    status_counts: list[StatusCount] | None = None,
) -> RunReport:
    """Build a run's report. Pass `status_counts` if they are loaded already, to save a query."""
    if status_counts is None:
        status_counts = load_status_counts(connection, stored.id)
    run, workers = run_queue.with_actual_status(stored), run_queue.living[stored.id]
    position = run_queue.position(run.id)
    queue = (
        QueueReport(len(run_queue.pending), run_queue.running, run.max_parallel)
        if position
        else None
    )
    wants_process = bool(position) or run.paused_for in (Pause.REST, Pause.CRASH)
    pages = _pages(status_counts)
    variants = load_variants(connection, run.id) if run.status in UNFINISHED else []
    visited, queued = sum(pages[status] for status in VISITED), pages[Status.WAITING]
    growing = load_notices(connection, run.id, GROWTH_TOPIC) if run.status in UNFINISHED else []
    end = run.finished_at or run.last_activity_at
    warmth = last_warm_sample(connection, run.id)
    return RunReport(
        id=run.id,
        policy=run.policy,
        status=run.status,
        reason=run.reason,
        created_at=iso(run.created_at),
        started_at=iso(run.started_at),
        last_activity_at=iso(run.last_activity_at),
        finished_at=iso(run.finished_at),
        duration=round(max(end - (run.started_at or end), 0), 3),
        visited=visited,
        queued=queued,
        total=visited + queued,
        queue_position=position,
        queue=queue,
        priority=run.priority,
        workers=len(workers),
        threads=sum(worker.in_flight for worker in workers),
        waiting_for=_waiting_for(run_queue, run),
        will_be_started=run_queue.has_scheduler and wants_process,
        resume_at=iso(run.resume_at),
        job=run.job,
        has_map=run.has_map,
        pages=pages,
        cache=cache_counts(status_counts),
        coverage=coverage_of(status_counts),
        warm=warmth.share if warmth else None,
        warm_is_estimate=bool(warmth and warmth.is_estimate),
        variant=next((each.name for each in variants if each.stage != Stage.DONE), None),
        keep_state=run.keep_state if run.status in UNFINISHED else None,
        growing=growing[0] if growing else None,
        failed_seeds=count_failed_seeds(connection, run.id),
        holds_documents=_holds_documents(connection, run),
        advice=_advice(run),
    )


def _holds_documents(connection: Connection, run: RunRow) -> bool:
    if run.status != RunStatus.COMPLETED or not run.reason:
        return False
    notices = (
        text for topic in (HOLDS, PRUNING) for text in load_notices(connection, run.id, topic)
    )
    return any(text in run.reason for text in notices)


def _advice(run: RunRow) -> str | None:
    if run.status == RunStatus.ERROR:
        return advice_for(run.reason, of_seed=True) or MEND_AND_RUN
    if run.paused_for == Pause.FAULT:
        return f"{MEND_AND_RUN}; it goes on where it stopped"
    return None


def seed_advice(reason: str) -> str:
    return advice_for(reason, of_seed=True) or MEND_AND_RUN


def report_variants(
    connection: Connection, run_id: int, status_counts: Collection[StatusCount]
) -> list[VariantReport]:
    warmth = last_warm_sample(connection, run_id)
    return [
        _variant(
            variant,
            [each for each in status_counts if each.variant_id == variant.id],
            warmth.variants.get(variant.name) if warmth else None,
        )
        for variant in load_variants(connection, run_id)
    ]


def _notices(connection: Connection, run: RunReport, counts: Iterable[StatusCount]) -> list[str]:
    """Leave out the patterns that grew and then came to their own end."""
    notices = load_notices(connection, run.id)
    limits = (Cause.BUDGET, Cause.MAX_PAGES, "max_depth")
    if run.status != RunStatus.COMPLETED or any(c.count and c.cause in limits for c in counts):
        return notices
    ended = load_notices(connection, run.id, GROWTH_TOPIC)
    return [notice for notice in notices if notice not in ended]


def _waiting_for(run_queue: RunQueue, run: RunRow) -> str | None:
    workers = run_queue.living[run.id]
    if run_queue.position(run.id):
        position = run_queue.describe_position(run.id, run.max_parallel)
        will_start = workers or run.job or run_queue.has_scheduler
        return position if will_start else f"{position}; it starts once crawlpolicy serve runs"
    if run.status == RunStatus.PROCESSING:
        return next((each.waiting_for for each in workers if each.waiting_for), None)
    return None


def _variant(
    variant: VariantRow, status_counts: Collection[StatusCount], warm: float | None
) -> VariantReport:
    counts = (_pages(status_counts), cache_counts(status_counts), coverage_of(status_counts))
    return VariantReport(variant.name, variant.stage == Stage.DONE, *counts, warm)


def _pages(status_counts: Iterable[StatusCount]) -> dict[str, int]:
    pages = {status.value: 0 for status in Status}
    for each in status_counts:
        pages[each.status] += each.count
    return pages


def cause_counts(status_counts: Iterable[StatusCount]) -> list[CauseCount]:
    counts: Counter[tuple[str, str, str | None]] = Counter()
    for each in status_counts:
        if each.cause:
            status = each.status if each.cause in OF_DOCUMENTS else each.cache or each.status
            counts[status, each.cause, each.rule or None] += each.count
    return [CauseCount(*key, count) for key, count in counts.most_common()]


def _seed(run_status: str, seed: SeedRow, visited: int, queued: int) -> SeedReport:
    is_read = seed.stage != Stage.NEW
    if seed.reason and not queued and ("sitemap" not in seed.kind or not visited):
        status: str = RunStatus.ERROR
    elif is_read and not queued:
        status = RunStatus.COMPLETED
    else:
        status = RunStatus.PENDING if run_status in UNFINISHED and not visited else run_status
    progress = round(visited / (visited + queued), 4) if visited + queued else float(is_read)
    return SeedReport(
        id=seed.id,
        kind=seed.kind,
        url=seed.url,
        status=status,
        reason=seed.reason,
        follow_links=seed.follow_links,
        max_pages=seed.max_pages,
        progress=progress,
        visited=visited,
        queued=queued,
        limit_reached=seed.limit_reached,
        advice=seed_advice(seed.reason) if seed.reason else None,
    )
