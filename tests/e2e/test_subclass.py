"""Subclasses of the `site` spider, and the pipelines and spider middlewares of their projects."""

from tests.support import Reply, hub, page, redirect
from tests.support.library import article, with_etag
from tests.support.scrapy_project import example, feed, start_spider, write_project

SLOW = """
import asyncio, json
from crawlpolicy.spiders.site import SiteSpider

class Slow(SiteSpider):
    name = "slow"

    async def parse_page(self, response):
        await asyncio.sleep(0.1)
        yield {"url": response.url}

class Write:
    async def process_item(self, item):
        await asyncio.sleep(0.02)
        with open("written.jsonl", "a") as file:
            file.write(json.dumps(item) + "\\n")
        return item
"""

MEDDLING = """
from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from crawlpolicy.spiders.site import SiteSpider

class Plain(SiteSpider):
    name = "plain"

class Filter(BaseSpiderMiddleware):
    def get_processed_item(self, item, response):
        return None if item.url.endswith("/1") else item

    def get_processed_request(self, request, response):
        return None if request.url.endswith("/2") else request

class Early:
    def process_item(self, item):
        if item.url.endswith("/3"):
            raise DropItem("not wanted")
        return ItemAdapter(item).asdict()

class Late:
    def process_item(self, item):
        item["labels"]["seen"] = "yes"
        return item
"""

OWN_REQUESTS = """
from scrapy import Request
from crawlpolicy.spiders.site import SiteSpider

class Asks(SiteSpider):
    name = "asks"

    def parse_page(self, response):
        yield response.follow("/jar", self.note, cookies={"a": "1"})
        yield response.follow("/header", self.note, headers={"Cookie": "b=2"})
        yield response.follow("/old", self.note)
        yield response.follow("/missing", self.note, errback=self.note_error)

    def note(self, response):
        yield {"url": response.url, "depth": response.meta["depth"]}

    def note_error(self, failure):
        yield {"error": failure.type.__name__}
"""

REPLACING = """
from scrapy import Request
from crawlpolicy.spiders.site import SiteSpider

class Urls(SiteSpider):
    name = "urls"

    def parse_page(self, response):
        yield {"url": response.url}

    def elsewhere(self, response):
        yield {"elsewhere": response.url}

class Again:
    def process_response(self, request, response, spider):
        url = request.url
        if url.endswith("/4"):
            return Request(url)
        if request.meta.get("again"):
            return response
        if url.endswith(("/1", "/robots.txt")):
            return Request(url, meta={"again": True}, dont_filter=True)
        if url.endswith("/2"):
            return Request(url, request.callback, meta={"again": True})
        if url.endswith("/3"):
            return Request(url, spider.elsewhere, meta={**request.meta, "again": True})
        return response
"""

CLOSING = """
from scrapy.exceptions import CloseSpider
from crawlpolicy.spiders.site import SiteSpider

class Wary(SiteSpider):
    name = "wary"

    def parse_page(self, response):
        if "captcha" in response.text:
            raise CloseSpider("banned")
        yield {"url": response.url}

class Faulty:
    async def process_start(self, start):
        async for request in start:
            yield request
            raise KeyError("fault")

class Unreachable:
    def open_spider(self):
        raise ConnectionError("no database")
"""


def test_the_manuals_subclass_takes_its_policy_from_the_setting(serve, project):
    site = serve({"/": page(head="<title>Home</title>")})
    project.policy(site)
    write_project(project, example("titles.py"), CRAWLPOLICY_POLICY="shop.yaml")
    start_spider(project, "titles").wait()

    assert feed(project) == [{"url": site.url(), "title": "Home"}]


def test_every_pages_item_reaches_a_pipeline_through_ten_kills(serve, project):
    site = serve(hub(999))
    project.policy(site, impact=[{"site": "*", "concurrency": 8, "delay": 0}])
    write_project(project, SLOW, ITEM_PIPELINES={"theirs.Write": 300})
    for kills in range(1, 11):
        crawl = start_spider(project, "slow", "-a", "policy=shop.yaml")
        enough = max(kills * 60, len(site.hits) + 10)
        crawl.wait_until(lambda enough=enough: len(site.hits) >= enough).kill()
    start_spider(project, "slow", "-a", "policy=shop.yaml").wait()

    assert {item["url"] for item in feed(project, "written.jsonl")} == {*map(site.url, site.routes)}
    assert [run["status"] for run in project.runs()] == ["completed"]


