"""A stock Spider that requests the URLs in a file. It stores nothing."""

from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.http import Response


class StockSpider(Spider):
    name = "stock"

    def __init__(self, file: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start_urls = Path(file).read_text().split()

    def parse(self, response: Response, **_kwargs: Any) -> None:
        pass
