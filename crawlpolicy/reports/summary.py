"""A run in words: how it ended, what it left out, and what to do about it."""

from collections.abc import Iterator, Mapping
from shlex import quote

from crawlpolicy.causes import TRIP_ADVICE, WITHOUT_DOCUMENT, Cause
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.policy.sections.simulation import GUEST
from crawlpolicy.reports.coverage import percent
from crawlpolicy.reports.map import list_map
from crawlpolicy.reports.records import CauseCount, RunDetails, RunReport
from crawlpolicy.reports.runs import detail_run
from crawlpolicy.reports.warm_summary import warm_lines, worse_lines
from crawlpolicy.store.database import Store
from crawlpolicy.store.map.queries import MapFilter
from crawlpolicy.store.states import KeepState, RunStatus, Status
from crawlpolicy.text import printable, shortened, span

SHOWN_CAUSES = 12
NARROWEST_CAUSE = 20
LONGEST_EXAMPLE = 100
SHOWN_SEEDS = 5
SEEDS_READ = 1000


def progress_line(run: RunReport) -> str:
    cache = f" ({_counted(run.cache)})" if any(run.cache.values()) else ""
    variant = f"; {printable(run.variant)}" if run.variant and run.variant != GUEST else ""
    waiting = f"; waiting for {printable(run.waiting_for)}" if run.waiting_for else ""
    if run.queue:
        waiting = f"; {run.waiting_for}"
    kept = "; cold" if run.keep_state == KeepState.COLD else ""
    return (_counted(run.pages) or "no URL") + cache + variant + kept + waiting


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def summarize(store: Store, run_id: int) -> str:
    run = detail_run(store, run_id, SEEDS_READ)
    return "\n".join(map(printable, _lines(store, run)))


def _lines(store: Store, run: RunDetails) -> Iterator[str]:
    yield f'Run {run.id} of "{run.policy}": {run.status} after {span(run.duration)}'
    yield from warm_lines(store, run)
    if run.reason:
        yield f"  {run.reason}"
    if run.advice:
        yield f"    {run.advice}"
    if run.failed_seeds and run.status != RunStatus.ERROR:
        seeds = f"{run.failed_seeds:,} seed{'s' * (run.failed_seeds != 1)}"
        yield f"  {seeds} failed, so pages may be missing"
    if run.job:
        yield f"  job {run.job}"
    yield f"  {progress_line(run)}"
    yield from _document_lines(store, run)
    yield from _destination_lines(run)
    yield from worse_lines(store, run)
    yield from _variant_lines(run)
    for status in (Status.FAILED, CacheStatus.UNCACHEABLE, Status.SKIPPED):
        causes = [cause for cause in run.causes if cause.status == status][:SHOWN_CAUSES]
        if causes:
            yield f"{status.capitalize()}:"
        width = max([NARROWEST_CAUSE, *(len(_label(cause)) for cause in causes)])
        for cause in causes:
            yield from _cause_lines(store, run.id, cause, width)
    yield from _seed_lines(run)
    yield from _trip_lines(run)
    yield from _pace_lines(run)
    yield from (f"Warning: {notice}" for notice in run.notices if notice not in str(run.reason))
    yield f"Every URL, with its reason: crawlpolicy map {quote(run.policy)}"


def _document_lines(store: Store, run: RunDetails) -> Iterator[str]:
    fetched = [cause for cause in run.causes if cause.status == Status.FETCHED]
    counts = {cause.cause: cause.count for cause in fetched}
    same_text = {
        "rewritten with the same text": counts.get(Cause.REWRITTEN, 0),
        "unchanged": counts.get(Cause.UNCHANGED, 0),
    }
    if counted := _counted({**run.changes, **same_text}):
        changes = f"; see crawlpolicy changes {run.id}" if any(run.changes.values()) else ""
        yield f"Documents: {counted}{changes}"
    if missed := counts.get(Cause.SELECT):
        yield f"  sync.select matches nothing on {missed:,} of them; there it was not used"
    if causes := [cause for cause in fetched if cause.cause in WITHOUT_DOCUMENT]:
        yield "Fetched, but no document:"
    for cause in causes:
        yield from _cause_lines(store, run.id, cause, NARROWEST_CAUSE)


