"""What a run has missed of `cache.require` and `cache.min_coverage`."""

from collections.abc import Iterator

from crawlpolicy.policy.sections.cache import Require, Warming
from crawlpolicy.reports.coverage import percent
from crawlpolicy.reports.records import RunReport
from crawlpolicy.reports.runs import report_run
from crawlpolicy.store.database import Store
from crawlpolicy.store.map.seeds import failed_seeds
from crawlpolicy.store.states import Status


def shortfall(store: Store, cache: Warming | None, run_id: int) -> str | None:
    """Say what is missed, going by the run's last warm sample."""
    if cache is None or (cache.require is None and cache.min_coverage is None):
        return None
    run = report_run(store, run_id)
    with store.read() as connection:
        seeds = failed_seeds(connection, run_id)
    unread = [seed.reason for seed in seeds if "sitemap" in seed.kind and seed.reason][:1]
    missed = []
    if cache.require and (found := [*_missed_bounds(cache.require, cache, run), *unread]):
        missed.append(f"require was missed: {'; '.join(found)}")
    least = cache.min_coverage
    if least is not None and (found := [*_missed_coverage(least, run), *unread]):
        missed.append(f"min_coverage of {percent(least)} was missed: {'; '.join(found)}")
    return "; ".join(missed) or None


def _missed_bounds(require: Require, cache: Warming, run: RunReport) -> Iterator[str]:
    if run.warm is None:
        why = "no response was verified by a cache's signal" if cache.verify else "verify is false"
        yield f"the warm share is unknown, since {why}"
    elif require.warm is not None and run.warm < require.warm:
        yield f"{percent(run.warm)} is warm, not {percent(require.warm)}"
    if require.max_failed is not None and run.pages[Status.FAILED] > require.max_failed:
        yield f"{run.pages[Status.FAILED]:,} failed, with max_failed at {require.max_failed:,}"


def _missed_coverage(least: float, run: RunReport) -> Iterator[str]:
    if run.coverage is None:
        yield "no page is known to be cacheable"
    elif run.coverage < least:
        yield percent(run.coverage)
