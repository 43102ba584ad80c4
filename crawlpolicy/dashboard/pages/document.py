"""One document: its stored text, its chunks, and a change that is held for it."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.rendering import render
from crawlpolicy.reports.documents import chunks_of_document, document_content, show_document
from crawlpolicy.reports.held import show_held_change

LONGEST_TEXT = 200_000
MOST_CHUNKS = 200

router = APIRouter()


@router.get("/documents/view")
def view(request: Request, service: ServiceDep, policy: str, url: str) -> Response:
    text = _as_text(document_content(service.store, policy, url))
    return render(
        request,
        "document.html",
        policy=policy,
        document=show_document(service.store, policy, url),
        text=text and text[:LONGEST_TEXT],
        is_cut=len(text or "") > LONGEST_TEXT,
        chunks=chunks_of_document(service.store, policy, url),
        most_chunks=MOST_CHUNKS,
        held=show_held_change(service.store, policy, url),
    )


@router.get("/documents/download")
def download(service: ServiceDep, policy: str, url: str) -> Response:
    """A site's file is never shown under the dashboard's origin, where it could act as the user."""
    name = show_document(service.store, policy, url).path.rpartition("/")[2]
    return Response(
        document_content(service.store, policy, url),
        media_type="application/octet-stream",
        headers={"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"},
    )


def _as_text(content: bytes) -> str | None:
    if content.startswith(b"%PDF-") or b"\0" in content:
        return None
    return content.decode(errors="replace")
