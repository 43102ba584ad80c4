"""The Scrapy settings under which the policy, and nothing else, decides how a crawl behaves."""

import logging
from typing import Any

from scrapy.settings import BaseSettings

from crawlpolicy.downloader._scrapy_private import STREAMING_LOGGER
from crawlpolicy.downloader.browser.launch import launch_options
from crawlpolicy.policy.schema import Policy

# Above Zyte's own settings and the command line: a crawl is wrong or unsafe without these.
FORCED_PRIORITY = 50
_UNLIMITED = 2**20
_HANDLER = "crawlpolicy.downloader.handler.Handler"

_MIDDLEWARES = {
    "crawlpolicy.middlewares.robots.RobotsMiddleware": 100,
    # Nearest to the network, so that the delay begins when the response ends.
    "crawlpolicy.middlewares.impact.ImpactMiddleware": 950,
    "crawlpolicy.middlewares.breaker.BreakerMiddleware": 960,
}
_EXTENSIONS = {
    "crawlpolicy.downloader.extensions.LoadExtension": 0,
    "crawlpolicy.downloader.extensions.ShutdownExtension": 0,
}
# For requests that other code makes.
_FOR_EXTERNAL: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES": {"crawlpolicy.middlewares.patterns.PatternsMiddleware": 60},
    "SPIDER_MIDDLEWARES": {"crawlpolicy.middlewares.patterns.NoFollowMiddleware": 510},
}
_OURS: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES": {
        **_MIDDLEWARES,
        "crawlpolicy.middlewares.address.AddressMiddleware": 90,
        "crawlpolicy.middlewares.simulation.SimulationMiddleware": 400,
    },
    "DOWNLOAD_HANDLERS": {"http": _HANDLER, "https": _HANDLER},
    "EXTENSIONS": _EXTENSIONS,
    "ITEM_PIPELINES": {
        "crawlpolicy.pipelines.labels.LabelsPipeline": 10,
        "crawlpolicy.pipelines.documents.DocumentsPipeline": 20,
        "crawlpolicy.pipelines.crawl_map.CrawlMapPipeline": 30,
    },
}
_RENDERING = {
    # On either side of the session check, and after decompression.
    "crawlpolicy.middlewares.render.RenderMiddleware": 410,
    "crawlpolicy.middlewares.render.RenderFaultMiddleware": 390,
}
# What stays of Scrapy's own components, by module. The rest is not even imported.
_STOCK = {
    "DOWNLOADER_MIDDLEWARES": ("downloadtimeout", "httpcompression", "httpproxy", "stats"),
    "DOWNLOAD_HANDLERS": (),
    "EXTENSIONS": ("corestats", "logcount", "memusage", "closespider", "feedexport"),
    "SPIDER_MIDDLEWARES": (),
}
_STOCK_FOR_SUBCLASSES = ("retry", "redirect", "referer")
# They warn of what the map reports, and advise settings that the policy overrules.
_MISLEADING_LOGGERS = (
    STREAMING_LOGGER,
    "scrapy.downloadermiddlewares.httpcompression",
)


def apply_addon_settings(settings: BaseSettings) -> None:
    """Add our middlewares to another project. Its own settings stay above the ones set here."""
    stock_robots = {"scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None}
    _add(settings, {"DOWNLOADER_MIDDLEWARES": {**_MIDDLEWARES, **stock_robots}})
    _add(settings, {**_FOR_EXTERNAL, "EXTENSIONS": _EXTENSIONS})
    # Scrapy counts the requests that wait at a slot, so a slow host must not fill its limit.
    lifted = {"CONCURRENT_REQUESTS": 1024, "CONCURRENT_REQUESTS_PER_DOMAIN": 1024}
    settings.setdict(lifted, "addon")


def apply_settings(
    settings: BaseSettings, policy: Policy, *, subclassed: bool = False, renders: bool = True
) -> None:
    for name, modules in _STOCK.items():
        stock = settings[f"{name}_BASE"]
        for path in list(stock):
            kept = (*modules, *_STOCK_FOR_SUBCLASSES) if subclassed else modules
            # A host such as Zyte adds components of its own here.
            is_stock = str(path).startswith("scrapy.")
            if is_stock and not any(f".{module}." in str(path) for module in kept):
                stock.delete(path, FORCED_PRIORITY)
    _add(settings, _OURS)
    if subclassed:
        _add(settings, _FOR_EXTERNAL)
    for name in _MISLEADING_LOGGERS:
        logging.getLogger(name).setLevel(logging.ERROR)
    settings.set("STATS_CLASS", "crawlpolicy.downloader._scrapy_private.Stats", "addon")
    fetch = policy.fetch
    if fetch.render and renders:
        options = launch_options(fetch.render, settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS"))
        settings.set("PLAYWRIGHT_LAUNCH_OPTIONS", options, FORCED_PRIORITY)
        _add(settings, {"DOWNLOADER_MIDDLEWARES": _RENDERING})
    settings.setdict(
        {
            "DOWNLOAD_TIMEOUT": fetch.timeout,
            "DOWNLOAD_MAXSIZE": fetch.max_size,
            "DOWNLOAD_WARNSIZE": 0,
            "DOWNLOAD_VERIFY_CERTIFICATES": fetch.verify_tls,
            "RETRY_TIMES": fetch.retries,
            # The slots set the pace, and the store keeps the place.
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
        FORCED_PRIORITY,
    )


def _add(settings: BaseSettings, tables: dict[str, dict[str, Any]]) -> None:
    for name, components in tables.items():
        settings.set(name, {**settings.getdict(name), **components}, FORCED_PRIORITY)
