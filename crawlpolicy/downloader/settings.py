"""The Scrapy components and settings that a crawl needs, beside those of the user's project."""

import logging
from typing import Any, Self
from urllib.request import getproxies

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlpolicy.downloader._scrapy_private import STREAMING_LOGGER
from crawlpolicy.downloader.browser.launch import launch_options
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.logs import UNSEEN_STATS_SETTING
from crawlpolicy.downloader.overrides import changed_by_user, warn_of_overruled, warn_of_unread
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.variants import Variant, variants_of

logger = logging.getLogger(__name__)

# Above Zyte's own settings and the command line: a crawl is wrong or unsafe without these.
FORCED_PRIORITY = 50
_UNLIMITED = 2**20
_HANDLER = "crawlpolicy.downloader.handler.Handler"
_DOWNLOADER = "crawlpolicy.downloader.replacements.PageDownloader"
_DIRECT_DOWNLOADER = "crawlpolicy.downloader.direct.DirectDownloader"
_IF_UNWATCHED = {
    "SCHEDULER": "crawlpolicy.downloader.direct.FifoScheduler",
    "LOG_FORMATTER": "crawlpolicy.downloader.direct.QuietFormatter",
}
_FOR_SCRAPYS_SLOTS = ("DOWNLOAD_SLOTS", "CONCURRENT_REQUESTS_PER_IP")
_SCHEMES = ("http", "https")

_Tables = dict[str, dict[str, Any]]

_POLITENESS = {
    "crawlpolicy.middlewares.robots.RobotsMiddleware": 100,
    # Nearest to the network, so that the delay begins when the response ends.
    "crawlpolicy.middlewares.impact.ImpactMiddleware": 9950,
    "crawlpolicy.middlewares.breaker.BreakerMiddleware": 9960,
}
# Before the stock middlewares that set default headers, and after decompression.
_SIMULATION = {"crawlpolicy.middlewares.simulation.SimulationMiddleware": 395}
# For requests that other code makes.
_FOR_EXTERNAL: _Tables = {
    "DOWNLOADER_MIDDLEWARES": {"crawlpolicy.middlewares.patterns.PatternsMiddleware": 60},
    "SPIDER_MIDDLEWARES": {"crawlpolicy.middlewares.patterns.NoFollowMiddleware": 510},
}
_OURS: _Tables = {
    "DOWNLOADER_MIDDLEWARES": {
        **_POLITENESS,
        **_SIMULATION,
        "crawlpolicy.middlewares.address.AddressMiddleware": 90,
    },
    "EXTENSIONS": {
        "crawlpolicy.downloader.extensions.LoadExtension": 0,
        "crawlpolicy.downloader.extensions.ShutdownExtension": 0,
    },
}
_PLACEHOLDERS = {"crawlpolicy.middlewares.placeholders.PlaceholderMiddleware": 9990}
_PIPELINES = {
    "crawlpolicy.pipelines.crawl_map.CrawlMapPipeline": 30,
    "crawlpolicy.pipelines.crawl_map.FinalItemPipeline": 9990,
}
_LABELS = {"crawlpolicy.pipelines.labels.LabelsPipeline": 10}
_DOCUMENTS = {"crawlpolicy.pipelines.documents.DocumentsPipeline": 20}
_RENDERING = {
    # On either side of the session check, and after decompression.
    "crawlpolicy.middlewares.render.RenderMiddleware": 410,
    "crawlpolicy.middlewares.render.RenderFaultMiddleware": 390,
}
_FOR_OTHER_HANDLERS = {
    "crawlpolicy.middlewares.handlers.ZyteApiMiddleware": 420,
    "crawlpolicy.middlewares.handlers.OtherHandlerMiddleware": 9970,
}

