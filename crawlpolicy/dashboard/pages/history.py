"""The runs of one policy or of all, newest first."""

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PageNumber, PolicyChoiceDep, rows_for, table_page
from crawlpolicy.dashboard.pages.plot import warm_plot
from crawlpolicy.dashboard.pages.rendering import render
from crawlpolicy.dashboard.pages.wording import moment_of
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
    ended = [(moment_of(r.finished_at).timestamp(), r.warm) for r in runs.rows if r.finished_at]
    is_one_policy = len({run.policy for run in runs.rows}) == 1
    plot = (
        warm_plot("Warm share at each run's end", sorted(ended, key=lambda each: each[0]))
        if is_one_policy
        else None
    )
    return render(request, "history.html", choice=choice, policy=policy, runs=runs, warm_plot=plot)
