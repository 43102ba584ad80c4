"""A response as the file that a sync keeps: Markdown for a page, a PDF or a text as it is."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import unquote

from frostwork.encoding import bom_encoding, decode

from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.html.links import is_html
from crawlpolicy.urls import split_origin

if TYPE_CHECKING:
    from crawlpolicy.content.documents.markdown import Markdown

# Raise it when the same page gives other Markdown, so that kept pages are converted again.
CONVERTER_VERSION = 2

MARKDOWN = ".md"
_PDF = ".pdf"
_TEXT_TYPES = {
    "text/plain": ".txt",
    "text/markdown": MARKDOWN,
    "text/x-markdown": MARKDOWN,
    "text/x-rst": ".rst",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
}
SUFFIXES = tuple(dict.fromkeys([_PDF, *_TEXT_TYPES.values()]))

_VAGUE_TYPES = ("", "application/octet-stream", "binary/octet-stream")
_MAX_TITLE = 500
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]+")
_FRONT_MATTER = re.compile(rb"(?:\xef\xbb\xbf)?---\r?\n(.*?\n)---\r?\n", re.DOTALL)
_FIELD = re.compile(rb"^(url|hash): +(\S.*?)\s*?$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Document:
    """The file that a sync keeps for one URL, with its title and content hash."""

    title: str
    hash: str
    content: bytes
    suffix: str
    is_text: bool
    lang: str | None = None
    description: str | None = None
    modified: str | None = None
    """In ISO 8601."""
    canonical: str | None = None
    anchors: Sequence[Anchor] = ()


def make_document(
    url: str,
    body: bytes,
    content_type: str,
    *,
    select: Sequence[str],
    drop: Sequence[str],
    redact: Callable[[str], str],
    extract: str = "auto",
    convert: Sequence[str] = (),
    encoding: str | None = None,
) -> Document | None:
    """Return None for a type that is not kept, and for a page past the converter's limits.

    A file of a kind in `convert` that gives no text raises NoDocumentError.
    """
    # Every crawl imports this module, and only a sync converts.
    from crawlpolicy.content.documents.files import file_kind, file_to_markdown
    from crawlpolicy.content.documents.markdown import to_markdown

    kind = file_kind(body, media_type_of(content_type))
    if kind and kind in convert:
        file = file_to_markdown(url, body, kind, redact)
        return _with_front_matter(
            url, replace(file, title=file.title or redact(_name_of(url))), redact
        )
    if not is_html(content_type, body):
        return _kept_as_it_is(url, body, content_type, kind, redact, encoding)
    page = to_markdown(
        url, body, content_type, select=select, drop=drop, redact=redact, extract=extract
    )
    return _with_front_matter(url, page, redact) if page else None


def media_type_of(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _with_front_matter(url: str, page: "Markdown", redact: Callable[[str], str]) -> Document:
    title = _one_line(page.title)
    digest = _digest(f"{title}\n{page.without_fragments}".encode())
    # A JSON string is a YAML string too.
    fields = {"url": url, "title": title, "hash": digest}
    about = page.metadata
    description = _one_line(redact(about.description or "")) or None
    known = {"lang": about.lang, "description": description, "modified": about.modified}
    fields |= {key: value for key, value in known.items() if value}
    head = "".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in fields.items())
    content = f"---\n{head}---\n\n{page.text}\n".encode()
    canonical = about.canonical and redact(about.canonical)
    return Document(
        title,
        digest,
        content,
        MARKDOWN,
        is_text=True,
        canonical=canonical,
        anchors=page.anchors,
        **known,
    )


def source_of(content: bytes) -> str | None:
    """Return the `url` of front matter that has a `hash` too, as that of a converted page has."""
    head = _FRONT_MATTER.match(content)
    fields = dict(_FIELD.findall(head[1])) if head else {}
    if len(fields) < 2:
        return None
    url: str = fields[b"url"].decode(errors="replace")
    try:
        return str(json.loads(url)) if url.startswith('"') else url.strip("'")
    except ValueError:
        return None


def _kept_as_it_is(
    url: str,
    body: bytes,
    content_type: str,
    kind: str | None,
    redact: Callable[[str], str],
    encoding: str | None,
) -> Document | None:
    media_type, name = media_type_of(content_type), _name_of(url)
    title = _one_line(redact(name))
    if kind == "pdf":
        return Document(title, _digest(body), body, _PDF, is_text=False)
    suffix = _TEXT_TYPES.get(media_type)
    # Servers know few kinds of text, so the file's name may know better.
    if media_type == "text/plain" or (media_type in _VAGUE_TYPES and b"\0" not in body):
        suffix = next((s for s in _TEXT_TYPES.values() if name.lower().endswith(s)), suffix)
    if suffix is None:
        return None
    if encoding and not bom_encoding(body[:8]):
        body = decode(body, encoding).encode()
    content = redact(body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    return Document(title, _digest(content), content, suffix, is_text=True)


def _name_of(url: str) -> str:
    return unquote(re.split("[?#]", split_origin(url)[1])[0].rpartition("/")[2])


def _one_line(title: str) -> str:
    return _UNPRINTABLE.sub(" ", title).strip()[:_MAX_TITLE]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
