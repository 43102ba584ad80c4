"""Applies the policy's label rules to each response."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy.exceptions import NotConfigured

from crawlpolicy.content.headers.cache import read_cache
from crawlpolicy.content.labels import LabelInput, labels_for
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.open_pages import OpenPage, OpenPages

from .base import PagePipeline


class LabelsPipeline(PagePipeline):
    """Puts a page's labels on its item and on its visit."""

    def __init__(self, components: Components, pages: OpenPages) -> None:
        if not components.policy.labels:
            raise NotConfigured
        super().__init__(components, pages)
        pages.require(self._label)

    async def process_item(self, item: Any) -> Any:
        await self.pages.take_step(item, self._label)
        return item

    async def _label(self, page: OpenPage) -> None:
        content, code, url = page.visit.page, page.visit.http_status, page.visit.task.url
        if not (content and code):
            return
        cache = page.visit.cache or read_cache(content.headers, None).status
        # A 304 stands for the 200 that it confirms.
        given = LabelInput(url, 200 if code == 304 else code, content.headers, content.body, cache)
        labels = labels_for(self.components.policy.labels, given)
        page.amend(labels=labels)
        fields = ItemAdapter(page.item)
        fields["labels"] = {**labels.get(url, {}), **(fields.get("labels") or {})}
