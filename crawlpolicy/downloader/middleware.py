"""The base of our downloader middlewares."""

from typing import Self

from scrapy.crawler import Crawler

from crawlpolicy.downloader.components import Politeness


class Middleware:
    def __init__(self, politeness: Politeness) -> None:
        self.politeness = politeness

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Politeness.of(crawler))
