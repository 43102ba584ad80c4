"""Every policy at a glance, with Run now, Warm now and Reset position."""

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render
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
    service.run_now(policy)
    return done(f"{policy} starts as soon as the queue has room.", form["back"])


@router.post("/policies/warm")
def warm_now(service: ServiceDep, policy: str, form: FormDep) -> Response:
    call = service.warm(policy, Selection(all=True))
    return done(f"Warming the {call.pages:,} pages on the map of {policy}.", form["back"])


@router.post("/policies/reset")
def reset(service: ServiceDep, policy: str, form: FormDep) -> Response:
    if service.reset(policy):
        return done(f"{policy} is back at its start.", form["back"])
    return done(f"{policy} has no unfinished run. Its next run starts from the top.", form["back"])
