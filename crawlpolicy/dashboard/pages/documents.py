"""Synced documents: what a run changed, with diffs, and all that are kept."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PageNumber, PolicyChoiceDep, rows_for, table_page
from crawlpolicy.dashboard.pages.rendering import render
from crawlpolicy.reports.documents import change_counts, list_changes, list_documents
from crawlpolicy.reports.feed import list_lags

router = APIRouter()


@router.get("/documents")
def documents(
    request: Request,
    service: ServiceDep,
    choice: PolicyChoiceDep,
    run: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    changes_page: PageNumber = 1,
    page: PageNumber = 1,
) -> Response:
    name, latest = choice.name, choice.card.latest if choice.card else None
    run_id = run or (latest.id if latest else 0)
    changes = list_changes(service.store, run_id, rows_for(changes_page)) if run_id else ()
    kept = list_documents(service.store, name, rows_for(page)) if name else ()
    return render(
        request,
        "documents.html",
        choice=choice,
        policy=name,
        run_id=run_id,
        destinations=list_lags(service.store, name) if name else (),
        counts=change_counts(service.store, run_id),
        changes=table_page(changes, changes_page),
        documents=table_page(kept, page),
    )
