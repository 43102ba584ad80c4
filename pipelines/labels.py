"""Applies the policy's label rules to each answer."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlpolicy.content.headers.cache import read_cache
from crawlpolicy.content.labels import LabelInput, labels_for
from crawlpolicy.downloader.components import Components
from crawlpolicy.items import PageItem
from crawlpolicy.policy.schema import Policy


class LabelsPipeline:
    def __init__(self, policy: Policy) -> None:
        if not policy.labels:
            raise NotConfigured
        self._rules = policy.labels

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Components.of(crawler).policy)

    def process_item(self, item: Any) -> Any:
        if isinstance(item, PageItem) and (page := item.visit.page) and item.http_status:
            cache = item.cache or read_cache(page.headers, None).status
            # A 304 stands for the 200 that it confirms.
            status = 200 if item.http_status == 304 else item.http_status
            answer = LabelInput(item.url, status, page.headers, page.body, cache)
            item.visit.labels = labels_for(self._rules, answer)
            item.refresh()
        return item
