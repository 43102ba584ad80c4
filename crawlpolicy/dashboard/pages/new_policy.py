"""Creating a policy from a form."""

import json
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.rendering import Fields, FormDep, done, render
from crawlpolicy.errors import Conflict, UsageError
from crawlpolicy.operations.policies import PolicyService
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.runs.lookup import url_named
from crawlpolicy.text import quoted
from crawlpolicy.urls import origin_of

router = APIRouter()


@router.get("/policies/new")
def blank(request: Request) -> Response:
    return render(request, "new_policy.html", form=Fields(follow_links="on"), errors=[])


@router.post("/policies/new")
def create(request: Request, service: ServiceDep, form: FormDep) -> Response:
    name = form["name"].strip()
    try:
        service.save_policy(_free_file(service, name), _text_of(form))
    except PolicyError as error:
        errors = [problem.message for problem in error.problems]
    except (UsageError, Conflict) as error:
        errors = [str(error)]
    else:
        return done(f"Created {name}. Run now starts it.", "/")
    status = HTTPStatus.UNPROCESSABLE_ENTITY
    return render(request, "new_policy.html", status, form=form, errors=errors)


def _free_file(service: PolicyService, name: str) -> str:
    file = f"{name}.yaml"
    try:
        path = service.policy_folder.path_of(file)
    except UsageError:
        raise UsageError(
            f"{quoted(name)} cannot be a name; use up to 100 letters, digits, dots and dashes"
        ) from None
    if path.exists() or any(card.name == name and card.file for card in service.policies()):
        raise Conflict(f"there is a policy named {quoted(name)} already; choose another name")
    return file


def _text_of(form: Fields) -> str:
    urls = [url_named(line) for line in _lines(form["urls"])]
    if not urls:
        raise UsageError("give at least one URL to start from")
    text = "seeds:\n  - kind: static_list\n    params:\n" + _listed(urls)
    text += f"      follow_links: {json.dumps(bool(form['follow_links']))}\n"
    if most := form["max_pages"].strip():
        if not (most.isascii() and most.isdigit()):
            raise UsageError(f"the page limit must be a whole number, not {quoted(most)}")
        text += f"      max_pages: {most}\n"
    origins = dict.fromkeys(map(origin_of, urls))
    excluded = [
        start + line
        for line in _lines(form["exclusions"])
        for start in (origins if line.startswith("/") else [""])
    ]
    if excluded:
        text += "\nfilters:\n  - kind: exclude\n    params:\n" + _listed(excluded)
    return text


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _listed(urls: list[str]) -> str:
    # Left as it is, "${" would name a variable.
    values = (json.dumps(url.replace("${", "%24{"), ensure_ascii=False) for url in urls)
    return "      urls:\n" + "".join(f"        - {value}\n" for value in values)
