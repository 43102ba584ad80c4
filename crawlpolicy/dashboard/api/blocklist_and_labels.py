"""The blocklist, and the labels of hosts and URLs."""

from typing import Annotated

from fastapi import APIRouter, Depends

from crawlpolicy.dashboard.api.shapes import Body, Count, PagingDep, PolicyName, ResultPage
from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.operations import blocklist, labels
from crawlpolicy.operations.labels import LabelReport
from crawlpolicy.reports import blocklist as blocklist_reports
from crawlpolicy.reports.blocklist import BlockReport

router = APIRouter(tags=["blocklist and labels"])


class Urls(Body):
    """The URLs that an operation applies to."""

    urls: list[str]


class Labels(Body):
    """The labels to set."""

    labels: dict[str, str]


class Keys(Body):
    """The keys of the labels to remove. With none, all are removed."""

    keys: tuple[str, ...] = ()


def _target(target: str, host: bool = False) -> str:
    return labels.target_named(target, as_host=host)


Target = Annotated[str, Depends(_target)]


@router.get("/blocklist")
def list_blocked(
    service: ServiceDep, policy: PolicyName, paging: PagingDep
) -> ResultPage[BlockReport]:
    """What is left out, and why."""
    return paging.cut(blocklist_reports.list_blocked(service.store, policy))


@router.post("/blocklist/add")
def block(service: ServiceDep, policy: PolicyName, body: Urls) -> blocklist.Blocked:
    """Leave URLs out under every variant, until they are removed."""
    return blocklist.block(service.store, policy, body.urls, service.policy_if_loadable(policy))


@router.post("/blocklist/remove")
def unblock(
    service: ServiceDep, policy: PolicyName, body: Urls, variant: str | None = None
) -> Count:
    """Take URLs off the blocklist, and count those that were on it.

    With `variant`, only that variant's entries go; `*` names those that were made by hand.
    """
    loaded = service.policy_if_loadable(policy)
    return Count(blocklist.unblock(service.store, policy, body.urls, loaded, variant))


@router.post("/blocklist/clear")
def clear_blocklist(service: ServiceDep, policy: PolicyName) -> Count:
    """Empty the blocklist."""
    return Count(blocklist.unblock(service.store, policy, None))


@router.get("/labels")
def list_labels(
    service: ServiceDep, paging: PagingDep, target: str | None = None, host: bool = False
) -> ResultPage[LabelReport]:
    """All labels, a URL's, or those of a host and its URLs."""
    return paging.cut(labels.list_labels(service.store, _target(target, host) if target else None))


@router.post("/labels/set", status_code=204)
def set_labels(service: ServiceDep, target: Target, body: Labels) -> None:
    """Label a URL, or a host: a target without a path, or any with `host`."""
    labels.set_labels(service.store, target, body.labels)


@router.post("/labels/unset")
def unset_labels(service: ServiceDep, target: Target, body: Keys) -> Count:
    """Remove these labels, or all if no key is given."""
    return Count(labels.unset_labels(service.store, target, body.keys))
