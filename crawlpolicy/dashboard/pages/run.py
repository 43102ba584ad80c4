"""One run: its progress, seeds, plot and log, with Resume, Cancel and Delete."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import PlainTextResponse

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.plot import POINTS, plots_of, warm_plot
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render
from crawlpolicy.errors import NotFound
from crawlpolicy.operations import runs as run_operations
from crawlpolicy.reports.hosts import request_samples
from crawlpolicy.reports.log import read_log
from crawlpolicy.reports.runs import detail_run, list_runs, report_run
from crawlpolicy.reports.summary import summarize
from crawlpolicy.reports.warm_summary import warm_lines, worse_lines
from crawlpolicy.reports.warmth import warm_samples
from crawlpolicy.store.states import RunStatus

MOST_ROWS = 100
LOG_LINES = 200

RunId = Annotated[int, Path(ge=0, lt=2**31)]

router = APIRouter()


@router.get("/runs/{run_id}")
def details(
    request: Request, service: ServiceDep, run_id: RunId, problems: bool = False
) -> Response:
    run = detail_run(service.store, run_id, MOST_ROWS)
    samples = request_samples(service.store, run_id, POINTS)
    trips = [(host.host, trip) for host in run.hosts for trip in host.trips]
    trips = sorted(trips, key=lambda each: each[1].at or "")[-MOST_ROWS:]
    return render(
        request,
        "run.html",
        run=run,
        policy=run.policy,
        most=MOST_ROWS,
        is_latest=list_runs(service.store, run.policy, 1)[0].id == run.id,
        findings=[*warm_lines(service.store, run), *worse_lines(service.store, run)],
        trips=trips,
        plots=plots_of(samples, [trip for _, trip in trips]),
        warm_plot=warm_plot(
            "Warm share", [(s.at, s.share) for s in warm_samples(service.store, run_id)]
        ),
        problems=problems,
        log=read_log(service.store, run_id, only_problems=problems, last=LOG_LINES),
        log_lines=LOG_LINES,
    )


@router.get("/runs/{run_id}/summary")
def summary(service: ServiceDep, run_id: RunId) -> Response:
    return PlainTextResponse(summarize(service.store, run_id))


@router.get("/runs/{run_id}/log")
def whole_log(service: ServiceDep, run_id: RunId) -> Response:
    lines = read_log(service.store, run_id, only_problems=False)
    return PlainTextResponse("".join(f"{line.as_line()}\n" for line in lines))


@router.post("/runs/{run_id}/cancel")
def cancel(service: ServiceDep, run_id: RunId, form: FormDep) -> Response:
    # A second click, or another tab, may ask for what is done already.
    if report_run(service.store, run_id).status != RunStatus.CANCELLED:
        run_operations.cancel(service.store, run_id)
    return done(f"Run {run_id} is cancelled.", form["back"])


@router.post("/runs/{run_id}/delete")
def delete(service: ServiceDep, run_id: RunId) -> Response:
    try:
        run_operations.delete(service.store, run_id)
    except NotFound:
        return done(f"There is no run {run_id} any more.", "/runs")
    return done(f"Run {run_id} is deleted.", "/runs")
