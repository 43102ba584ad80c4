"""The Scrapy settings under which the policy, and nothing else, decides how a crawl behaves."""

import logging
from typing import Any

from scrapy.settings import BaseSettings

from crawlpolicy.policy.schema import Policy

# Above Zyte's own settings and the command line: a crawl is wrong or unsafe without these.
_BINDING = 50
_UNLIMITED = 2**20
_HANDLER = "crawlpolicy.net.handler.Handler"

MIDDLEWARES = {
    "crawlpolicy.middlewares.robots.RobotsMiddleware": 100,
    # Nearest to the network, so that a rest begins when the response ends.
    "crawlpolicy.middlewares.impact.ImpactMiddleware": 950,
}
_OURS: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES": {
        **MIDDLEWARES,
        "crawlpolicy.middlewares.simulation.SimulationMiddleware": 400,
    },
    "DOWNLOAD_HANDLERS": {"http": _HANDLER, "https": _HANDLER},
    "ITEM_PIPELINES": {"crawlpolicy.pipelines.crawl_map.CrawlMapPipeline": 30},
}
# What stays of Scrapy's own components, by module. The rest is not even imported.
_STOCK = {
    "DOWNLOADER_MIDDLEWARES": ("downloadtimeout", "httpcompression", "httpproxy", "stats"),
    "DOWNLOAD_HANDLERS": (),
    "EXTENSIONS": ("corestats", "logcount", "memusage", "closespider", "feedexport"),
    "SPIDER_MIDDLEWARES": (),
}
# They warn of what the map reports, and advise settings that the policy overrules.
_MISLEADING_LOGGERS = (
    "scrapy.core.downloader.handlers.http11",
    "scrapy.downloadermiddlewares.httpcompression",
)


def tune(settings: BaseSettings, policy: Policy) -> None:
    for name, modules in _STOCK.items():
        stock = settings[f"{name}_BASE"]
        for path in list(stock):
            if not any(f".{module}." in str(path) for module in modules):
                stock.delete(path, _BINDING)
    for name, components in _OURS.items():
        settings.set(name, {**settings.getdict(name), **components}, _BINDING)
    for name in _MISLEADING_LOGGERS:
        logging.getLogger(name).setLevel(logging.ERROR)
    fetch = policy.fetch
    settings.setdict(
        {
            "DOWNLOAD_TIMEOUT": fetch.timeout,
            "DOWNLOAD_MAXSIZE": fetch.max_size,
            "DOWNLOAD_WARNSIZE": 0,
            "DOWNLOAD_VERIFY_CERTIFICATES": fetch.verify_tls,
            "RETRY_TIMES": fetch.retries,
            # The gates set the pace, and the store keeps the place.
            "CONCURRENT_REQUESTS": _UNLIMITED,
            "CONCURRENT_REQUESTS_PER_DOMAIN": _UNLIMITED,
            "DOWNLOAD_DELAY": 0,
            "JOBDIR": None,
            "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
            "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
            "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 64_000_000,
            "CONCURRENT_ITEMS": 1,
            "WARN_ON_GENERATOR_RETURN_VALUE": False,
        },
        _BINDING,
    )