def test_the_map_is_right_whatever_is_dropped_replaced_or_edited(serve, project):
    site = serve(hub(4))
    site.routes |= {"/1": page("/5"), "/3": page("/6"), "/5": page(), "/6": page()}
    project.policy(site, sync={})
    pipelines = {"theirs.Early": 1, "theirs.Late": 300}
    write_project(
        project, MEDDLING, ITEM_PIPELINES=pipelines, SPIDER_MIDDLEWARES={"theirs.Filter": 500}
    )
    start_spider(project, "plain", "-a", "policy=shop.yaml").wait()

    rows = project.rows(site)
    assert rows.pop("/2")["reason"].startswith("middleware")
    assert {path: row["status"] for path, row in rows.items()} == dict.fromkeys(
        site.pages(), "fetched"
    )
    passed = {"/", "/4", "/5", "/6"}
    assert {item["url"] for item in feed(project)} == {*map(site.url, passed)}
    assert {path for path, row in rows.items() if row["labels"] == {"seen": "yes"}} == passed


def test_a_second_sync_parses_unchanged_pages_unless_the_subclass_opts_out(serve, project):
    site = serve({"/": with_etag(article("The tides turn twice a day."))})
    project.policy(site, sync={})
    lazy = "class Lazy(Titles):\n    name = 'lazy'\n    skip_unchanged = True\n"
    write_project(project, example("titles.py") + lazy, CRAWLPOLICY_POLICY="shop.yaml")
    counts = []
    for name in ("titles", "titles", "lazy"):
        start_spider(project, name).wait()
        counts.append(len(feed(project)))

    assert counts == [1, 1, 0]
    assert [hit.status for hit in site.hits_on("/")] == [200, 200, 304]


def test_a_subclasss_own_requests_behave_as_in_any_project(serve, project):
    site = serve(dict.fromkeys(["/", "/jar", "/header", "/new"], page()))
    site.routes |= {"/old": redirect("/new"), "/missing": Reply(status=404)}
    project.policy(site, impact=[{"site": "*", "delay": "50ms"}])
    write_project(project, OWN_REQUESTS, CRAWLPOLICY_POLICY="shop.yaml")
    crawl = start_spider(project, "asks", "-a", "workers=2").wait()

    assert site.hits_on("/jar")[0].headers["Cookie"] == "a=1"
    assert "b=2" in site.hits_on("/header")[0].headers["Cookie"].split("; ")
    assert {"url": site.url("/new"), "depth": 1} in feed(project)
    assert {"error": "HttpError"} in feed(project)
    assert site.shortest_rest() >= 0.05
    assert "workers=2 is not applied" in crawl.output


def test_a_page_ends_whatever_request_a_middleware_puts_in_its_place(serve, project):
    site = serve(hub(4))
    project.policy(site)
    write_project(project, REPLACING, DOWNLOADER_MIDDLEWARES={"theirs.Again": 543})
    start_spider(project, "urls", "-a", "policy=shop.yaml").wait()

    rows = project.rows(site)
    assert [rows[path]["status"] for path in ("/1", "/2")] == ["fetched"] * 2
    assert "another callback" in rows["/3"]["reason"]
    assert "without dont_filter" in rows["/4"]["reason"]
    assert {item.get("url") for item in feed(project)} == {*map(site.url, ("/", "/1", "/2")), None}
    assert {"elsewhere": site.url("/3")} in feed(project)
    assert len(site.hits_on("/4")) == 2


def test_the_page_that_closes_the_spider_is_fetched_again_on_resume(serve, project):
    site = serve({**hub(1), "/1": Reply("captcha")})
    project.policy(site)
    write_project(project, CLOSING, CRAWLPOLICY_POLICY="shop.yaml")
    start_spider(project, "wary").wait()
    site.routes["/1"] = page()
    start_spider(project, "wary").wait()

    assert feed(project) == [{"url": site.url("/1")}]
    assert [run["status"] for run in project.runs()] == ["completed"]


def test_a_pipeline_that_cannot_open_is_not_taken_for_a_signal(serve, project):
    project.policy(serve(hub(1)))
    write_project(project, CLOSING, ITEM_PIPELINES={"theirs.Unreachable": 300})
    crawl = start_spider(project, "wary", "-a", "policy=shop.yaml")
    crawl.wait_until(lambda: not crawl.running)

    assert "stopped (before the crawl began)" in crawl.output
    assert "ConnectionError: no database" in crawl.output


def test_a_spider_middleware_that_cuts_the_crawl_short_makes_it_fail(serve, project):
    project.policy(serve(hub(1)))
    write_project(project, CLOSING, SPIDER_MIDDLEWARES={"theirs.Faulty": 543})
    crawl = start_spider(project, "wary", "-a", "policy=shop.yaml", "-L", "CRITICAL")
    crawl.wait(expect=1)

    assert [run["status"] for run in project.runs()] == ["paused"]
