"""The crawlers that are timed, as commands."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.nginx import HOST

CONCURRENCY = 16

_HERE = Path(__file__).parent
CHECKOUT = _HERE.parent
POLICIES = CHECKOUT / "policies"
# `make bench` gives Crawlee an environment of its own, so that our pins stay as they are.
CRAWLEE_PYTHON = CHECKOUT / ".venv" / "crawlee" / "bin" / "python"
_STOCK_SETTINGS = {
    "CONCURRENT_REQUESTS": CONCURRENCY,
    "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY,
    "DOWNLOAD_DELAY": 0,
    "ROBOTSTXT_OBEY": True,
    # Work that crawlpolicy does not do either.
    "LOG_LEVEL": "INFO",
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
}


@dataclass(frozen=True)
class Crawler:
    """A crawler to be timed."""

    name: str
    command: Callable[[str], list[str]]
    """From a site's origin to the command that crawls it. It runs in an empty folder."""
    good_exits: tuple[int, ...] = (0,)


def run_command(policy: str | dict[str, object], *options: str) -> list[str]:
    text = policy if isinstance(policy, str) else json.dumps(policy)
    return [sys.executable, "-m", "crawlpolicy", "run", text, *options]


def _whole_site(site: str) -> list[str]:
    policy = POLICIES / "prod.yaml"
    return run_command(str(policy), "-a", f"site={site}", "-a", f"concurrency={CONCURRENCY}")


def _sync(site: str) -> list[str]:
    seed = {"kind": "static_list", "params": {"urls": f"{site}/"}}
    rule = {"site": "*", "concurrency": CONCURRENCY}
    return run_command(
        {"name": "manual", "seeds": [seed], "impact": [rule], "sync": {"dir": "out"}}
    )


def sitemap_command(site: str) -> list[str]:
    seed = {"kind": "sitemap", "params": {"urls": f"{site}/sitemap.xml", "follow_links": False}}
    rule = {"site": "*", "concurrency": CONCURRENCY}
    return run_command({"seeds": [seed], "impact": [rule], "fetch": {"server_ip": {"*": HOST}}})


def list_command(urls: Path, **breaker: object) -> list[str]:
    seed = {"kind": "static_list", "params": {"file": str(urls)}}
    rule = {"site": "*", "concurrency": CONCURRENCY}
    return run_command({"seeds": [seed], "impact": [rule], "breaker": breaker}, "--restart")


def autothrottle_command(urls: Path) -> list[str]:
    # The total is high enough that no host waits for another.
    command = _runspider("list_spider.py", AUTOTHROTTLE_ENABLED=True, CONCURRENT_REQUESTS=256)
    return [*command, "-a", f"file={urls}"]


def _runspider(file: str, **settings: object) -> list[str]:
    command = [sys.executable, "-m", "scrapy", "runspider", str(_HERE / "rivals" / file)]
    return command + [f"--set={key}={value}" for key, value in (_STOCK_SETTINGS | settings).items()]


def _stock(file: str) -> Callable[[str], list[str]]:
    return lambda site: [*_runspider(file), "-a", f"site={site}"]


def _crawlee(site: str) -> list[str]:
    script = _HERE / "rivals" / "parsel_crawler.py"
    return [str(CRAWLEE_PYTHON), str(script), site, str(CONCURRENCY)]


def _wget(site: str) -> list[str]:
    return ["wget", "--quiet", "--recursive", "--level=inf", f"{site}/"]


# In each group, ours comes first.
LINK_FOLLOWERS = (
    Crawler("crawlpolicy", _whole_site),
    Crawler("CrawlSpider", _stock("crawl_spider.py")),
    Crawler("Crawlee", _crawlee),
    Crawler("wget", _wget, good_exits=(0, 8)),  # 8: a link was broken.
)
SITEMAP_READERS = (
    Crawler("crawlpolicy", sitemap_command),
    Crawler("SitemapSpider", _stock("sitemap_spider.py")),
)
SYNCERS = (
    Crawler("crawlpolicy", _sync),
    Crawler("trafilatura", _stock("trafilatura_spider.py")),
)
