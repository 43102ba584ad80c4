"""The hosts of a policy's latest run: rule, observed impact, breaker and labels."""

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PAGE_SIZE, PageNumber, PolicyChoiceDep, TablePage
from crawlpolicy.dashboard.pages.rendering import render
from crawlpolicy.reports.hosts import list_hosts

router = APIRouter()


@router.get("/hosts")
def hosts(
    request: Request, service: ServiceDep, choice: PolicyChoiceDep, page: PageNumber = 1
) -> Response:
    run = choice.card.latest if choice.card else None
    shown = None
    if run:
        rows = list_hosts(service.store, run.id, (page - 1) * PAGE_SIZE, PAGE_SIZE + 1)
        shown = TablePage(rows[:PAGE_SIZE], page, has_more=len(rows) > PAGE_SIZE)
    return render(request, "hosts.html", choice=choice, policy=choice.name, run=run, hosts=shown)
