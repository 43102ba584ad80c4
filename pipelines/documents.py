"""Makes a document of each page, or notes the evidence that it is gone."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from scrapy.exceptions import NotConfigured

from crawlpolicy.causes import Cause
from crawlpolicy.content.documents.convert import make_document, media_type_of
from crawlpolicy.content.documents.files import NoDocumentError, file_kind, installed
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.content.html.links import is_html
from crawlpolicy.content.html.parse import has_element
from crawlpolicy.crawl.visits import PageContent, Visit
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.open_pages import OpenPage, OpenPages
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.scope.content_signal import read_signals
from crawlpolicy.store.states import Status
from crawlpolicy.sync.non_pages import screened
from crawlpolicy.sync.updates import DocumentUpdate
from crawlpolicy.urls import host_of, origin_of

from .base import PagePipeline

_GONE = {404: "HTTP 404", 410: "HTTP 410"}
_MOVED = (301, 308)
# The tags are those that a browser makes of an empty body.
_BLANK = re.compile(rb"(?:\s|\xef\xbb\xbf|</?(?:!doctype|html|head|body)\b[^>]*>)*+", re.IGNORECASE)


class DocumentsPipeline(PagePipeline):
    """Converts the first variant's pages on its own thread, and adds the result to the visit."""

    def __init__(self, components: Components, pages: OpenPages) -> None:
        if components.policy.sync is None:
            raise NotConfigured
        super().__init__(components, pages)
        pages.require(self._convert)
        self._sync = components.policy.sync
        self._variant = variants_of(components.policy)[0].name
        self._secrets = components.identity.secrets
        self._converter = ThreadPoolExecutor(1, "markdown")
        # Pages do not wait behind a file that takes all the time that it may.
        self._file_converter = ThreadPoolExecutor(1, "files")
        self._purpose = components.policy.purpose
        self._kinds = installed(self._sync.convert)

    async def process_item(self, item: Any) -> Any:
        await self.pages.take_step(item, self._convert)
        return item

    async def _convert(self, page: OpenPage) -> None:
        visit, content = page.visit, page.visit.page
        if visit.task.variant != self._variant or content is None:
            return
        kind = file_kind(content.body, media_type_of(content.headers.get("content-type", "")))
        converter = self._file_converter if kind in self._kinds else self._converter
        update = await asyncio.wrap_future(converter.submit(self._update_for, visit, content))
        page.amend(update=update, notices={**visit.notices, **self._notices(visit, content, kind)})
        if update and update.reason and visit.cache is not CacheStatus.UNCACHEABLE:
            page.amend(reason=update.reason)

    def _refused_purposes(self, url: str, page: PageContent) -> dict[str, str]:
        """Return each purpose that the site says no to, and where it says so."""
        robots = self.components.robots.last_entry(origin_of(url))
        sources = {
            "a response header": read_signals(page.headers.get("content-signal", "")),
            "robots.txt": robots.content_signals(url) if robots else {},
        }
        return {
            purpose: source
            for source, signals in sources.items()
            for purpose, is_allowed in signals.items()
            if not is_allowed
        }

    def _notices(self, visit: Visit, page: PageContent, kind: str | None) -> dict[str, str]:
        notices, url = {}, visit.task.url
        if not self._purpose and (refused := self._refused_purposes(url, page)):
            notices[f"content_signal {host_of(url)}"] = (
                f"{host_of(url)} says no to {', '.join(sorted(refused))} with Content-Signal; "
                "set purpose to say what these documents are for"
            )
        if kind in self._sync.convert and kind not in self._kinds:
            notices["convert"] = (
                "sync.convert needs the documents extra: pip install 'crawlpolicy[documents]'"
            )
        return notices

    def _update_for(self, visit: Visit, page: PageContent) -> DocumentUpdate | None:
        url, url_id, code = visit.task.url, visit.task.url_id, visit.http_status or 0
        if code in _GONE:
            return DocumentUpdate(url, url_id, gone_for=_GONE[code])
        if code in _MOVED and visit.redirect and visit.redirect != url:
            return DocumentUpdate(url, url_id, gone_for=f"moved to {visit.redirect}")
        if visit.status is not Status.FETCHED:
            return None
        if self._purpose and (source := self._refused_purposes(url, page).get(self._purpose)):
            refusal = f"{Cause.CONTENT_SIGNAL}: {source} says {self._purpose}=no"
            return DocumentUpdate(url, url_id, gone_for=refusal, reason=refusal)
        update = self._read(visit, page)
        if visit.links and visit.links.noindex:
            # Its text is still needed, to tell a bot challenge from a page that has been hidden.
            reason = f"{Cause.NOINDEX}: the page asks not to be indexed"
            return replace(update, gone_for="noindex", reason=reason)
        return screened(update, page.body, visit.links.refresh if visit.links else None)

    def _read(self, visit: Visit, page: PageContent) -> DocumentUpdate:
        url, url_id, code = visit.task.url, visit.task.url_id, visit.http_status or 0
        if code == 304:
            return DocumentUpdate(url, url_id, reason=f"{Cause.UNCHANGED}: HTTP 304")
        if code != 200:
            return DocumentUpdate(url, url_id, reason=f"{Cause.NO_PAGE}: HTTP {code}")
        headers = page.headers
        content_type = headers.get("content-type", "")
        try:
            document = make_document(
                url,
                page.body,
                content_type,
                select=self._sync.select,
                extract=self._sync.extract,
                drop=self._sync.drop,
                redact=self._secrets.redact_distinct,
                convert=self._kinds,
                encoding=self.components.policy.fetch.encoding,
            )
        except NoDocumentError as error:
            return DocumentUpdate(url, url_id, reason=str(error))
        if document is None:
            return DocumentUpdate(url, url_id, reason=_why_not_kept(page.body, content_type))
        validators = (headers.get("etag"), headers.get("last-modified"))
        is_blank = _BLANK.fullmatch(page.body) is not None
        return DocumentUpdate(
            url,
            url_id,
            document,
            *validators,
            is_blank=is_blank,
            reason=self._missed_select(page.body, content_type),
        )

    def _missed_select(self, body: bytes, content_type: str) -> str | None:
        select = ", ".join(self._sync.select)
        if select and is_html(content_type, body) and not has_element(body, content_type, select):
            return f"{Cause.SELECT}: matches nothing here, so the content was found without it"
        return None


def _why_not_kept(body: bytes, content_type: str) -> str:
    if is_html(content_type, body):
        return f"{Cause.UNREADABLE}: past the limits of a page's size, tags or links"
    media_type = media_type_of(content_type)
    if file_kind(body, media_type) == "docx":
        return f"{Cause.FILE_TYPE}: a Word file needs docx in sync.convert"
    return f"{Cause.FILE_TYPE}: {media_type[:100] or 'unknown'} is not kept"
