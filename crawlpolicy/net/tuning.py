"""The Scrapy settings under which the policy, and nothing else, decides how a crawl behaves."""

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
_OWN_MIDDLEWARES = {
    "crawlpolicy.middlewares.simulation.SimulationMiddleware": 400,
    **dict.fromkeys(
        f"scrapy.downloadermiddlewares.{name}"
        for name in (
            "offsite.OffsiteMiddleware",
            "robotstxt.RobotsTxtMiddleware",
            "httpauth.HttpAuthMiddleware",
            "defaultheaders.DefaultHeadersMiddleware",
            "useragent.UserAgentMiddleware",
            "retry.RetryMiddleware",
            "redirect.RedirectMiddleware",
            "redirect.MetaRefreshMiddleware",
            "cookies.CookiesMiddleware",
        )
    ),
}
_COMPONENTS: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES": MIDDLEWARES | _OWN_MIDDLEWARES,
    "DOWNLOAD_HANDLERS": {
        **dict.fromkeys(("file", "ftp", "s3", "data")),
        **dict.fromkeys(("http", "https"), _HANDLER),
    },
    "SPIDER_MIDDLEWARES": dict.fromkeys(
        f"scrapy.spidermiddlewares.{name}"
        for name in (
            "start.StartSpiderMiddleware",
            "httperror.HttpErrorMiddleware",
            "referer.RefererMiddleware",
            "urllength.UrlLengthMiddleware",
            "depth.DepthMiddleware",
            "metacopy.MetaCopyDetectionMiddleware",
        )
    ),
    "EXTENSIONS": dict.fromkeys(
        f"scrapy.extensions.{name}"
        for name in ("telnet.TelnetConsole", "remote_control.RemoteControl", "logstats.LogStats")
    ),
    "ITEM_PIPELINES": {"crawlpolicy.pipelines.crawl_map.CrawlMapPipeline": 30},
}


def tune(settings: BaseSettings, policy: Policy) -> None:
    for name, components in _COMPONENTS.items():
        settings.set(name, {**settings.getdict(name), **components}, _BINDING)
    fetch = policy.fetch
    settings.setdict(
        {
            "DOWNLOAD_TIMEOUT": fetch.timeout,
            "DOWNLOAD_MAXSIZE": fetch.max_size,
            "DOWNLOAD_WARNSIZE": 0,
            "DOWNLOAD_VERIFY_CERTIFICATES": fetch.verify_tls,
            "RETRY_TIMES": fetch.retries,
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
            # The gates set the pace, and the store keeps the place.
            "CONCURRENT_REQUESTS": _UNLIMITED,
            "CONCURRENT_REQUESTS_PER_DOMAIN": _UNLIMITED,
            "DOWNLOAD_DELAY": 0,
            "AUTOTHROTTLE_ENABLED": False,
            "JOBDIR": None,
            "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
            "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
            "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 64_000_000,
            "CONCURRENT_ITEMS": 1,
            "WARN_ON_GENERATOR_RETURN_VALUE": False,
        },
        _BINDING,
    )
