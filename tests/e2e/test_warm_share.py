"""The warm share is what a visitor then gets."""

from threading import Event

import pytest

from tests.support import Reply, kind, page, sitemap, wait_until
from tests.support.caches import assert_warm_is_true, cached

POSTS = [f"/post/{n}" for n in range(8)]


def listed(front):
    return kind("sitemap", urls=[f"{front}/sitemap.xml"], follow_links=False)


def test_a_cookie_on_every_post_misses_require_and_blocklists_nothing(serve, varnish, project):
    site = serve({path: page() for path in ["/", "/about", *POSTS]})
    paths = list(site.routes)
    front = varnish(site, 'sub vcl_recv { if (req.url ~ "post") { return (pass); } }')
    site.routes |= dict.fromkeys(POSTS, page(headers={"Set-Cookie": "seen=1"}))
    site.routes["/old"] = Reply(status=301, headers={"Location": "/about"})
    site.routes["/sitemap.xml"] = sitemap(*(front + path for path in [*paths, "/old"]))
    project.policy(listed(front), cache={"require": {"warm": "95%"}}, blocklist={"after": 1})
    output = project.crawl(expect=3).output

    assert assert_warm_is_true(project, front, paths) == 0.2
    assert "Warm: 20% of 10 pages; cold: 8 uncacheable" in output
    assert project.listing("blocklist", "list", "shop") == []


@pytest.mark.parametrize("change", ["purge", "node"])
def test_a_paused_run_counts_every_variant_and_resumes_truly(serve, project, change):
    arrived, release = Event(), Event()

    def stall(hit):
        arrived.set()
        release.wait(30)
        return Reply(drop=True)

    def empty_cache():
        return {path: cached(page()) for path in POSTS}

    site = serve(empty_cache() | {POSTS[4]: stall})
    currencies = ["USD", "EUR"]
    sections = {
        "simulation": {"cookies": {"currency": currencies}},
        "cache": {"require": {"warm": "100%"}},
        "impact": [{"site": "*", "concurrency": 1}],
    }
    seed = kind("static_list", urls=list(map(site.url, POSTS)))
    project.policy(seed, **sections)
    crawl = project.start_crawl()
    wait_until(arrived.is_set)
    crawl.interrupt()
    release.set()
    crawl.wait(expect=3)
    run = project.show(1)
    assert 0 < run["warm"] == run["cache"]["warmed"] / 16 < 0.5

    site.routes |= empty_cache()
    if change == "node":
        project.policy(seed, **sections, fetch={"server_ip": site.host})
    output = project.crawl().output
    visitors = [{"Cookie": f"currency={each}"} for each in currencies]
    assert assert_warm_is_true(project, site.origin, POSTS, visitors) == 1
    assert ("another node" if change == "node" else "lost pages") in output


def test_a_page_that_expires_during_the_run_is_cold(serve, varnish, project):
    brief = page("/slow", headers={"Cache-Control": "max-age=2"})
    site = serve({"/": brief, "/slow": page(delay=2.2, headers={"Cache-Control": "max-age=600"})})
    front = varnish(site, "sub vcl_backend_response { set beresp.grace = 0s; }")
    project.policy(f"{front}/", cache={"verify": True})

    assert "expired before the run ended" in project.crawl().output
    assert assert_warm_is_true(project, front, site.routes) == 0.5


def test_an_unread_sitemap_misses_the_coverage_and_the_summary_names_what_is_worse(serve, project):
    site = serve({path: cached(page()) for path in POSTS})
    site.routes["/sitemap.xml"] = sitemap(*map(site.url, POSTS))
    site.routes["/more.xml"] = sitemap(site.url(POSTS[0]))
    seed = kind("sitemap", urls=[site.url("/sitemap.xml"), site.url("/more.xml")])
    project.policy(seed, cache={"min_coverage": "50%"}, fetch={"retries": 0})
    assert "Worse" not in project.crawl().output

    site.routes |= {"/more.xml": Reply(status=500), POSTS[1]: Reply(status=404)}
    output = project.crawl(expect=3).output
    assert "min_coverage of 50% was missed: sitemap" in output
    assert "Worse than run 1:\n  warm: 87.5%, was 100%\n  failed (HTTP 404): 1, was 0" in output
    assert_warm_is_true(project, site.origin, POSTS)
