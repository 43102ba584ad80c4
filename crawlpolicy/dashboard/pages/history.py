"""The runs of one policy or of all, newest first."""

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PageNumber, PolicyChoiceDep, rows_for, table_page
from crawlpolicy.dashboard.pages.rendering import render
from crawlpolicy.reports.runs import list_runs

router = APIRouter()


@router.get("/runs")
def history(
    request: Request,
    service: ServiceDep,
    choice: PolicyChoiceDep,
    policy: str = "",
    page: PageNumber = 1,
) -> Response:
    runs = table_page(list_runs(service.store, policy or None, rows_for(page)), page)
    return render(request, "history.html", choice=choice, policy=policy, runs=runs)
