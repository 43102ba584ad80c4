"""Applies the policy's label rules to each response."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy.exceptions import NotConfigured

from crawlpolicy.content.headers.cache import read_cache
from crawlpolicy.content.labels import LabelInput, labels_for
from crawlpolicy.downloader.components import Adapter, Components


class LabelsPipeline(Adapter):
    """Puts a page's labels on its item and on its visit."""

    def __init__(self, components: Components) -> None:
        if not components.policy.labels:
            raise NotConfigured
        super().__init__(components)

    def process_item(self, item: Any) -> Any:
        page = self.components.open_pages.find(item)
        if page and (content := page.visit.page) and (code := page.visit.http_status):
            url, cache = page.visit.task.url, page.visit.cache
            cache = cache or read_cache(content.headers, None).status
            # A 304 stands for the 200 that it confirms.
            given = LabelInput(
                url, 200 if code == 304 else code, content.headers, content.body, cache
            )
            labels = labels_for(self.components.policy.labels, given)
            page.amend(labels=labels)
            ItemAdapter(item)["labels"] = dict(labels.get(url, {}))
        return item
