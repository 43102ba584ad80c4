"""PDF and Word files as Markdown, under limits of size and time."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from html import escape
from importlib.util import find_spec

from crawlpolicy.causes import Cause
from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.markdown import Markdown, to_markdown
from crawlpolicy.content.documents.metadata import Metadata, iso_date, language_tag

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_SECONDS = 30

_READER = (sys.executable, "-P", "-m", "crawlpolicy.content.documents.file_readers")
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
    read = json.loads(_read(body, kind))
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


def _read(body: bytes, kind: str) -> bytes:
    if len(body) > MAX_FILE_BYTES:
        raise NoDocumentError(f"{Cause.UNREADABLE}: larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        return subprocess.run(
            [*_READER, kind, str(int(MAX_SECONDS) + 5)],
            input=body,
            capture_output=True,
            timeout=MAX_SECONDS,
            check=True,
            # Under Scrapyd, only `sys.path` leads to the project's egg.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            # Ctrl-C lets the crawl finish the pages that it has.
            start_new_session=True,
        ).stdout
    except subprocess.TimeoutExpired:
        raise NoDocumentError(f"{Cause.UNREADABLE}: not read within {MAX_SECONDS} s") from None
    except subprocess.CalledProcessError as error:
        ending = f"its reader crashed with code {error.returncode}"
        raise NoDocumentError(f"{Cause.UNREADABLE}: {ending}") from None
