"""Filters, budgets, depth and order, in whole crawls."""

from collections import Counter

import pytest

from tests.support import chain, hub, kind, page, wait_until


def test_every_refusal_is_stored_with_its_rule_and_where_it_was_found(serve, project):
    refused = {"/cart/1": "url_patterns", "/a?print": "regex_patterns", "/old/x": "exclude"}
    site = serve({"/": page(*refused, "/cartoon", "/edge"), "/edge": page("/beyond")})
    site.routes["/cartoon"] = page()
    filters = [
        kind("url_patterns", deny=[{"pathname": "/cart/*"}]),
        kind("regex_patterns", deny=["print$"], frontier=["/edge"], default_allow=True),
        kind("exclude", urls=[site.url("/old/*")]),
    ]
    project.policy(site, filters=filters)
    crawl = project.crawl()

    assert sorted(site.pages()) == ["/", "/cartoon", "/edge"]
    rows = project.rows(site)
    for path, rule in refused.items():
        assert (rows[path]["status"], rows[path]["found_on"]) == ("skipped", site.url())
        assert rows[path]["reason"].startswith(rule)
        assert rule in crawl.output


@pytest.mark.parametrize(("by", "total"), [("host", 10), ("seed", 10), ("run", 5)])
def test_a_budget_is_spent_exactly(serve, project, by, total):
    sites = [serve(hub(9), host=host) for host in ["127.0.0.2", "127.0.0.3"]]
    project.policy(*sites, filters=[kind("budget", by=by, limit=5)])
    project.crawl()

    asked = [len(site.pages()) for site in sites]
    assert sum(asked) == total
    assert max(asked) <= 5


def test_a_domains_hosts_share_its_budget(serve, project):
    shop, blog, other = serve(hub(9)), serve(hub(9)), serve(hub(9))
    names = {"shop.example.com": shop, "blog.example.com": blog, "example.org": other}
    project.hosts |= {name: site.host for name, site in names.items()}
    seeds = [f"http://{name}:{site.port}/" for name, site in names.items()]
    project.policy(*seeds, filters=[kind("budget", by="domain", limit=5)])
    project.crawl()

    assert len(shop.pages() + blog.pages()) == len(other.pages()) == 5


def test_a_budget_holds_across_a_resume(serve, project):
    site = serve(hub(40), delay=0.1)
    project.policy(
        site, filters=[kind("budget", by="host", limit=20)], impact=[{"site": "*", "delay": 0.01}]
    )
    project.start_crawl().wait_until(lambda: len(site.pages()) >= 4).interrupt().wait()
    assert len(site.pages()) < 20
    site.delay = 0
    project.crawl()

    assert len(set(site.pages())) == 20
    rows = project.map()
    assert Counter(row["status"] for row in rows) == {"fetched": 20, "skipped": 21}
    assert all(row["reason"].startswith("budget") for row in rows if row["status"] == "skipped")


@pytest.mark.parametrize("ranker", ["breadth", "depth"])
def test_the_shortest_distance_counts_whatever_order_found_it(serve, project, runs, ranker):
    def respond_after_the_long_path_was_crawled(hit):
        wait_until(lambda: site.hits_on("/x"))
        wait_until(lambda: site.url("/y") in runs.urls(1, "skipped"))
        return page("/x")

    site = serve(chain("/long", "/way", "/x", "/y", "/z"))
    site.routes |= {"/": page("/long", "/short"), "/short": respond_after_the_long_path_was_crawled}
    project.policy(site, filters=[kind("max_depth", max_depth=3)], ranker={"kind": ranker})
    project.crawl()

    assert sorted(site.pages()) == ["/", "/long", "/short", "/way", "/x", "/y"]
    rows = project.rows(site)
    assert [rows[path]["depth"] for path in ["/", "/x", "/y"]] == [0, 2, 3]
    assert rows["/z"]["reason"].startswith("max_depth")


def test_a_ranker_changes_the_order_and_not_the_set(serve, project):
    site = serve({"/": page("/a", "/b", "/c", "/d")})
    for letter in "abcd":
        site.routes |= chain(f"/{letter}", f"/{letter * 2}", f"/{letter * 3}")
    depths = {}
    for ranker in "breadth", "depth":
        site.forget()
        project.policy(site, ranker={"kind": ranker}, impact=[{"site": "*", "delay": "100ms"}])
        project.crawl()
        assert sorted(site.pages()) == sorted(site.routes)
        depths[ranker] = [len(path) - 1 for path in site.pages()]

    assert depths["breadth"] == sorted(depths["breadth"])
    assert 1 in depths["depth"][depths["depth"].index(3) :]
