"""Every policy at a glance, with Run now and Reset position."""

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.desk import DeskDep
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render

router = APIRouter()


@router.get("/")
def overview(request: Request, desk: DeskDep) -> Response:
    cards = desk.policies()
    statuses = [card.latest.status for card in cards if card.latest]
    troubled = [c for c in cards if c.problems or (c.latest and c.latest.status == "error")]
    return render(request, "overview.html", cards=cards, statuses=statuses, troubled=len(troubled))


@router.post("/policies/run")
def run_now(desk: DeskDep, policy: str, form: FormDep) -> Response:
    desk.run_now(policy)
    return done(f"{policy} starts as soon as the queue has room.", form["back"])


@router.post("/policies/reset")
def reset(desk: DeskDep, policy: str, form: FormDep) -> Response:
    desk.reset(policy)
    return done(f"{policy} is back at its start.", form["back"])
