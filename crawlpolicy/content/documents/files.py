"""PDF and Word files as Markdown, under limits of size and time."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from html import escape
from importlib.util import find_spec
from typing import Any

from crawlpolicy.causes import Cause
from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.file_readers import read_file
from crawlpolicy.content.documents.markdown import Markdown, to_markdown
from crawlpolicy.content.documents.metadata import Metadata, iso_date, language_tag
from crawlpolicy.content.documents.process import ConverterProcess, ProcessEndedError

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_SECONDS = 30

_LIBRARIES = {"pdf": "pypdfium2", "docx": "mammoth"}
_TYPES = {
    "application/pdf": "pdf",
    "application/x-pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
}


class NoDocumentError(Exception):
    """A file gives no document. The message is the reason for the map."""


def file_kind(body: bytes, media_type: str) -> str | None:
    """Return `pdf`, `docx` or None. The bytes know better than the declared type."""
    if body.startswith(b"%PDF-"):
        return "pdf"
    if body.startswith(b"PK\x03\x04") and b"word/document" in body:
        return "docx"
    return _TYPES.get(media_type)


def installed(kinds: Iterable[str]) -> list[str]:
    return sorted({kind for kind in kinds if find_spec(_LIBRARIES[kind])})


def file_to_markdown(url: str, body: bytes, kind: str, redact: Callable[[str], str]) -> Markdown:
    read = _read(body, kind)
    if "past_limit" in read:
        raise NoDocumentError(f"{Cause.UNREADABLE}: {read['past_limit']}")
    if "error" in read:
        raise NoDocumentError(f"{Cause.UNREADABLE}: damaged or locked ({redact(read['error'])})")
    html = f"<title>{escape(read['title'])}</title><body>{read['html']}".encode(errors="replace")
    content_type = "text/html; charset=utf-8"
    page = to_markdown(url, html, content_type, select=["body"], drop=(), redact=redact)
    if page is None:
        raise NoDocumentError(f"{Cause.UNREADABLE}: its text is past the converter's limits")
    if not page.text.strip():
        raise NoDocumentError(f"{Cause.NO_TEXT}: the file is empty, or holds only pictures")
    lang, modified = language_tag(read.get("lang")), iso_date(read["modified"])
    pages = [Anchor(2, f"Page {number}", f"page={number}") for number in read.get("pages", ())]
    # No fragment leads to a place in a Word file.
    anchors = pages or [anchor._replace(anchor=None) for anchor in page.anchors]
    return replace(page, metadata=Metadata(lang, read["description"], modified), anchors=anchors)


def _read(body: bytes, kind: str) -> dict[str, Any]:
    if len(body) > MAX_FILE_BYTES:
        raise NoDocumentError(f"{Cause.UNREADABLE}: larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        with closing(ConverterProcess()) as process:
            return process.call(partial(read_file, kind, body), MAX_SECONDS)
    except ProcessEndedError as error:
        why = f"not read within {MAX_SECONDS} s" if error.is_timeout else f"its reader {error}"
        raise NoDocumentError(f"{Cause.UNREADABLE}: {why}") from None
