"""The list of policy files, and editing one: check, save, delete, and try a URL."""

import difflib
import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from itertools import islice

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.policy_help import EXAMPLES, reference_sections
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render
from crawlpolicy.dashboard.pages.wording import href
from crawlpolicy.errors import Conflict, NotFound, UsageError
from crawlpolicy.operations.policies import FileChanged, PolicyService, version_of
from crawlpolicy.operations.test_urls import UrlTest
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.scope.checks import check_seeds

router = APIRouter()

DIFF_LINES = 400


@dataclass(frozen=True, slots=True)
class Fault:
    """A problem to show in the editor, with its line if it has one."""

    line: int | None
    message: str


@dataclass(frozen=True, slots=True)
class NewerFile:
    """The file as it is now, and what saving the editor's text would change in it."""

    version: str
    diff: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class EditorState:
    """The editor's content, and what is known of it."""

    file: str
    text: str
    version: str
    """The version of the file that the text began as."""
    is_editable: bool = True
    faults: tuple[Fault, ...] = ()
    warnings: tuple[Fault, ...] = ()
    is_checked: bool = False
    url: str = ""
    url_test: UrlTest | None = None
    newer: NewerFile | None = None


@router.get("/policies")
def policies(request: Request, service: ServiceDep) -> Response:
    return render(request, "policies.html", cards=service.policies())


@router.get("/policies/edit")
def edit(request: Request, service: ServiceDep, file: str) -> Response:
    text, is_editable = service.policy_text(file)
    listed = (each for each in service.policy_folder.files() if each.path.name == file)
    found = next(listed, None) or service.policy_folder.load(file)
    warnings = _faults(file, check_seeds(found.policy) if found.policy else ())
    faults = _faults(file, found.problems)
    draft = EditorState(file, text, version_of(text), is_editable, faults, warnings)
    return _page(request, service, draft, HTTPStatus.OK)


@router.post("/policies/edit")
def submit(request: Request, service: ServiceDep, file: str, form: FormDep) -> Response:
    """Save, check or test the text. After any error, the page still holds what was typed."""
    text, status = form["text"], HTTPStatus.OK
    draft = EditorState(file, text, form["version"], is_checked=True, url=form["url"])
    try:
        if form["do"] in ("save", "overwrite"):
            version = form["version" if form["do"] == "save" else "newer_version"]
            service.save_policy(file, text, version)
            return done(f"Saved {file}.", href("/policies/edit", file=file))
        if form["do"] == "try":
            with suppress(NotFound):
                draft = replace(draft, is_editable=service.policy_text(file)[1])
            draft = replace(draft, url_test=service.try_url(file, text, draft.url))
        warnings = check_seeds(service.policy_folder.check_for_saving(file, text))
        draft = replace(draft, warnings=_faults(file, warnings))
    except FileChanged as error:
        status, newer = HTTPStatus.CONFLICT, _newer(service.current_text(file), text)
        draft = replace(draft, faults=(Fault(None, f"{error}."),), newer=newer)
    except PolicyError as error:
        status = HTTPStatus.UNPROCESSABLE_ENTITY
        draft = replace(draft, faults=_faults(file, error.problems))
    except (UsageError, Conflict) as error:
        status = HTTPStatus.UNPROCESSABLE_ENTITY
        draft = replace(draft, faults=(Fault(None, str(error)),))
    return _page(request, service, draft, status)


@router.post("/policies/delete")
def delete(service: ServiceDep, file: str, version: str | None = None) -> Response:
    with suppress(NotFound):
        service.delete_policy(file, version)
    return done(f"Deleted {file}.", "/policies")


@router.post("/policies/delete-runs")
def delete_runs(service: ServiceDep, policy: str) -> Response:
    service.delete_runs(policy)
    return done(f"Deleted the runs of {policy}.", "/policies")


def _page(request: Request, service: PolicyService, draft: EditorState, status: int) -> Response:
    # Another folder, served at the same address later, must not be offered this one's drafts.
    folder = hashlib.sha256(bytes(service.policy_folder.folder)).hexdigest()[:16]
    return render(
        request,
        "editor.html",
        status,
        draft=draft,
        draft_key=f"{folder}/{draft.file}",
        examples=EXAMPLES,
        reference=reference_sections(),
    )


def _newer(in_file: str, typed: str) -> NewerFile:
    lines = difflib.unified_diff(in_file.splitlines(), typed.splitlines(), n=1, lineterm="")
    changes = ("…" if line.startswith("@@") else line for line in islice(lines, 3, 3 + DIFF_LINES))
    return NewerFile(version_of(in_file), tuple(changes))


def _faults(file: str, problems: Iterable[Problem]) -> tuple[Fault, ...]:
    """A problem may lie in another file, such as a list of URLs."""
    location = re.compile(rf"(?:.*/)?{re.escape(file)}(?::(\d+))?")
    return tuple(
        Fault(int(found[1]) if found[1] else None, problem.message)
        if (found := location.fullmatch(problem.at))
        else Fault(None, str(problem))
        for problem in problems
    )
