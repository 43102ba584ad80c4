"""A stock CrawlSpider. It stores nothing."""

import re
from typing import Any
from urllib.parse import urlsplit

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class StockSpider(CrawlSpider):
    name = "stock"

    def __init__(self, site: str, **kwargs: Any) -> None:
        self.start_urls = [f"{site}/"]
        self.allowed_domains = [urlsplit(site).hostname]
        self.rules = [Rule(LinkExtractor(allow=f"^{re.escape(site)}/"))]
        super().__init__(**kwargs)
