"""Runs, their logs and their maps."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.dashboard.api.shapes import LONGEST_PAGE, PagingDep, PolicyName, ResultPage
from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.operations import runs as run_operations
from crawlpolicy.operations.maps import clean_map as clean_latest_map
from crawlpolicy.reports import log
from crawlpolicy.reports import runs as reports
from crawlpolicy.reports.broken_links import BrokenLink, list_broken_links
from crawlpolicy.reports.log import LogReport
from crawlpolicy.reports.map import LARGEST_PAGE, MapPage, map_filter, page_of_map
from crawlpolicy.reports.records import RunDetails, RunReport
from crawlpolicy.runs.lookup import require_latest_run
from crawlpolicy.store.runs.runs import LARGEST_ID
from crawlpolicy.store.states import Status

router = APIRouter(tags=["runs"])


@dataclass(frozen=True, slots=True)
class Reset:
    """The result of a reset."""

    run_id: int | None
    """The unfinished run that starts again, if there is one."""


@router.get("/runs")
def list_runs(
    service: ServiceDep, paging: PagingDep, policy: str | None = None
) -> ResultPage[RunReport]:
    """Newest first."""
    if policy is not None:
        service.require_known(policy)
    return paging.cut(reports.list_runs(service.store, policy, paging.needed))


@router.post("/runs", status_code=202)
def enqueue(
    service: ServiceDep,
    policy: PolicyName,
    priority: Annotated[int | None, Query(gt=-(10**9), lt=10**9)] = None,
    restart: bool = False,
    workers: int | None = None,
) -> RunReport:
    """Queue the policy's unfinished run, or a new one."""
    return reports.report_run(
        service.store, service.run_now(policy, priority=priority, restart=restart, workers=workers)
    )


@router.get("/runs/{run_id}")
def show_run(service: ServiceDep, run_id: int) -> RunDetails:
    """A run with its seeds, variants and hosts."""
    return reports.detail_run(service.store, run_id, LONGEST_PAGE)


@router.post("/runs/{run_id}/cancel")
def cancel_run(service: ServiceDep, run_id: int) -> RunReport:
    """Stop a run for good, be it pending, running or paused."""
    run_operations.cancel(service.store, run_id)
    return reports.report_run(service.store, run_id)


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(service: ServiceDep, run_id: int) -> None:
    """Forget a run, with its map and log."""
    run_operations.delete(service.store, run_id)


@router.get("/runs/{run_id}/logs")
def read_log(
    service: ServiceDep,
    run_id: int,
    after: Annotated[int, Query(ge=0, le=LARGEST_ID, description="The highest id seen.")] = 0,
    last: Annotated[int | None, Query(ge=1, le=LARGEST_ID)] = None,
    warnings: bool = False,
) -> list[LogReport]:
    """Oldest first."""
    return log.read_log(service.store, run_id, only_problems=warnings, last=last, after=after)


@router.post("/reset")
def reset(service: ServiceDep, policy: PolicyName) -> Reset:
    """Send the unfinished run back to its start, or else make the next one due."""
    return Reset(service.reset(policy))


@router.get("/map")
def list_map(
    service: ServiceDep,
    policy: PolicyName,
    status: Status | None = None,
    cache: CacheStatus | None = None,
    variant: str | None = None,
    search: str | None = None,
    after: Annotated[str | None, Query(description="The last page's `next`.")] = None,
    before: Annotated[str | None, Query(description="The last page's `previous`.")] = None,
    limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = 100,
) -> MapPage:
    """The latest run's URLs, each with its entries for all variants."""
    with service.store.read() as connection:
        run = require_latest_run(connection, policy)
    only = map_filter(
        service.store, run.id, status=status, cache=cache, variant=variant, search=search
    )
    return page_of_map(service.store, run.id, only, after, limit, before)


@router.get("/broken-links")
def broken_links(
    service: ServiceDep, policy: PolicyName, paging: PagingDep, url: str | None = None
) -> ResultPage[BrokenLink]:
    """The latest run's failed URLs, or one of them, with every page that links to them."""
    with service.store.read() as connection:
        run = require_latest_run(connection, policy)
    loaded = service.policy_if_loadable(policy)
    return paging.cut(list_broken_links(service.store, run.id, loaded, url))


@router.post("/map/refresh", status_code=202)
def refresh_map(service: ServiceDep, policy: PolicyName) -> None:
    """Have the seeds read again. The response comes once that has begun."""
    service.refresh_map(policy)


@router.delete("/map", status_code=204)
def clean_map(service: ServiceDep, policy: PolicyName, run: int | None = None) -> None:
    """Empty the latest run's map. With `run`, refuse if another run is the latest."""
    clean_latest_map(service.store, policy, run)
