"""Other people's spiders: the add-on in a stock project, and subclasses of the `site` spider."""

import json
import re

import pytest

from tests.support import Reply, hub, kind, page, redirect, robots
from tests.support.blog import PASSWORD, Blog
from tests.support.scrapy_project import (
    example,
    feed,
    start_spider,
    use_bundled_suffixes,
    write_project,
)
from tests.support.trouble import Outage, busy, served

TWO_LINES = example("settings.py")

ORDINARY_SPIDER = """
import scrapy

class Ordinary(scrapy.Spider):
    name = "ordinary"
    start_urls = {urls!r}

    def parse(self, response):
        yield {{"url": response.url, "via": response.meta.get("redirect_urls")}}
        for link in response.css("a"):
            yield response.follow(link)
"""

SUBCLASS = """
from crawlpolicy.spiders.site import SiteSpider

class Titles(SiteSpider):
    name = "titles"

    {define} parse_page(self, response):
        if title := response.css("title::text").get():
            yield {{"title": title}}
"""


def start_stock_project(project, urls, **policy):
    (project.folder / "scrapy.cfg").unlink()
    project.start("scrapy", "startproject", "theirs", ".").wait()
    template = (project.folder / "theirs/settings.py").read_text()
    own_limits = r"(?m)^(DOWNLOAD_DELAY|CONCURRENT_REQUESTS_PER_DOMAIN) = .*"
    project.write("theirs/settings.py", re.sub(own_limits, "", template) + TWO_LINES)
    project.write("theirs/spiders/ordinary.py", ORDINARY_SPIDER.format(urls=urls))
    project.write("politeness.yaml", json.dumps(policy))
    use_bundled_suffixes(project)


def test_two_lines_make_a_stock_project_polite_and_leave_the_rest_its_own(serve, project):
    wild = serve(hub(12), host="127.0.0.21", delay=0.1)
    delayed = serve(hub(3), host="127.0.0.3")
    delayed.routes["/robots.txt"] = robots("User-agent: *", "Crawl-delay: 1", "Disallow: /3")
    crowded = serve(hub(20), host="127.0.0.4", delay=0.05)
    outage = Outage(crowded, busy(3), seconds=3, after=5)
    shop = serve(host="127.0.0.5")
    shop.routes = {
        "/": page("/old", "/cart/1", "/print", "/to-cart", headers={"Set-Cookie": "seen=1"}),
        "/old": redirect("/new"),
        "/new": page("/old", "/new"),
        "/to-cart": redirect("/cart/2"),
    }
    start_stock_project(
        project,
        [site.url() for site in (wild, delayed, crowded, shop)],
        impact=[{"site": "127.0.0.2?", "concurrency": 2}],
        filters=[
            kind("url_patterns", deny=[{"pathname": "/cart/*"}]),
            kind("regex_patterns", deny=["/print$"]),
        ],
    )
    crawl = project.start("scrapy", "crawl", "ordinary", "-o", "items.jsonl").wait()

    assert wild.peak_concurrency() == 2
    assert sorted(delayed.paths()) == ["/", "/1", "/2", "/robots.txt"]
    assert delayed.shortest_rest() >= 1
    assert 1 <= len(outage.hits) <= 3
    for site in wild, crowded:
        assert served(site) == sorted(site.routes)
    assert sorted(shop.pages()) == sorted(shop.routes)
    assert shop.hits_on("/new")[0].headers["Cookie"] == "seen=1"
    assert {"url": shop.url("/new"), "via": [shop.url("/old")]} in feed(project)
    assert len(feed(project)) == 13 + 3 + 21 + 2  # by site
    assert "scheduler/dequeued/memory" in crawl.output
    assert not (project.folder / ".crawlpolicy").exists()
    assert "ERROR" not in crawl.output


def test_a_bad_policy_stops_the_crawl_with_its_message_alone(serve, project):
    site = serve(hub(1))
    project.write("politeness.yaml", "impakt: []\n")
    project.write("ordinary.py", ORDINARY_SPIDER.format(urls=[site.url()]))
    project.write("theirs.py", TWO_LINES)
    project.write("scrapy.cfg", "[settings]\ndefault = theirs\n")

    crawl = project.start("scrapy", "runspider", "ordinary.py").wait(expect=1)

    assert crawl.output.count("politeness.yaml:1") == 1
    assert site.hits == []


