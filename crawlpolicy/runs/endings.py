"""Winding up a run that has nothing left to fetch."""

from crawlpolicy.policy.schema import Policy
from crawlpolicy.runs.blocklist import count_strikes
from crawlpolicy.runs.coverage import percent
from crawlpolicy.runs.lifecycle import Ending
from crawlpolicy.runs.maps import list_map
from crawlpolicy.runs.reports import RunReport, report_run
from crawlpolicy.store.crawl_map import MapFilter
from crawlpolicy.store.database import Store
from crawlpolicy.store.seeds import load_seeds
from crawlpolicy.store.states import RunStatus, Status


def wind_up(store: Store, policy: Policy, run_id: int) -> Ending:
    run = report_run(store, run_id)
    if not run.pages[Status.FETCHED]:
        return Ending(RunStatus.ERROR, f"no page was fetched: {_why_nothing(store, run_id)}")
    with store.write() as connection:
        count_strikes(connection, policy, run_id)
    shortfall = _shortfall(policy, run)
    return Ending(RunStatus.COMPLETED, shortfall, needs_attention=shortfall is not None)


def _why_nothing(store: Store, run_id: int) -> str:
    with store.read() as connection:
        why = next((seed.reason for seed in load_seeds(connection, run_id) if seed.reason), None)
    for status in (Status.FAILED, Status.BLOCKLISTED, Status.SKIPPED):
        for entry in list_map(store, run_id, MapFilter(status), limit=1):
            why = why or f"{entry.url} was {status} ({entry.reason})"
    return why or "the seeds gave no URL"


def _shortfall(policy: Policy, run: RunReport) -> str | None:
    least = policy.cache.min_coverage if policy.cache else None
    if least is None or (run.coverage is not None and run.coverage >= least):
        return None
    found = "no page is known to be cacheable" if run.coverage is None else percent(run.coverage)
    return f"min_coverage of {percent(least)} was missed: {found}"
