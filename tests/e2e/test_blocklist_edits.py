"""An edit of the blocklist acts at once, and the map agrees with it."""

import threading
import time

import pytest

from tests.support import Reply, hub, kind, page, wait_until
from tests.support.caches import cached

ONE_AT_A_TIME = [{"site": "*", "concurrency": 1}]


@pytest.fixture
def gate(cleanup):
    event = threading.Event()
    cleanup.callback(event.set)
    return event


def statuses(project, site):
    return {path: row["status"] for path, row in project.rows(site).items()}


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_an_addition_and_a_removal_count_in_the_running_crawl(serve, project, gate):
    site = serve(hub(5) | {"/2": page(hold=gate)})
    project.policy(site, impact=ONE_AT_A_TIME)
    project.cli("blocklist", "add", "shop.yaml", site.url("/1"))
    crawl = project.start_crawl()
    wait_until(lambda: site.hits_on("/2"))

    # /3 waits for its permit, and /5 in the buffer.
    project.cli("blocklist", "add", "shop", site.url("/3"), site.url("/4"), site.url("/5"))
    project.cli("blocklist", "remove", "shop", site.url("/1"), site.url("/4"))
    now = statuses(project, site)
    assert [now[f"/{n}"] for n in (1, 3, 4, 5)] == ["waiting", "blocklisted"] * 2
    seen = project.runs()[0]["last_activity_at"]
    wait_until(lambda: project.runs()[0]["last_activity_at"] > seen)
    gate.set()
    crawl.wait(0)

    assert sorted(site.pages()) == ["/", "/1", "/2", "/4"]
    pages = project.runs()[0]["pages"]
    assert (pages["fetched"], pages["blocklisted"], pages["waiting"]) == (4, 2, 0)


def test_a_removal_reopens_a_variant_that_is_done(serve, project, gate):
    def hold_euros(hit):
        return page(hold=gate if "EUR" in hit.headers["Cookie"] else None)

    site = serve(hub(2) | {"/2": hold_euros})
    project.policy(site, simulation={"cookies": {"currency": ["USD", "EUR"]}})
    project.cli("blocklist", "add", "shop.yaml", site.url("/1"))
    crawl = project.start_crawl()
    wait_until(lambda: len(site.hits_on("/2")) == 2)
    project.cli("blocklist", "clear", "shop")
    gate.set()
    crawl.wait(0)

    cookies = sorted(hit.headers["Cookie"] for hit in site.hits_on("/1"))
    assert cookies == ["currency=EUR", "currency=USD"]


def test_a_waiting_hub_that_is_blocklisted_still_leads_to_its_pages(serve, project):
    site = serve(hub(2))
    project.policy(site)
    project.crawl()
    project.map("--refresh")
    project.cli("blocklist", "add", "shop", site.url())
    assert statuses(project, site) == {"/": "blocklisted"}

    site.forget()
    project.crawl()
    assert sorted(site.pages()) == ["/1", "/2"]


def test_a_removal_is_warmed_while_the_cache_is_kept_warm(serve, project):
    site = serve({"/": cached(page("/1")), "/1": cached(page())})
    project.policy(site, cache={"keep_warm": {"check_every": "10m"}})
    project.cli("blocklist", "add", "shop.yaml", site.url("/1"))
    crawl = project.start_crawl()
    crawl.wait_until(lambda: "Keeping" in crawl.output)
    assert not site.hits_on("/1")

    project.cli("blocklist", "remove", "shop", site.url("/1"))
    wait_until(lambda: site.hits_on("/1"))


def test_an_addition_ends_the_renewals_of_a_page_that_is_kept_warm(serve, project):
    site = serve({"/": page("/1"), "/1": page()})
    project.policy(site, cache={"verify": False, "keep_warm": {"ttl": "1s", "check_every": "10m"}})
    project.start_crawl()
    wait_until(lambda: len(site.hits_on("/1")) >= 2)
    project.cli("blocklist", "add", "shop", site.url("/1"))
    deadline = time.monotonic() + 2

    wait_until(lambda: site.hits_on("/")[-1].start > deadline + 1.5)
    assert site.hits_on("/1")[-1].start < deadline


def test_a_url_is_blocked_as_the_crawl_will_spell_it(serve, project):
    site = serve(hub(3) | {"/": page("/1?utm=a", "/2", "/3")})
    project.policy(site, mutators=[kind("sanitize", drop_params=["utm"])])
    typed = [site.url("/1?utm=b"), site.url("/2").removeprefix("http://")]
    added = project.cli("blocklist", "add", "shop.yaml", *typed)
    assert f"As {site.url('/1')}\n" in added.stderr
    project.crawl()
    assert site.pages() == ["/", "/3"]

    assert "Removed 2;" in project.cli("blocklist", "remove", "shop", *typed).stdout
    assert project.listing("blocklist", "list", "shop") == []


def test_a_url_on_the_map_is_blocked_though_a_mutator_was_added_since(serve, project):
    site = serve()
    project.policy(site.url("/?utm=a"))
    project.map("--refresh")
    project.policy(site.url("/?utm=a"), mutators=[kind("sanitize", strip_query=True)])
    project.cli("blocklist", "add", "shop", site.url("/?utm=a"))

    assert statuses(project, site) == {"/?utm=a": "blocklisted"}
    listed = {row["url"] for row in project.listing("blocklist", "list", "shop")}
    assert listed == {site.url(), site.url("/?utm=a")}


def test_what_would_block_nothing_is_refused_or_warned_of(serve, project):
    site = serve({"/": page("/a*b"), "/a*b": Reply()})
    project.policy(site)
    project.crawl()
    for text, why in [
        ("/p/1*", "exclude filter"),
        (site.url("/p/1*"), "exclude filter"),
        ("hello", "no URL of this policy's sites"),
        ("/p/1", "has no host"),
    ]:
        assert why in project.cli("blocklist", "add", "shop", site.url(), text, expect=2).stderr
    assert project.listing("blocklist", "list", "shop") == []

    for url, warning in [(site.url("/typo"), "has not met"), ("http://other.test/", "No seed")]:
        assert warning in project.cli("blocklist", "add", "shop", url).stderr
    assert project.cli("blocklist", "add", "shop", site.url("/a*b")).stderr == ""