def _destination_lines(run: RunDetails) -> Iterator[str]:
    if run.destinations:
        yield "Destinations:"
    for each in run.destinations:
        lag = f"{each.pending:,} to deliver, {span(each.lag)} behind"
        yield f"  {each.name}: {lag if each.pending else 'up to date'}"
        if each.error:
            yield f"    {each.error}"


def _variant_lines(run: RunDetails) -> Iterator[str]:
    if any(run.cache.values()):
        yield "Warm, by variant:"
        for each in run.variants:
            yield f"{percent(each.warm):>9}  {each.name}: {_counted(each.cache) or 'no page'}"
        yield f"Coverage: {percent(run.coverage)} of the cacheable pages that were requested"
    elif len(run.variants) > 1:
        yield "Variants:"
        yield from (
            f"  {each.name}: {_counted(each.pages) or 'not begun'}" for each in run.variants
        )
    if run.cache[CacheStatus.UNKNOWN] and run.coverage is None:
        yield f"{'':11}the cache gives no signal; have it send one, and name that in cache.header"
    if run.slowest_misses:
        yield "Slowest misses:"
    for miss in run.slowest_misses:
        variant = f" ({miss.variant})" if len(run.variants) > 1 else ""
        yield f"{span(miss.elapsed or 0):>9}  {miss.url}{variant}"


def _seed_lines(run: RunDetails) -> Iterator[str]:
    failed = (seed for seed in run.seeds if seed.reason and seed.reason not in str(run.reason))
    notes = [(seed.reason, seed.advice) for seed in failed]
    notes += [(f"{seed.url} reached its limit", None) for seed in run.seeds if seed.limit_reached]
    if notes:
        yield "Seeds:"
    for note, advice in notes[:SHOWN_SEEDS]:
        yield f"  {note}"
        if advice:
            yield f"    {advice}"
    if len(notes) > SHOWN_SEEDS:
        yield f"  and more: crawlpolicy show {run.id}"


def _trip_lines(run: RunDetails) -> Iterator[str]:
    if tripped := [host for host in run.hosts if host.trips]:
        yield "Held back:"
    for host in tripped[:SHOWN_SEEDS]:
        yield f"{len(host.trips):>8,}×  {host.host}, last for: {host.trips[-1].cause}"
    if tripped:
        yield f"{'':11}{TRIP_ADVICE}"


def _pace_lines(run: RunDetails) -> Iterator[str]:
    if slowed := [host for host in run.hosts if host.fitting_rule]:
        yield "Learnt pace:"
    for host in slowed[:SHOWN_SEEDS]:
        limits = [f"{host.learnt_rate:.3g} a second"] if host.learnt_rate else []
        limits += [f"{host.learnt_concurrency} at once"] if host.learnt_concurrency else []
        yield f"  {host.host} takes {' and '.join(limits)}"
        yield f"    this impact rule fits: {host.fitting_rule}"


def _label(cause: CauseCount) -> str:
    return f"{cause.cause} ({cause.rule})" if cause.rule else cause.cause


def _cause_lines(store: Store, run_id: int, cause: CauseCount, width: int) -> Iterator[str]:
    status = cause.status if cause.status in tuple(Status) else Status.FETCHED
    only = MapFilter(status, cause=cause.cause, rule=cause.rule)
    example = "".join(
        f"  e.g. {shortened(entry.url, LONGEST_EXAMPLE)}"
        for entry in list_map(store, run_id, only, 1)
    )
    yield f"{cause.count:>9,}  {_label(cause):<{width}}{example}"
    if advice := Cause.of(cause.cause).advice:
        yield f"{'':11}{advice}"
