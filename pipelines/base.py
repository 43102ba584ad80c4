"""What the pipelines have in common."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.open_pages import OpenPages


class PagePipeline:
    """The base of a pipeline for the items of the `site` spider."""

    def __init__(self, components: Components, pages: OpenPages) -> None:
        self.components = components
        self.pages = pages

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pages = getattr(crawler.spider, "open_pages", None)
        if not isinstance(pages, OpenPages):
            raise NotConfigured("it works only with crawlpolicy's SiteSpider and its subclasses")
        return cls(Components.from_crawler(crawler), pages)
