"""The policies in `serve`'s folder. Text that is sent is always loaded in the sandbox."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Response

from crawlpolicy.dashboard.api.shapes import Body, PagingDep
from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.operations.plan.plan import Effect, Total, make_plan
from crawlpolicy.operations.policies import version_of
from crawlpolicy.operations.test_urls import UrlTest
from crawlpolicy.reports.policies import PolicyCard

router = APIRouter(prefix="/policies", tags=["policies"])


def _expected_version(if_match: Annotated[str, Header()] = "*") -> str | None:
    # A proxy that compresses makes an ETag weak.
    return None if if_match == "*" else if_match.removeprefix("W/").strip('"')


VersionDep = Annotated[str | None, Depends(_expected_version)]


class Draft(Body):
    """A policy's text, which may not be saved yet."""

    text: str


class DraftAndUrl(Draft):
    """A policy's text, and a URL to test against it."""

    url: str


@dataclass(frozen=True, slots=True)
class PolicyText:
    """A policy file's text, with its credentials hidden."""

    text: str
    is_editable: bool


@dataclass(frozen=True, slots=True)
class Accepted:
    """The name of a policy whose text is valid."""

    name: str


@dataclass(frozen=True, slots=True)
class PlanPage:
    """A plan's totals and notes, with one page of its effects."""

    run_id: int
    totals: list[Total]
    notes: list[str]
    items: list[Effect]
    next_offset: int | None


@router.get("")
def list_policies(service: ServiceDep) -> list[PolicyCard]:
    """The files in the folder, then the names that only have runs."""
    return service.policies()


@router.get("/{file}")
def read_policy(service: ServiceDep, file: str, response: Response) -> PolicyText:
    """A file's text. With a credential hidden in it, it is not editable."""
    text, is_editable = service.policy_text(file)
    response.headers["ETag"] = f'"{version_of(text)}"'
    return PolicyText(text, is_editable)


@router.put("/{file}")
def save_policy(service: ServiceDep, file: str, draft: Draft, version: VersionDep) -> Accepted:
    """Create or replace a file. It is sandboxed from then on."""
    return Accepted(service.save_policy(file, draft.text, version).name)


@router.delete("/{file}", status_code=204)
def delete_policy(service: ServiceDep, file: str, version: VersionDep) -> None:
    """Delete a file, unless its policy has an unfinished run. Its runs and documents stay."""
    service.delete_policy(file, version)


@router.post("/{file}/check")
def check_policy(service: ServiceDep, file: str, draft: Draft) -> Accepted:
    """Check the text as saving would, and save nothing."""
    return Accepted(service.policy_folder.check_for_saving(file, draft.text).name)


@router.post("/{file}/test")
def try_url(service: ServiceDep, file: str, draft: DraftAndUrl) -> UrlTest:
    """Say whether the text would crawl a URL. Nothing is requested, not even robots.txt."""
    return service.try_url(file, draft.text, draft.url)


@router.post("/{file}/plan")
def plan_policy(service: ServiceDep, file: str, draft: Draft, paging: PagingDep) -> PlanPage:
    """Say what the text would gain, lose and prune, compared with the policy's last run."""
    plan = make_plan(service.store, service.policy_folder.check(file, draft.text), service.operator)
    page = paging.cut(plan.effects)
    return PlanPage(plan.run_id, plan.totals(), plan.notes, page.items, page.next_offset)
