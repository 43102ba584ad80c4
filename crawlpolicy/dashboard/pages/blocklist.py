"""A policy's blocklist: add, remove, empty."""

from http import HTTPStatus
from math import ceil

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import (
    PAGE_SIZE,
    PageNumber,
    PolicyChoice,
    PolicyChoiceDep,
    rows_for,
    table_page,
)
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render
from crawlpolicy.dashboard.pages.wording import counted, href
from crawlpolicy.errors import UsageError
from crawlpolicy.operations.blocklist import EVERY_VARIANT, block, unblock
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
        added = block(service.store, policy, [form["url"]], service.policy_if_loadable(policy))
    except UsageError as error:
        return _page(request, service, choice, url=form["url"], fault=str(error))
    listed = f"On the blocklist, for every variant: {' and '.join(added.urls)}"
    return done(" ".join([*added.warnings, listed]), form["back"], is_warning=bool(added.warnings))


@router.post("/blocklist/remove")
def remove(service: ServiceDep, policy: str, form: FormDep, variant: str = "") -> Response:
    removed = unblock(service.store, policy, [form["url"]], variant=variant)
    where = f" for {variant}" if variant not in ("", EVERY_VARIANT) else ""
    return done(f"Took {counted(removed, 'URL')} off the blocklist{where}.", form["back"])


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
        entries=table_page(rows, min(page, ceil(len(rows) / PAGE_SIZE) or 1)),
        every_variant=EVERY_VARIANT,
        url=url,
        fault=fault,
    )
