"""The rival: a CrawlSpider as Scrapy's documentation teaches it. It stores nothing."""

import re
from typing import Any, Self
from urllib.parse import urlsplit

from scrapy.crawler import Crawler
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class StockSpider(CrawlSpider):
    name = "stock"

    def __init__(self, site: str, **kwargs: Any) -> None:
        self.start_urls = [f"{site}/"]
        self.allowed_domains = [urlsplit(site).hostname]
        self.rules = [Rule(LinkExtractor(allow=f"^{re.escape(site)}/"))]
        super().__init__(**kwargs)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        concurrency = int(kwargs["concurrency"])
        settings = {
            "CONCURRENT_REQUESTS": concurrency,
            "CONCURRENT_REQUESTS_PER_DOMAIN": concurrency,
            "DOWNLOAD_DELAY": 0,
            "ROBOTSTXT_OBEY": True,
            # Work that crawlpolicy does not do either.
            "LOG_LEVEL": "INFO",
            "REMOTE_CONTROL_ENABLED": False,
            "TELNETCONSOLE_ENABLED": False,
        }
        crawler.settings.setdict(settings, priority="spider")
        return super().from_crawler(crawler, *args, **kwargs)