_TABLES = ("DOWNLOAD_HANDLERS", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES")
_EXTENDED_BY_HOSTS = (
    "DOWNLOADER_MIDDLEWARES",
    "SPIDER_MIDDLEWARES",
    "ITEM_PIPELINES",
    "EXTENSIONS",
)
_REPLACEABLE = ("DOWNLOADER", "ITEM_PROCESSOR", "LOG_FORMATTER", "STATS_CLASS")
# What stays of Scrapy's own components, by module. The rest is not even imported.
_STOCK = {"downloadtimeout", "httpcompression", "memusage", "closespider", "feedexport"}
_STOCK_FOR_STATS = {"stats", "corestats", "logcount"}
_STOCK_FOR_EXTERNAL = {"cookies", "httpauth", "offsite", "redirect", "retry"}
_STOCK_FOR_EXTERNAL |= {"depth", "httperror", "metacopy", "referer", "urllength"}
_STOCK_ON_REQUEST = {
    "httpcache": "HTTPCACHE_ENABLED",
    "logstats": "LOGSTATS_INTERVAL",
    "memdebug": "MEMDEBUG_ENABLED",
    "remote_control": "REMOTE_CONTROL_ENABLED",
    "telnet": "TELNETCONSOLE_ENABLED",
}
# A stored copy of these would answer every retry, or stand in for the page itself.
_NEVER_CACHED = (304, 408, 429, *range(500, 600))
# They warn of what the map reports, and advise settings that the policy overrules.
_MISLEADING_LOGGERS = (STREAMING_LOGGER, "scrapy.downloadermiddlewares.httpcompression")


class CrawlAddon:
    """Completes the settings of the `site` spider, after all of the user's add-ons have run."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def install(cls, settings: BaseSettings) -> None:
        """Make our handler the default, which another add-on may replace or fall back on."""
        settings["DOWNLOAD_HANDLERS_BASE"].update(dict.fromkeys(_SCHEMES, _HANDLER), "addon")
        _add(settings, {"ADDONS": {f"{__name__}.{cls.__name__}": _UNLIMITED}})

    def update_settings(self, settings: BaseSettings) -> None:
        policy = Components.from_crawler(self._crawler).policy
        spider: Any = self._crawler.spider
        is_crawl = hasattr(spider, "has_own_items")
        has_external = is_customised(self._crawler)
        is_plain = not (has_external or _has_extensions(settings))
        removed = _remove_stock(settings, policy, has_external=has_external, is_plain=is_plain)
        forced = _forced_settings(policy)
        warn_of_overruled(settings, policy, forced, removed)
        has_handler = bool(other_handlers(settings))
        warn_of_unread(settings, has_external=has_external, has_handler=has_handler)
        settings.setdict(forced, FORCED_PRIORITY)
        if "stats" in removed:
            settings.setdict(_IF_UNWATCHED, FORCED_PRIORITY)
        settings.setdict(_default_settings(has_external=has_external), "addon")
        _add(settings, _OURS)
        # A role's cookies become placeholders as it gets them.
        if policy.source.placeholders or any(variant.role for variant in variants_of(policy)):
            _add(settings, {"DOWNLOADER_MIDDLEWARES": _PLACEHOLDERS})
        if is_plain and not any(changed_by_user(settings, name) for name in _FOR_SCRAPYS_SLOTS):
            settings.set("DOWNLOADER", _DIRECT_DOWNLOADER, "addon")
        elif is_crawl and has_external:
            settings.set("DOWNLOADER", _DOWNLOADER, "addon")
            if settings["DOWNLOADER"] != _DOWNLOADER:
                logger.warning(
                    "with a DOWNLOADER of your own, a middleware that replaces a request must "
                    "keep its meta, callback and errback, and set dont_filter"
                )
        if is_crawl:
            _add_page_components(settings, policy, has_own_items=spider.has_own_items())
        if has_handler:
            _add(settings, {"DOWNLOADER_MIDDLEWARES": _FOR_OTHER_HANDLERS})
        if "httpcache" not in removed:
            if variants_of(policy) != [Variant()]:
                logger.warning("HTTPCACHE_ENABLED applies only to the plain guest variant")
            codes = [*settings.getlist("HTTPCACHE_IGNORE_HTTP_CODES"), *_NEVER_CACHED]
            settings.set("HTTPCACHE_IGNORE_HTTP_CODES", codes, FORCED_PRIORITY)
        for name in _MISLEADING_LOGGERS:
            logging.getLogger(name).setLevel(logging.ERROR)


def _add_page_components(settings: BaseSettings, policy: Policy, *, has_own_items: bool) -> None:
    """Add what the `site` spider's pages need under this policy, and no more."""
    _add(settings, {"ITEM_PIPELINES": _PIPELINES})
    if policy.labels:
        _add(settings, {"ITEM_PIPELINES": _LABELS})
    if policy.sync:
        _add(settings, {"ITEM_PIPELINES": _DOCUMENTS})
    if has_own_items:
        _add(settings, _FOR_EXTERNAL)
    if policy.fetch.render:
        launch_options(policy.fetch.render, {})  # It says what is missing, before any import.
        _add(settings, {"DOWNLOADER_MIDDLEWARES": _RENDERING})


def apply_addon_settings(settings: BaseSettings, *, as_variant: bool) -> None:
    """Add our middlewares to another project. Its own settings stay above the ones set here."""
    stock_robots = {"scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None}
    _add(settings, {"DOWNLOADER_MIDDLEWARES": {**_POLITENESS, **stock_robots}})
    _add(settings, _FOR_EXTERNAL)
    if as_variant:
        _add(settings, {"DOWNLOADER_MIDDLEWARES": _SIMULATION})
    # Scrapy counts the requests that wait at a slot, so a slow host must not fill its limit.
    lifted = {"CONCURRENT_REQUESTS": 1024, "CONCURRENT_REQUESTS_PER_DOMAIN": 1024}
    settings.setdict(lifted, "addon")


def is_customised(crawler: Crawler) -> bool:
    """Whether the crawl has a spider, handler, middleware or pipeline that is not ours."""
    settings = crawler.settings
    components = [type(crawler.spider), *settings["DOWNLOAD_HANDLERS"].values()]
    for table in ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES"):
        components += settings[table]
    return not _are_from(components, "crawlpolicy.")


def _has_extensions(settings: BaseSettings) -> bool:
    """Whether the user or the host has added anything that may watch the engine or its stats."""
    added = [*settings["ADDONS"], *settings["EXTENSIONS"]]
    added += [settings[name] for name in _REPLACEABLE if changed_by_user(settings, name)]
    in_base = [each for table in _EXTENDED_BY_HOSTS for each in settings[f"{table}_BASE"]]
    is_usual = _are_from(added, "crawlpolicy.") and _are_from(in_base, "scrapy.")
    return not is_usual or bool(_stock_asked_for(settings))


def _are_from(components: list[Any], package: str) -> bool:
    paths = (each.__module__ if isinstance(each, type) else each for each in components if each)
    return all(str(path).startswith(package) for path in paths)


def other_handlers(settings: BaseSettings) -> list[str]:
    """Return the class names of the handlers for http and https that are not ours."""
    handlers = settings.getwithbase("DOWNLOAD_HANDLERS")
    others = (handlers[scheme] for scheme in _SCHEMES if handlers[scheme] not in (None, _HANDLER))
    names = (getattr(each, "__name__", str(each)).rpartition(".")[2] for each in others)
    return list(dict.fromkeys(names))


def _stock_asked_for(settings: BaseSettings) -> set[str]:
    return {
        module
        for module, name in _STOCK_ON_REQUEST.items()
        if changed_by_user(settings, name) and str(settings[name]).lower() not in ("0", "false")
    }


def _remove_stock(
    settings: BaseSettings, policy: Policy, *, has_external: bool, is_plain: bool
) -> set[str]:
    kept = _STOCK | _stock_asked_for(settings) | (_STOCK_FOR_EXTERNAL if has_external else set())
    if not (is_plain and settings.getbool(UNSEEN_STATS_SETTING)):
        kept |= _STOCK_FOR_STATS
    if not is_plain or policy.fetch.proxy or getproxies().keys() & _SCHEMES:
        kept.add("httpproxy")
    if policy.cache:
        kept.discard("httpcache")
    removed = set()
    for table in (*_TABLES, "EXTENSIONS"):
        stock = settings[f"{table}_BASE"]
        for key, value in list(stock.items()):
            path = str(value if table == "DOWNLOAD_HANDLERS" else key)
            # A host such as Zyte adds components of its own here.
            if path.startswith("scrapy.") and (module := path.split(".")[-2]) not in kept:
                stock.delete(key, FORCED_PRIORITY)
                removed.add(module)
    return removed


def _forced_settings(policy: Policy) -> dict[str, Any]:
    fetch = policy.fetch
    return {
        "DOWNLOAD_TIMEOUT": fetch.timeout,
        "DOWNLOAD_MAXSIZE": fetch.max_size,
        "DOWNLOAD_VERIFY_CERTIFICATES": fetch.verify_tls,
        "RETRY_TIMES": fetch.retries,
        # The slots set the pace, and the store keeps the place.
        "CONCURRENT_REQUESTS": _UNLIMITED,
        "CONCURRENT_REQUESTS_PER_DOMAIN": _UNLIMITED,
        "DOWNLOAD_DELAY": 0,
        "JOBDIR": None,
        "SCHEDULER": "scrapy.core.scheduler.Scheduler",
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        **({"HTTPCACHE_ENABLED": False} if policy.cache else {}),
    }


def _default_settings(*, has_external: bool) -> dict[str, Any]:
    return {
        "CONCURRENT_ITEMS": 1,
        "DOWNLOAD_WARNSIZE": 0,
        # At this limit Scrapy sends nothing, and a page that awaits a request would wait for ever.
        "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 2**40 if has_external else 64_000_000,
        "STATS_CLASS": "crawlpolicy.downloader._scrapy_private.Stats",
        "WARN_ON_GENERATOR_RETURN_VALUE": False,
    }


def _add(settings: BaseSettings, tables: _Tables) -> None:
    for name, components in tables.items():
        settings.set(name, {**settings.getdict(name), **components}, FORCED_PRIORITY)
