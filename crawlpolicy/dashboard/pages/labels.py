"""The labels of hosts and URLs: list, set and remove."""

from http import HTTPStatus
from itertools import islice

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PageNumber, rows_for, table_page
from crawlpolicy.dashboard.pages.rendering import Fields, FormDep, done, render
from crawlpolicy.dashboard.pages.wording import counted
from crawlpolicy.errors import UsageError
from crawlpolicy.operations.labels import list_labels, set_labels, target_named, unset_labels
from crawlpolicy.operations.policies import PolicyService

router = APIRouter()


@router.get("/labels")
def labels(
    request: Request, service: ServiceDep, target: str = "", page: PageNumber = 1
) -> Response:
    try:
        return _page(request, service, Fields(), target.strip(), page)
    except UsageError as error:
        return _page(request, service, Fields(), fault=str(error))


@router.post("/labels")
def add(request: Request, service: ServiceDep, form: FormDep) -> Response:
    try:
        target = target_named(form["target"], as_host=bool(form["host"]))
        set_labels(service.store, target, {form["key"].strip(): form["value"].strip()})
    except UsageError as error:
        return _page(request, service, form, fault=str(error))
    return done(f"Labelled {target}.", "/labels")


@router.post("/labels/remove")
def remove(service: ServiceDep, target: str, form: FormDep, key: str = "") -> Response:
    """Remove one label of a listed target, or all its labels."""
    removed = unset_labels(service.store, target, [key] if key else [])
    return done(f"Removed {counted(removed, 'label')} from {target}.", form["back"])


def _page(
    request: Request,
    service: PolicyService,
    form: Fields,
    target: str = "",
    page: int = 1,
    *,
    fault: str = "",
) -> Response:
    only = target_named(target, as_host=False) if target else None
    rows = islice(list_labels(service.store, only), rows_for(page))
    status = HTTPStatus.UNPROCESSABLE_ENTITY if fault else HTTPStatus.OK
    entries = table_page(rows, page)
    return render(
        request, "labels.html", status, entries=entries, target=target, form=form, fault=fault
    )
