"""The hosts of a run, by default a policy's latest: rules, observed impact, breaker and labels."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PAGE_SIZE, PageNumber, PolicyChoiceDep, TablePage
from crawlpolicy.dashboard.pages.rendering import render
from crawlpolicy.reports.hosts import list_hosts
from crawlpolicy.reports.runs import report_run

router = APIRouter()


@router.get("/hosts")
def hosts(
    request: Request,
    service: ServiceDep,
    choice: PolicyChoiceDep,
    run_id: Annotated[int, Query(alias="run", ge=0, lt=2**31)] = 0,
    page: PageNumber = 1,
) -> Response:
    latest = choice.card.latest if choice.card else None
    run = report_run(service.store, run_id) if run_id else latest
    shown = None
    if run:
        rows = list_hosts(service.store, run.id, (page - 1) * PAGE_SIZE, PAGE_SIZE + 1)
        shown = TablePage(rows[:PAGE_SIZE], page, has_more=len(rows) > PAGE_SIZE)
    return render(
        request,
        "hosts.html",
        choice=choice,
        policy=run.policy if run else choice.name,
        run=run,
        run_id=run_id,
        hosts=shown,
    )
