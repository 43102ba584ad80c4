"""Crawlee's ParselCrawler, with its queue in memory: `parsel_crawler.py SITE CONCURRENCY`."""

import asyncio
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def follow_links(context: ParselCrawlingContext) -> None:
    await context.enqueue_links()


async def crawl(site: str, concurrency: int) -> None:
    crawler = ParselCrawler(
        request_handler=follow_links,
        concurrency_settings=ConcurrencySettings(
            concurrency, concurrency, float("inf"), concurrency
        ),
        respect_robots_txt_file=True,
        storage_client=MemoryStorageClient(),
    )
    await crawler.run([f"{site}/"])


if __name__ == "__main__":
    asyncio.run(crawl(sys.argv[1], int(sys.argv[2])))
