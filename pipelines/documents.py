"""Makes a document of each page, or notes the evidence that it is gone."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from scrapy.exceptions import NotConfigured

from crawlpolicy.causes import Cause
from crawlpolicy.content.documents.convert import media_type_of
from crawlpolicy.content.documents.files import file_kind, installed
from crawlpolicy.content.documents.process import ProcessEndedError
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.visits import PageContent, Visit
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.open_pages import OpenPage, OpenPages
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.scope.content_signal import read_signals
from crawlpolicy.store.states import Status
from crawlpolicy.sync.conversion import Conversion, Source, as_noindex
from crawlpolicy.sync.converters import ConverterPool
from crawlpolicy.sync.updates import DocumentUpdate
from crawlpolicy.urls import host_of, origin_of

from .base import PagePipeline

logger = logging.getLogger(__name__)

_GONE = {404: "HTTP 404", 410: "HTTP 410"}
_MOVED = (301, 308)


class DocumentsPipeline(PagePipeline):
    """Converts the first variant's pages off the event loop, and adds the result to the visit."""

    def __init__(self, components: Components, pages: OpenPages) -> None:
        if components.policy.sync is None:
            raise NotConfigured
        super().__init__(components, pages)
        pages.require(self._convert)
        self._sync = components.policy.sync
        self._variant = variants_of(components.policy)[0].name
        self._secrets = components.identity.secrets
        # Pages do not wait behind a file that takes all the time that it may.
        self._file_converter = ThreadPoolExecutor(1, "files")
        self._purpose = components.policy.purpose
        self._kinds = installed(self._sync.convert)
        self._conversion = Conversion(
            select=self._sync.select,
            drop=self._sync.drop,
            extract=self._sync.extract,
            convert=self._kinds,
            encoding=components.policy.fetch.encoding,
            chunk_size=self._sync.chunks.size,
        )
        self._converters = ConverterPool(self._conversion.warm_up)

    async def process_item(self, item: Any) -> Any:
        await self.pages.take_step(item, self._convert)
        return item

    async def close_spider(self) -> None:
        await self._converters.close()

    async def _convert(self, page: OpenPage) -> None:
        visit, content = page.visit, page.visit.page
        if visit.task.variant != self._variant or content is None:
            return
        kind = file_kind(content.body, media_type_of(content.headers.get("content-type", "")))
        update = await self._update_for(visit, content, kind)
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

    async def _update_for(
        self, visit: Visit, page: PageContent, kind: str | None
    ) -> DocumentUpdate | None:
        url, url_id, code = visit.task.url, visit.task.url_id, visit.http_status or 0
        if code in _GONE:
            return DocumentUpdate(url, url_id, gone_for=_GONE[code])
        if code in _MOVED and visit.redirect and visit.redirect != url:
            return DocumentUpdate(url, url_id, gone_for=f"moved to {visit.redirect}")
        if visit.status is not Status.FETCHED:
            return None
        if self._purpose and (where := self._refused_purposes(url, page).get(self._purpose)):
            refusal = f"{Cause.CONTENT_SIGNAL}: {where} says {self._purpose}=no"
            return DocumentUpdate(url, url_id, gone_for=refusal, reason=refusal)
        is_noindex = bool(visit.links and visit.links.noindex)
        if code == 200:
            refresh, known = visit.links.refresh if visit.links else None, visit.task.document_hash
            source = Source(url, url_id, page.headers, page.body, is_noindex, refresh, known)
            return await self._read(source, kind)
        cause = Cause.UNCHANGED if code == 304 else Cause.NO_PAGE
        update = DocumentUpdate(url, url_id, reason=f"{cause}: HTTP {code}")
        return as_noindex(update) if is_noindex else update

    async def _read(self, source: Source, kind: str | None) -> DocumentUpdate:
        work = partial(self._conversion.update_for, source, self._secrets.copy().redact_distinct)
        if kind in self._kinds:
            return await asyncio.wrap_future(self._file_converter.submit(work))
        try:
            return await self._converters.run(work)
        except ProcessEndedError as error:
            logger.warning("%s was not converted: the converter %s", source.url, error)
            reason = f"{Cause.UNREADABLE}: its converter {error}"
            update = DocumentUpdate(source.url, source.url_id, reason=reason)
            return as_noindex(update) if source.is_noindex else update
