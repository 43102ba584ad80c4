"""The list of policy files, and editing one: check, save, and try a URL."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.desk import DeskDep
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render
from crawlpolicy.dashboard.pages.wording import href
from crawlpolicy.errors import Refused, UsageError
from crawlpolicy.operations.test_urls import Trial
from crawlpolicy.policy.errors import PolicyError, Problem

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Fault:
    line: int | None
    message: str


@dataclass(frozen=True, slots=True)
class Draft:
    """The editor's content, and what is known of it."""

    file: str
    text: str
    is_editable: bool
    faults: tuple[Fault, ...] = ()
    is_checked: bool = False
    url: str = ""
    trial: Trial | None = None


@router.get("/policies")
def policies(request: Request, desk: DeskDep) -> Response:
    return render(request, "policies.html", cards=desk.policies())


@router.get("/policies/edit")
def edit(request: Request, desk: DeskDep, file: str) -> Response:
    text, is_editable = desk.policy_text(file)
    faults = _faults(file, desk.catalog.load(file).problems)
    return render(request, "editor.html", draft=Draft(file, text, is_editable, faults))


@router.post("/policies/edit")
def submit(request: Request, desk: DeskDep, file: str, form: FormDep) -> Response:
    """Whatever goes wrong, the answer holds the text as it was typed."""
    text, url, trial = form["text"], form["url"], None
    _, is_editable = desk.policy_text(file)
    faults: tuple[Fault, ...] = ()
    try:
        if form["do"] == "save":
            desk.save_policy(file, text)
            return done(f"Saved {file}.", href("/policies/edit", file=file))
        if form["do"] == "try":
            trial = desk.try_url(file, text, url)
        else:
            desk.catalog.check(file, text)
    except PolicyError as error:
        faults = _faults(file, error.problems)
    except (UsageError, Refused) as error:
        faults = (Fault(None, str(error)),)
    draft = Draft(file, text, is_editable, faults, is_checked=True, url=url, trial=trial)
    status = HTTPStatus.UNPROCESSABLE_ENTITY if faults else HTTPStatus.OK
    return render(request, "editor.html", status, draft=draft)


def _faults(file: str, problems: Iterable[Problem]) -> tuple[Fault, ...]:
    """A problem may lie in another file, such as a list of URLs."""
    place = re.compile(rf"(?:.*/)?{re.escape(file)}(?::(\d+))?")
    return tuple(
        Fault(int(found[1]) if found[1] else None, problem.message)
        if (found := place.fullmatch(problem.at))
        else Fault(None, str(problem))
        for problem in problems
    )
