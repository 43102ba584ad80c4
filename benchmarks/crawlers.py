"""The crawlers that are timed. To add a rival, write its command and add it to RIVALS."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

CONCURRENCY = 16

_HERE = Path(__file__).parent
_SCRAPY = (sys.executable, "-m", "scrapy")


@dataclass(frozen=True)
class Crawler:
    name: str
    command: Callable[[str], list[str]]
    """From a site's origin to the command that crawls it. It runs in an empty folder."""


def _crawlpolicy(site: str) -> list[str]:
    program = Path(sys.executable).with_name("crawlpolicy")
    policy = _HERE.parent / "policies" / "prod.yaml"
    return [str(program), "run", str(policy), *_arguments(site)]


def _stock_scrapy(site: str) -> list[str]:
    return [*_SCRAPY, "runspider", str(_HERE / "stock_spider.py"), *_arguments(site)]


def _arguments(site: str) -> list[str]:
    return ["-a", f"site={site}", "-a", f"concurrency={CONCURRENCY}"]


OURS = Crawler("crawlpolicy", _crawlpolicy)
RIVALS = (Crawler("scrapy", _stock_scrapy),)
