"""Warming chosen pages now, and what became of each."""

from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Path, Query, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PageNumber, PolicyChoiceDep, table_page
from crawlpolicy.dashboard.pages.rendering import Fields, FormDep, done, render
from crawlpolicy.dashboard.pages.wording import counted
from crawlpolicy.errors import Conflict, UsageError
from crawlpolicy.operations.warm import LARGEST_CALL_ID, WarmCall, show_call
from crawlpolicy.text import shortened
from crawlpolicy.warming.selection import Selection

NAMED_REFUSALS = 10
LONGEST_REFUSAL = 200

router = APIRouter()


@router.get("/warm")
def choose(request: Request, choice: PolicyChoiceDep) -> Response:
    return render(request, "warm.html", choice=choice, policy=choice.name, form=Fields(), fault="")


@router.post("/warm")
def warm(
    request: Request, service: ServiceDep, choice: PolicyChoiceDep, policy: str, form: FormDep
) -> Response:
    selection = Selection(
        urls=_lines(form["urls"]),
        tags=form["tags"].split(),
        prefixes=_lines(form["prefixes"]),
        related=bool(form["related"]),
        all=bool(form["all"]),
    )
    try:
        call = service.warm(policy, selection)
    except (UsageError, Conflict) as error:
        values = {"choice": choice, "policy": policy, "form": form, "fault": str(error)}
        return render(request, "warm.html", HTTPStatus.UNPROCESSABLE_ENTITY, **values)
    return follow_call(policy, call)


@router.get("/warm/{call_id}")
def results(
    request: Request,
    service: ServiceDep,
    call_id: Annotated[int, Path(ge=0, le=LARGEST_CALL_ID)],
    policy: str = "",
    refused: Annotated[tuple[str, ...], Query()] = (),
    page: PageNumber = 1,
) -> Response:
    call = show_call(service.store, call_id)
    cold_first = sorted(call.results, key=lambda result: result.warm is not False)
    return render(
        request,
        "warm_call.html",
        policy=policy,
        call=call,
        refused=refused,
        results=table_page(cold_first, page),
    )


def follow_call(policy: str, call: WarmCall) -> Response:
    """Go to a call's results. The store does not keep what was refused, so the address does."""
    refused = [f"{shortened(each.name, LONGEST_REFUSAL)} ({each.reason})" for each in call.refused]
    if len(refused) > NAMED_REFUSALS:
        refused[NAMED_REFUSALS:] = [f"{len(refused) - NAMED_REFUSALS:,} more"]
    query = urlencode({"policy": policy, "refused": refused}, doseq=True)
    return done(f"Warming {counted(call.pages, 'page')} of {policy}.", f"/warm/{call.id}?{query}")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
