"""Synced documents, and what runs have changed in them."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from shutil import make_archive
from tempfile import TemporaryDirectory

from fastapi import APIRouter
from fastapi.responses import FileResponse, PlainTextResponse
from starlette.background import BackgroundTask

from crawlpolicy.content.documents.chunks import Chunk
from crawlpolicy.dashboard.api.blocklist_and_labels import Urls
from crawlpolicy.dashboard.api.shapes import Count, PagingDep, PolicyName, ResultPage
from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.operations import documents
from crawlpolicy.reports import documents as reports
from crawlpolicy.reports.documents import DocumentReport
from crawlpolicy.reports.feed import FeedEvent, read_feed
from crawlpolicy.reports.search import SearchResult, search_chunks
from crawlpolicy.store.site.documents import ChangeRow

router = APIRouter(tags=["documents"])


@router.get("/runs/{run_id}/changes")
def list_changes(
    service: ServiceDep, run_id: int, paging: PagingDep, diff: bool = False
) -> ResultPage[ChangeRow]:
    """The documents that a run has added, changed and removed."""
    rows = reports.list_changes(service.store, run_id, paging.needed)
    return paging.cut(row if diff else replace(row, diff=None) for row in rows)


@router.get("/documents")
def list_documents(
    service: ServiceDep, policy: PolicyName, paging: PagingDep
) -> ResultPage[DocumentReport]:
    """By URL."""
    return paging.cut(reports.list_documents(service.store, policy, paging.needed))


@router.get("/chunks")
def list_chunks(service: ServiceDep, policy: PolicyName, paging: PagingDep) -> ResultPage[Chunk]:
    """By URL, and then as they stand in the document."""
    return paging.cut(reports.list_chunks(service.store, policy, paging.needed))


@router.get("/documents/content", response_class=PlainTextResponse)
def read_document(service: ServiceDep, policy: PolicyName, url: str) -> PlainTextResponse:
    """A document as it is exported."""
    return PlainTextResponse(reports.document_content(service.store, policy, url))


@router.get("/documents/export", response_class=FileResponse)
def export(service: ServiceDep, policy: PolicyName) -> FileResponse:
    """Every document, in a ZIP file."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        (files := folder / "documents").mkdir()
        documents.export_documents(service.store, policy, files)
        archive = make_archive(str(files), "zip", files)
        clean_up = BackgroundTask(stack.pop_all().close)
    return FileResponse(archive, filename="documents.zip", background=clean_up)


@router.get("/feed")
def feed(
    service: ServiceDep, policy: PolicyName, paging: PagingDep, since: int | None = None
) -> ResultPage[FeedEvent]:
    """What has changed since a cursor, oldest first; without one, every document.

    For the next page, pass the last cursor as `since`: an offset shifts when documents change.
    """
    return paging.cut(read_feed(service.store, policy, since, paging.needed))


@router.post("/documents/accept")
def accept(
    service: ServiceDep, policy: PolicyName, body: Urls | None = None, dry_run: bool = False
) -> list[ChangeRow]:
    """Take the changes that were held as suspect: those of these URLs, or without a body all."""
    urls = body.urls if body else None
    return documents.accept_held(service.store, policy, urls, dry_run=dry_run)


@router.get("/search")
def search(
    service: ServiceDep, policy: PolicyName, query: str, limit: int = 10
) -> list[SearchResult]:
    """The best chunks for a question in plain words."""
    return search_chunks(service.store, policy, query, limit)


@router.post("/documents/prune")
def prune(service: ServiceDep, policy: PolicyName, dry_run: bool = False) -> list[DocumentReport]:
    """Remove the documents whose removal the last run has held."""
    return documents.prune_held(service.store, policy, dry_run=dry_run)


@router.post("/documents/delete")
def delete_documents(service: ServiceDep, policy: PolicyName, body: Urls) -> Count:
    """Delete these documents, with their files. A later run adds again what it finds."""
    return Count(documents.delete_documents(service.store, policy, body.urls))


@router.post("/documents/clear")
def clear_documents(service: ServiceDep, policy: PolicyName) -> Count:
    """Delete all of the policy's documents, with their files."""
    return Count(documents.delete_documents(service.store, policy, None))
