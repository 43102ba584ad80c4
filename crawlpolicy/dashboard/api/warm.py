"""Warming chosen pages now, as a purge hook asks."""

from typing import Annotated

from fastapi import APIRouter, Path

from crawlpolicy.dashboard.api.shapes import Body, PolicyName
from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.operations import warm as warm_operations
from crawlpolicy.operations.warm import LARGEST_CALL_ID, WarmCall
from crawlpolicy.warming.selection import Selection

router = APIRouter(tags=["warming"])


class WantedPages(Body):
    """The pages to warm. `related` adds those that link to them."""

    urls: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    related: bool = False
    all: bool = False


@router.post("/warm", status_code=202)
def warm(service: ServiceDep, policy: PolicyName, wanted: WantedPages) -> WarmCall:
    """Warm these pages now, in every variant. The response does not wait for that."""
    return service.warm(policy, Selection(**wanted.model_dump()))


@router.get("/warm/{call_id}")
def show_call(
    service: ServiceDep, call_id: Annotated[int, Path(ge=0, le=LARGEST_CALL_ID)]
) -> WarmCall:
    """A call's results so far. It has ended when `waiting` is 0."""
    return warm_operations.show_call(service.store, call_id)
