"""A stock SitemapSpider. It follows no link, and yields each page's URL and status."""

from collections.abc import Iterator
from typing import Any

from scrapy.http import Response
from scrapy.spiders import SitemapSpider


class StockSpider(SitemapSpider):
    name = "stock"

    def __init__(self, site: str, **kwargs: Any) -> None:
        self.sitemap_urls = [f"{site}/sitemap.xml"]
        super().__init__(**kwargs)

    def parse(self, response: Response, **_kwargs: Any) -> Iterator[dict[str, Any]]:
        yield {"url": response.url, "status": response.status}
