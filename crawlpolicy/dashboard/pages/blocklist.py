"""A policy's blocklist: add, remove, empty."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import (
    PageNumber,
    PolicyChoice,
    PolicyChoiceDep,
    rows_for,
    table_page,
)
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render
from crawlpolicy.dashboard.pages.wording import counted, href
from crawlpolicy.errors import UsageError
from crawlpolicy.operations.blocklist import block, unblock
from crawlpolicy.operations.policies import PolicyService
from crawlpolicy.reports.blocklist import list_blocked

router = APIRouter()


@router.get("/blocklist")
def blocklist(
    request: Request, service: ServiceDep, choice: PolicyChoiceDep, page: PageNumber = 1
) -> Response:
    return _page(request, service, choice, page)


# The form posts to the page's own address, because a page that shows an error polls that address.
@router.post("/blocklist")
@router.post("/blocklist/add")
def add(
    request: Request, service: ServiceDep, choice: PolicyChoiceDep, policy: str, form: FormDep
) -> Response:
    service.require_known(policy)
    try:
        block(service.store, policy, [form["url"]])
    except UsageError as error:
        return _page(request, service, choice, url=form["url"], fault=str(error))
    return done("The URL is on the blocklist, for every variant.", form["back"])


@router.post("/blocklist/remove")
def remove(service: ServiceDep, policy: str, form: FormDep) -> Response:
    removed = unblock(service.store, policy, [form["url"]])
    return done(f"Took {counted(removed, 'URL')} off the blocklist.", form["back"])


@router.post("/blocklist/empty")
def empty(service: ServiceDep, policy: str) -> Response:
    removed = unblock(service.store, policy, None)
    notice = f"Took {counted(removed, 'URL')} off the blocklist."
    return done(notice, href("/blocklist", policy=policy))


def _page(
    request: Request,
    service: PolicyService,
    choice: PolicyChoice,
    page: int = 1,
    *,
    url: str = "",
    fault: str = "",
) -> Response:
    rows = list_blocked(service.store, choice.name, rows_for(page)) if choice.name else []
    return render(
        request,
        "blocklist.html",
        HTTPStatus.UNPROCESSABLE_ENTITY if fault else HTTPStatus.OK,
        choice=choice,
        policy=choice.name,
        entries=table_page(rows, page),
        url=url,
        fault=fault,
    )