def test_a_spider_crawls_as_a_variant_and_is_told_of_its_own_delay(serve, project):
    site = serve()
    blog = Blog(site, posts=5, session_pages=3)
    project.policy(
        site, simulation={"roles": [blog.role()]}, impact=[{"site": "*", "concurrency": 1}]
    )
    write_project(
        project,
        ORDINARY_SPIDER.format(urls=[site.url()]),
        ADDONS={"crawlpolicy.addon.Addon": 100},
        CRAWLPOLICY_POLICY="shop.yaml",
        DOWNLOAD_DELAY=0.01,
    )
    crawl = start_spider(project, "ordinary", "-a", "variant=admin", "-L", "DEBUG").wait()

    assert set(blog.posts) <= set(blog.read)
    assert len(blog.sessions) > 1
    assert blog.damage == []
    assert project.files_with(PASSWORD, *blog.sessions) == ["shop.yaml"]
    assert "on top of the policy's impact rules: DOWNLOAD_DELAY=0.01" in crawl.output


@pytest.mark.parametrize(
    ("middleware", "is_applied"),
    [
        ("patterns.Patterns", lambda site: "/1" not in site.pages()),
        ("robots.Robots", lambda site: "/2" not in site.pages()),
        ("impact.Impact", lambda site: site.shortest_rest() >= 0.05),
        ("breaker.Breaker", lambda site: site.shortest_rest() >= 0.05),
        ("simulation.Simulation", lambda site: site.hits[0].headers["X-Team"] == "sea"),
        ("address.Address", lambda site: "/4" not in site.pages()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_middleware_works_alone(serve, project, middleware, is_applied):
    site, private = serve(hub(3)), serve(hub(0), host="127.0.0.2")
    site.routes["/robots.txt"] = robots("User-agent: *", "Disallow: /2")
    site.routes["/3"] = page(private.url("/away"))
    private.routes["/away"] = page(site.url("/4"))
    project.policy(
        site,
        impact=[{"site": "*", "concurrency": 1, "delay": "50ms"}],
        filters=[kind("regex_patterns", deny=["/1$"])],
        fetch={"headers": {"X-Team": "sea"}},
    )
    write_project(
        project,
        ORDINARY_SPIDER.format(urls=[site.url()]),
        DOWNLOADER_MIDDLEWARES={f"crawlpolicy.middlewares.{middleware}Middleware": 395},
        CRAWLPOLICY_POLICY="shop.yaml",
    )
    start_spider(project, "ordinary").wait()

    assert "/3" in site.pages()
    assert is_applied(site)


@pytest.mark.parametrize("define", ["def", "async def"])
def test_a_subclass_feeds_only_its_own_items_and_still_fills_the_map(serve, project, define):
    site = serve(
        {
            "/": page("/old", "/gone", "/untitled", head="<title>Home</title>"),
            "/old": redirect("/new", body="<title>Moved</title>"),
            "/new": page(head="<title>New</title>"),
            "/gone": Reply("<title>Gone</title>", 404),
            "/untitled": page(),
        }
    )
    project.policy(site)
    project.write("titles.py", SUBCLASS.format(define=define))
    options = ["-a", "policy=shop.yaml", "-o", "items.jsonl"]
    project.start("scrapy", "runspider", "titles.py", *options).wait()

    assert feed(project) == [{"title": "Home"}, {"title": "New"}]
    assert {path: row["status"] for path, row in project.rows(site).items()} == {
        "/": "fetched",
        "/old": "redirected",
        "/new": "fetched",
        "/gone": "failed",
        "/untitled": "fetched",
    }


def test_the_http_cache_holds_nothing_of_a_members_crawl(serve, project):
    site = serve()
    blog = Blog(site, posts=5, session_pages=3)
    project.policy(
        site, simulation={"roles": [blog.role()]}, impact=[{"site": "*", "concurrency": 1}]
    )
    write_project(
        project,
        ORDINARY_SPIDER.format(urls=[site.url()]),
        ADDONS={"crawlpolicy.addon.Addon": 100},
        CRAWLPOLICY_POLICY="shop.yaml",
        HTTPCACHE_ENABLED=True,
        HTTPCACHE_DIR=str(project.folder / "cached"),
    )
    start_spider(project, "ordinary", "-a", "variant=admin").wait()

    assert set(blog.posts) <= set(blog.read)
    assert list((project.folder / "cached").rglob("response_body")) == []


def test_a_warning_names_the_fetch_keys_that_the_add_on_leaves_out(serve, project):
    site = serve(hub(1))
    project.policy(site, fetch={"agent": "ours", "contact": "a@example.com", "retries": 1})
    write_project(
        project,
        ORDINARY_SPIDER.format(urls=[site.url()]),
        ADDONS={"crawlpolicy.addon.Addon": 100},
        CRAWLPOLICY_POLICY="shop.yaml",
        USER_AGENT="theirs/1.0",
    )
    crawl = start_spider(project, "ordinary").wait()

    assert "the add-on does not apply fetch.contact, fetch.retries;" in crawl.output
