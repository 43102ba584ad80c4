"""A policy's documents: what is held, what a run changed, all that are kept, and the feed."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PageNumber, PolicyChoiceDep, rows_for, table_page
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render, whole_number
from crawlpolicy.dashboard.pages.wording import counted, href
from crawlpolicy.errors import Conflict, ExpectedError
from crawlpolicy.operations.documents import accept_held, delete_documents, prune_held
from crawlpolicy.operations.policies import PolicyService
from crawlpolicy.reports.documents import (
    change_counts,
    count_documents,
    list_changes,
    list_documents,
)
from crawlpolicy.reports.feed import list_lags, read_feed
from crawlpolicy.reports.held import HeldDocument, list_held_changes, list_held_removals
from crawlpolicy.reports.runs import report_run
from crawlpolicy.reports.search import find_documents

router = APIRouter()


@router.get("/documents")
def documents(
    request: Request,
    service: ServiceDep,
    choice: PolicyChoiceDep,
    run: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    search: str = "",
    change: Literal["", "added", "changed", "removed"] = "",
    changes_page: PageNumber = 1,
    removals_page: PageNumber = 1,
    suspects_page: PageNumber = 1,
    page: PageNumber = 1,
) -> Response:
    store, search = service.store, search.strip()
    shown = report_run(store, run) if run else choice.card.latest if choice.card else None
    name, run_id = shown.policy if shown else choice.name or "", shown.id if shown else 0
    total = count_documents(store, name)
    found = find_documents(store, name, search) if search else []
    urls = [each.document.url for each in found]
    changes = (
        list_changes(store, run_id, rows_for(changes_page), change=change, search=search, urls=urls)
        if run_id
        else ()
    )
    kept = (
        [each.document for each in found] if search else list_documents(store, name, rows_for(page))
    )
    suspects = list_held_changes(store, name)
    try:
        removals, fault = list_held_removals(store, name), ""
    except ExpectedError as error:
        removals, fault = [], str(error)
    return render(
        request,
        "documents.html",
        choice=choice,
        policy=name,
        run_id=run_id,
        run=shown,
        query={"policy": name, "run": run, "search": search, "change": change},
        total=total,
        destinations=list_lags(store, name),
        counts=change_counts(store, run_id),
        changes=table_page(changes, changes_page),
        documents=table_page(kept, page),
        passages={each.document.url: each.passage for each in found},
        removals=_held_list(removals, removals_page),
        suspects=_held_list(suspects, suspects_page),
        fault=fault,
    )


@router.post("/documents/prune")
def prune(service: ServiceDep, policy: str, seen: str) -> Response:
    _require_as_seen(list_held_removals(service.store, policy), seen)
    removed = prune_held(service.store, policy)
    return done(f"Removed {counted(len(removed), 'document')}.", href("/documents", policy=policy))


@router.post("/documents/accept")
def accept(service: ServiceDep, policy: str, form: FormDep, seen: str = "") -> Response:
    """Accept the change of one URL, or else all that the page has listed."""
    held = list_held_changes(service.store, policy)
    if not form["url"]:
        _require_as_seen(held, seen)
    urls = [each.document.url for each in held if form["url"] in ("", each.document.url)]
    taken = accept_held(service.store, policy, urls)
    return done(f"Accepted {counted(len(taken), 'change')}.", href("/documents", policy=policy))


@router.post("/documents/delete")
def delete(service: ServiceDep, policy: str, url: str, form: FormDep) -> Response:
    is_from_list = form["back"].partition("?")[0] == "/documents"
    return _delete(service, policy, [url], form["back"] if is_from_list else None)


@router.post("/documents/clear")
def clear(service: ServiceDep, policy: str) -> Response:
    return _delete(service, policy, None, None)


@router.get("/documents/feed")
def feed(request: Request, service: ServiceDep, policy: str, since: str = "") -> Response:
    service.require_known(policy)
    cursor = whole_number(since, "a cursor")
    events = table_page(read_feed(service.store, policy, cursor, rows_for(1)), 1)
    return render(request, "feed.html", policy=policy, since=since, events=events)


def _delete(
    service: PolicyService, policy: str, urls: list[str] | None, back: str | None
) -> Response:
    service.require_known(policy)
    count = delete_documents(service.store, policy, urls)
    notice = f"Deleted {counted(count, 'document')}. A later run adds again what it finds."
    return done(notice, back or href("/documents", policy=policy))


def _held_list(held: list[HeldDocument], page: int) -> dict[str, object]:
    return {"count": len(held), "seen": _digest(held), "page": table_page(held, page)}


def _digest(held: Iterable[HeldDocument]) -> str:
    return sha256(" ".join(each.document.url for each in held).encode()).hexdigest()[:16]


def _require_as_seen(held: list[HeldDocument], seen: str) -> None:
    """A run may end between showing the list and the click. What nobody has seen is not taken."""
    if held and _digest(held) != seen:
        raise Conflict("what is held has changed since the page was shown; look at it again")
