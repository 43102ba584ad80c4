"""The list of policy files, and editing one: check, save, and try a URL."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render
from crawlpolicy.dashboard.pages.wording import href
from crawlpolicy.errors import Conflict, UsageError
from crawlpolicy.operations.test_urls import UrlTest
from crawlpolicy.policy.errors import PolicyError, Problem

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Fault:
    """A problem to show in the editor, with its line if it has one."""

    line: int | None
    message: str


@dataclass(frozen=True, slots=True)
class EditorState:
    """The editor's content, and what is known of it."""

    file: str
    text: str
    is_editable: bool
    faults: tuple[Fault, ...] = ()
    is_checked: bool = False
    url: str = ""
    url_test: UrlTest | None = None


@router.get("/policies")
def policies(request: Request, service: ServiceDep) -> Response:
    return render(request, "policies.html", cards=service.policies())


@router.get("/policies/edit")
def edit(request: Request, service: ServiceDep, file: str) -> Response:
    text, is_editable = service.policy_text(file)
    faults = _faults(file, service.policy_folder.load(file).problems)
    return render(request, "editor.html", draft=EditorState(file, text, is_editable, faults))


@router.post("/policies/edit")
def submit(request: Request, service: ServiceDep, file: str, form: FormDep) -> Response:
    """Save, check or test the text. After an error, the page still holds what was typed."""
    text, url, url_test = form["text"], form["url"], None
    _, is_editable = service.policy_text(file)
    faults: tuple[Fault, ...] = ()
    try:
        if form["do"] == "save":
            service.save_policy(file, text)
            return done(f"Saved {file}.", href("/policies/edit", file=file))
        if form["do"] == "try":
            url_test = service.try_url(file, text, url)
        else:
            service.policy_folder.check(file, text)
    except PolicyError as error:
        faults = _faults(file, error.problems)
    except (UsageError, Conflict) as error:
        faults = (Fault(None, str(error)),)
    draft = EditorState(
        file, text, is_editable, faults, is_checked=True, url=url, url_test=url_test
    )
    status = HTTPStatus.UNPROCESSABLE_ENTITY if faults else HTTPStatus.OK
    return render(request, "editor.html", status, draft=draft)


def _faults(file: str, problems: Iterable[Problem]) -> tuple[Fault, ...]:
    """A problem may lie in another file, such as a list of URLs."""
    location = re.compile(rf"(?:.*/)?{re.escape(file)}(?::(\d+))?")
    return tuple(
        Fault(int(found[1]) if found[1] else None, problem.message)
        if (found := location.fullmatch(problem.at))
        else Fault(None, str(problem))
        for problem in problems
    )
