"""Every policy at a glance, with Run now, Warm now and Reset position."""

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render, whole_number
from crawlpolicy.dashboard.pages.warm import follow_call
from crawlpolicy.errors import AlreadyRunning
from crawlpolicy.warming.selection import Selection

router = APIRouter()


@router.get("/")
def overview(request: Request, service: ServiceDep) -> Response:
    cards = service.policies()
    statuses = [card.latest.status for card in cards if card.latest]
    in_error = [c for c in cards if c.problems or (c.latest and c.latest.status == "error")]
    return render(request, "overview.html", cards=cards, statuses=statuses, in_error=len(in_error))


@router.post("/policies/run")
def run_now(service: ServiceDep, policy: str, form: FormDep) -> Response:
    try:
        service.run_now(
            policy,
            priority=whole_number(form["priority"], "the priority"),
            restart=bool(form["restart"]),
            workers=whole_number(form["workers"], "the number of workers"),
        )
    except AlreadyRunning:
        if form["priority"] or form["restart"] or form["workers"]:
            raise
        return done(f"{policy} is already running.", form["back"])
    return done(f"{policy} starts as soon as the queue has room.", form["back"])


@router.post("/policies/warm")
def warm_now(service: ServiceDep, policy: str) -> Response:
    return follow_call(policy, service.warm(policy, Selection(all=True)))


@router.post("/policies/reset")
def reset(service: ServiceDep, policy: str, form: FormDep) -> Response:
    if service.reset(policy):
        return done(f"{policy} is back at its start.", form["back"])
    return done(f"{policy} has no unfinished run. Its next run starts from the top.", form["back"])
