"""`crawlpolicy warm` and its route, judged by what the origin and a later visitor see."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from crawlpolicy import api
from tests.support.caches import cached
from tests.support.project import POLICY, kind
from tests.support.server import Reply
from tests.support.system import wait_until

LANGUAGES = ("en", "de")
NAMED = [f"/named/{number}" for number in range(50)]


def links(*paths):
    return "".join(f'<a href="{path}">link</a>' for path in paths)


def tagged(body, tags):
    return cached(Reply(body, headers={"Surrogate-Key": tags}))


@pytest.mark.parametrize("is_crawling", [False, True])
def test_fifty_calls_at_once_warm_every_variant_within_the_limits(
    project, serve, nginx_cache, start_serve, is_crawling
):
    tail = [f"/tail/{number}" for number in range(3000)]
    site = serve({"/": links(*tail), "/robots.txt": ""}, delay=0.01)
    site.fallback = Reply("A page", headers={"Vary": "Accept-Language"})
    origin = nginx_cache(site)
    project.policy(
        origin + "/",
        cache={},
        impact=[{"site": "*", "concurrency": 2, "delay": 0}],
        simulation={"headers": {"Accept-Language": list(LANGUAGES)}},
    )
    served = start_serve()
    if is_crawling:
        project.start_crawl()
        wait_until(lambda: site.hits_on("/tail/3"))

    def call(path):
        answer = served.post("/api/warm?policy=shop", json={"urls": [origin + path]})
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    with ThreadPoolExecutor(10) as pool:
        for call_id in list(pool.map(call, NAMED)):
            wait_until(lambda at=call_id: not served.get(f"/api/warm/{at}").json()["waiting"])

    assert site.peak_concurrency() <= 2
    assert sorted(path for path in site.pages() if path in NAMED) == sorted(NAMED * 2)
    with requests.Session() as visitor:
        visitor.trust_env = False
        met = {
            visitor.get(origin + path, headers={"Accept-Language": each}).headers["X-Cache-Status"]
            for path in NAMED
            for each in LANGUAGES
        }
    assert met == {"HIT"}
    statuses = [run["status"] for run in served.get("/api/runs").json()["items"]]
    assert statuses == (["processing"] if is_crawling else [])
    assert is_crawling or set(site.pages()) == set(NAMED)


def test_a_call_changes_only_the_pages_that_it_chooses(project, serve, monkeypatch):
    def purge():
        site.routes |= {
            "/": tagged(links("/blog/a", "/blog/b", "/shop/c", "/shop/d"), "home"),
            "/blog/a": tagged(links("/shop/c"), "post-1 posts"),
            "/blog/b": tagged("B", "post-12 posts"),
            "/shop/c": tagged("C", "wares"),
            "/shop/d": tagged("D", "wares"),
        }
        site.forget()

    site = serve({})
    purge()
    project.policy(site, cache={}, filters=[kind("url_patterns", deny=["/admin/*"])])
    project.crawl()
    before = project.rows(site)

    purge()
    assert "2 of 2 pages" in project.cli("warm", "shop", "/shop/d", "--tag", "post-1").stdout
    assert sorted(site.pages()) == ["/blog/a", "/blog/a", "/shop/d", "/shop/d"]
    after = project.rows(site)
    assert {path for path in after if after[path] != before[path]} == {"/blog/a", "/shop/d"}

    monkeypatch.setenv("CRAWLPOLICY_DB", project.store_address)
    for choice, paths in [
        ({"urls": "/shop/c", "related": True}, {"/", "/blog/a", "/shop/c"}),
        ({"prefixes": "/blog/"}, {"/blog/a", "/blog/b"}),
        ({"all": True}, set(before)),
    ]:
        purge()
        assert api.warm("shop", **choice).exit_code == 0
        assert set(site.pages()) == paths

    purge()
    site.routes["/old"] = Reply("", 301, {"Location": "/shop/c"})
    call = api.warm("shop", ["/admin/x", "http://other.invalid/", "/gone", "/old"], tags="none")
    assert call.exit_code == 3
    assert {r.url: r.warm for r in call.results} == {
        site.url("/gone"): False,
        site.url("/old"): True,
    }
    assert len(call.refused) == 3
    assert set(site.pages()) == {"/gone", "/old", "/shop/c"}
    assert [run["status"] for run in project.runs()] == ["completed"]
    assert "Nothing starts before" in project.cli("reset", "shop").stdout


def test_a_call_is_sent_as_each_role_while_the_crawl_is_a_guest(project, serve):
    release = threading.Event()
    site = serve({"/": Reply("Home", hold=release), "/new": cached(Reply("New"))})
    roles = [{"name": "member", "cookies": {"seat": "member-seat"}}]
    impact = [{"site": "*", "concurrency": 2, "delay": 0}]
    project.policy(site, cache={}, impact=impact, simulation={"roles": roles})
    crawl = project.start_crawl()
    wait_until(lambda: site.hits_on("/"))

    project.cli("warm", POLICY, site.url("/new"))
    release.set()
    crawl.wait(0)

    cookies = [hit.headers["Cookie"] for hit in site.hits_on("/new")]
    assert cookies == [None, None, "seat=member-seat", "seat=member-seat"]


def test_a_policy_that_has_never_run_is_warmed_with_its_variables(project, serve):
    site = serve({"/new": cached(Reply("New"))})
    project.policy("${site}", cache={})
    given = ("-a", f"site={site.origin}")

    assert "Nothing was reset" in project.cli("reset", POLICY, *given).stdout
    result = project.cli("warm", POLICY, "/new", "/gone", *given, expect=3)

    assert "1 of 2 pages" in result.stdout
    assert "HTTP 404" in result.stdout
    assert project.runs() == []


def test_warm_now_asks_again_for_pages_that_are_kept_warm(project, serve, start_serve):
    site = serve({"/": cached(Reply("Home"))})
    project.policy(site, cache={"keep_warm": {"check_every": "1h", "ttl": "1h"}})
    project.start_crawl()
    served = start_serve()
    wait_until(lambda: "Warm now" in served.get("/").text)
    site.routes["/"] = cached(Reply("Purged"))
    site.forget()

    assert served.post("/policies/warm?policy=shop", data={"back": "/"}).status_code == 303

    wait_until(lambda: len(site.hits_on("/")) >= 2)
    assert len(project.runs()) == 1


def test_a_call_outlives_the_process_that_was_serving_it(project, serve):
    never = threading.Event()
    site = serve({"/": Reply("Home", hold=never), "/new": Reply("New", hold=never)})
    project.policy(site, cache={}, impact=[{"site": "*", "concurrency": 2, "delay": 0}])
    crawl = project.start_crawl()
    wait_until(lambda: site.hits_on("/"))
    call = project.start("crawlpolicy", "warm", POLICY, "/new")
    wait_until(lambda: site.hits_on("/new"))
    site.routes["/new"] = cached(Reply("New"))

    crawl.kill()

    assert "1 of 1 page" in call.wait(0).stdout
    assert len(site.hits_on("/")) == 1


def test_a_caller_is_told_of_a_hold_and_stops_waiting(project, serve, monkeypatch):
    site = serve({"/robots.txt": "", "/": Reply("Busy", status=429, headers={"Retry-After": "4"})})
    project.policy(site, cache={})
    monkeypatch.setattr("crawlpolicy.operations.warm.SILENT_SECONDS", 0)
    monkeypatch.setattr("crawlpolicy.operations.warm.STALLED_SECONDS", 0)
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("CRAWLPOLICY_DB", project.store_address)

    call = api.warm(POLICY, ["/"])

    assert (call.exit_code, call.waiting) == (3, 1)
    assert "Retry-After" in call.stalled_by
    site.routes["/"] = cached(Reply("Back"))
    wait_until(lambda: len(site.hits_on("/")) >= 3)
