"""Which of Scrapy's parts and of ours a crawl gets."""

import os
import subprocess
import sys

import pytest

from crawlpolicy.downloader.logs import UNSEEN_STATS_SETTING
from crawlpolicy.downloader.settings import FORCED_PRIORITY, CrawlAddon
from crawlpolicy.spiders.site import SiteSpider
from tests.support import page
from tests.support.adapters import components_for

STATS = {"DownloaderStats", "CoreStats", "LogCount"}
OPTIONAL = {"HttpProxyMiddleware", "PlaceholderMiddleware", "DocumentsPipeline", "LabelsPipeline"}


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def parts_of(settings=None, **sections):
    crawler = components_for(**sections).crawler
    crawler.spider = SiteSpider()
    for name, value in {UNSEEN_STATS_SETTING: True, **(settings or {})}.items():
        if name.endswith("_BASE"):
            crawler.settings[name].update(value)
        else:
            crawler.settings.set(name, value, FORCED_PRIORITY)
    CrawlAddon(crawler).update_settings(crawler.settings)
    tables = ("DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS")
    paths = [path for table in tables for path in crawler.settings.getwithbase(table)]
    return {
        path.rpartition(".")[2]
        for path in [*paths, *map(crawler.settings.get, ("DOWNLOADER", "SCHEDULER"))]
    }


def test_a_plain_crawl_has_every_guard_and_no_idle_part():
    parts = parts_of()
    assert {"RobotsMiddleware", "AddressMiddleware", "ImpactMiddleware"} <= parts
    assert {"BreakerMiddleware", "DownloadTimeoutMiddleware", "DirectDownloader"} <= parts
    assert "FifoScheduler" in parts
    assert not parts & (STATS | OPTIONAL)


def test_stats_are_kept_if_the_log_shows_them():
    assert parts_of({UNSEEN_STATS_SETTING: False}) >= {*STATS, "Scheduler"}


@pytest.mark.parametrize(
    "settings",
    [
        {"EXTENSIONS": {"mine.Extension": 1}},
        {"EXTENSIONS_BASE": {"host.Extension": 1}},
        {"ITEM_PIPELINES": {"mine.Pipeline": 1}},
        {"ITEM_PIPELINES_BASE": {"host.Pipeline": 1}},
        {"DOWNLOADER_MIDDLEWARES": {"mine.Middleware": 1}},
        {"ADDONS": {"mine.Addon": 1}},
        {"STATS_CLASS": "mine.Stats"},
        {"LOGSTATS_INTERVAL": 5},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_other_code_finds_scrapys_stats_slots_and_proxies(settings):
    parts = parts_of(settings)
    assert parts >= {*STATS, "HttpProxyMiddleware"}
    assert not parts & {"DirectDownloader", "FifoScheduler"}


def test_scrapys_slots_stay_if_the_user_has_set_them():
    assert "Downloader" in parts_of({"DOWNLOAD_SLOTS": {"site.test": {"delay": 1}}})
    assert "Downloader" in parts_of({"CONCURRENT_REQUESTS_PER_IP": 1})


def test_a_proxy_of_the_policy_or_the_environment_gets_its_middleware(monkeypatch):
    assert "HttpProxyMiddleware" in parts_of(fetch={"proxy": "http://127.0.0.1:3128"})
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:3128")
    assert "HttpProxyMiddleware" in parts_of()


def test_a_plain_crawl_imports_nothing_that_only_other_work_needs(serve, project):
    site = serve({"/": page("/a"), "/a": page()})
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from crawlpolicy.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "run", "policies/prod.yaml", f"-asite={site.origin}"]
    loaded = subprocess.check_output(command, cwd=project.folder, env=project.env, text=True)

    assert site.pages()[-1] == "/a"
    libraries = "alembic fastapi html_to_markdown markdown_it numpy psycopg rich selectolax"
    ours = "sync dashboard content.documents.markdown warming.renewer pipelines.documents"
    unwanted = {*libraries.split(), *(f"crawlpolicy.{name}" for name in ours.split())}
    assert "crawlpolicy.spiders.site" in loaded.split()
    assert not unwanted & set(loaded.split())
