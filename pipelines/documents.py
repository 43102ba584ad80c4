"""Makes a document of each page, or notes the evidence that it is gone."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from scrapy.exceptions import NotConfigured

from crawlpolicy.causes import Cause
from crawlpolicy.content.documents.convert import make_document
from crawlpolicy.crawl.visits import PageContent, Visit
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.open_pages import OpenPage, OpenPages
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.store.states import Status
from crawlpolicy.sync.updates import DocumentUpdate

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

    async def process_item(self, item: Any) -> Any:
        await self.pages.take_step(item, self._convert)
        return item

    async def _convert(self, page: OpenPage) -> None:
        if page.visit.task.variant == self._variant and page.visit.page:
            work = self._converter.submit(self._update_for, page.visit, page.visit.page)
            update = await asyncio.wrap_future(work)
            page.amend(update=update, reason=(update and update.reason) or page.visit.reason)

    def _update_for(self, visit: Visit, page: PageContent) -> DocumentUpdate | None:
        url, url_id, code = visit.task.url, visit.task.url_id, visit.http_status or 0
        if code in _GONE:
            return DocumentUpdate(url, url_id, gone_for=_GONE[code])
        if code in _MOVED and visit.redirect and visit.redirect != url:
            return DocumentUpdate(url, url_id, gone_for=f"moved to {visit.redirect}")
        if visit.status is not Status.FETCHED:
            return None
        if visit.links and visit.links.noindex:
            return DocumentUpdate(
                url,
                url_id,
                gone_for="noindex",
                reason=f"{Cause.NOINDEX}: the page asks not to be indexed",
            )
        if code != 200:
            return DocumentUpdate(url, url_id)
        headers = page.headers
        document = make_document(
            url,
            page.body,
            headers.get("content-type", ""),
            select=self._sync.select,
            drop=self._sync.drop,
            redact=self._secrets.redact_distinct,
        )
        validators = (headers.get("etag"), headers.get("last-modified"))
        is_blank = _BLANK.fullmatch(page.body) is not None
        return DocumentUpdate(url, url_id, document, *validators, is_blank=is_blank)
