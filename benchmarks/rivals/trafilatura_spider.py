"""A stock CrawlSpider that writes each page's main content, by trafilatura, to a Markdown file."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from scrapy.http import Response, TextResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

trafilatura = import_module("trafilatura")  # It is no dependency of ours, so mypy may not find it.


class StockSpider(CrawlSpider):
    name = "stock"

    def __init__(self, site: str, **kwargs: Any) -> None:
        self.start_urls = [f"{site}/"]
        self.allowed_domains = [urlsplit(site).hostname]
        links = LinkExtractor(allow=f"^{re.escape(site)}/")
        self.rules = [Rule(links, callback="parse_start_url", follow=True)]
        super().__init__(**kwargs)

    def parse_start_url(self, response: Response, **_kwargs: Any) -> list[object]:
        if isinstance(response, TextResponse):
            markdown = trafilatura.extract(
                response.text, url=response.url, output_format="markdown", include_links=True
            )
            Path(f"{quote(response.url, safe='')}.md").write_text(markdown or "")
        return []
