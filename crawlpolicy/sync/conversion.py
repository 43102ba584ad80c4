"""A page's body as an update to its document. This needs no store, so any process can do it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from crawlpolicy.causes import Cause
from crawlpolicy.content.documents.chunks import Split, chunks_of
from crawlpolicy.content.documents.convert import make_document, media_type_of
from crawlpolicy.content.documents.files import NoDocumentError, file_kind
from crawlpolicy.content.html.links import is_html
from crawlpolicy.content.html.parse import has_element
from crawlpolicy.sync.non_pages import screened
from crawlpolicy.sync.updates import DocumentUpdate

# The tags are those that a browser makes of an empty body.
_BLANK = re.compile(rb"(?:\s|\xef\xbb\xbf|</?(?:!doctype|html|head|body)\b[^>]*>)*+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Source:
    """A response with status 200."""

    url: str
    url_id: int
    headers: Mapping[str, str]
    body: bytes
    is_noindex: bool = False
    refresh: str | None = None
    """Where its meta refresh leads."""
    known_hash: str | None = None
    """The hash of the document that the URL has so far."""

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")


@dataclass(frozen=True, slots=True)
class Conversion:
    """The settings of a policy that a conversion needs."""

    select: Sequence[str]
    drop: Sequence[str]
    extract: str
    convert: Sequence[str]
    encoding: str | None
    chunk_size: int

    def update_for(self, source: Source, redact: Callable[[str], str]) -> DocumentUpdate:
        update = self._read(source, redact)
        if source.is_noindex:
            # Its text is still needed, to tell a bot challenge from a page that has been hidden.
            return as_noindex(update)
        update = screened(update, source.body, source.refresh)
        made = update.document
        if made is None or update.gone_for or made.hash == source.known_hash:
            return update
        size = self.chunk_size
        chunks = chunks_of(source.url, made.title, made.content, made.suffix, made.anchors, size)
        return replace(update, split=Split(size, chunks))

    def warm_up(self) -> None:
        """Load the libraries that a page needs."""
        page = Source("https://example.com/", 0, {"content-type": "text/html"}, b"<main><p>Text")
        replace(self, select=["main"], drop=()).update_for(page, str)

    def _read(self, source: Source, redact: Callable[[str], str]) -> DocumentUpdate:
        url, url_id = source.url, source.url_id
        try:
            document = make_document(
                url,
                source.body,
                source.content_type,
                select=self.select,
                extract=self.extract,
                drop=self.drop,
                redact=redact,
                convert=self.convert,
                encoding=self.encoding,
            )
        except NoDocumentError as error:
            return DocumentUpdate(url, url_id, reason=str(error))
        if document is None:
            reason = _why_not_kept(source.body, source.content_type)
            return DocumentUpdate(url, url_id, reason=reason)
        return DocumentUpdate(
            url,
            url_id,
            document,
            source.headers.get("etag"),
            source.headers.get("last-modified"),
            is_blank=_BLANK.fullmatch(source.body) is not None,
            reason=self._missed_select(source.body, source.content_type),
        )

    def _missed_select(self, body: bytes, content_type: str) -> str | None:
        select = ", ".join(self.select)
        if select and is_html(content_type, body) and not has_element(body, content_type, select):
            return f"{Cause.SELECT}: matches nothing here, so the content was found without it"
        return None


def as_noindex(update: DocumentUpdate) -> DocumentUpdate:
    reason = f"{Cause.NOINDEX}: the page asks not to be indexed"
    return replace(update, gone_for="noindex", reason=reason)


def _why_not_kept(body: bytes, content_type: str) -> str:
    if is_html(content_type, body):
        return f"{Cause.UNREADABLE}: past the limits of a page's size, tags or links"
    media_type = media_type_of(content_type)
    if file_kind(body, media_type) == "docx":
        return f"{Cause.FILE_TYPE}: a Word file needs docx in sync.convert"
    return f"{Cause.FILE_TYPE}: {media_type[:100] or 'unknown'} is not kept"
