"""A failed URL is listed with every page that leads to it."""

import pytest

from tests.support import Reply, hub, kind, page, redirect, sitemap


def broken(project, site, *url):
    rows = project.listing("broken-links", "shop", *url)
    fields = ("url", "found_on", "link")
    return sorted(tuple((row[f] or "").removeprefix(site.origin) for f in fields) for row in rows)


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_links_are_found_through_redirects_mutators_and_sitemaps(serve, project):
    site = serve({"/": page("/gone", "/a", "/b", "/c"), "/a": page("/gone?utm=1", "/")})
    site.routes |= {"/b": page("/old"), "/c": page("/gone#top"), "/old": redirect("/gone")}
    site.routes["/sitemap.xml"] = sitemap(site.url("/listed"))
    project.policy(
        kind("static_list", urls=[site.url(), site.url("/seed")]),
        kind("sitemap", urls=[site.url("/sitemap.xml")]),
        mutators=[kind("sanitize", drop_params=["utm"])],
        simulation={"cookies": {"currency": ["USD", "EUR"]}},
    )
    project.crawl()

    to_gone = [
        ("/gone", "/", "/gone"),
        ("/gone", "/a", "/gone?utm=1"),
        ("/gone", "/b", "/old"),
        ("/gone", "/c", "/gone"),
    ]
    others = [("/listed", "/sitemap.xml", "/listed"), ("/seed", "", "/seed")]
    assert broken(project, site) == to_gone + others
    assert broken(project, site, site.url("/gone?utm=2")) == to_gone
    assert "has not failed" in project.cli("broken-links", "shop", site.url("/a"), expect=2).stderr


def test_a_link_stays_listed_on_the_blocklist_and_goes_with_its_page(serve, project):
    site = serve(hub(3) | {"/1": page("/gone"), "/2": page("/gone"), "/gone": Reply(status=410)})
    project.policy(site, blocklist={"after": 1})
    project.crawl()
    project.cli("blocklist", "add", "shop", site.url("/3"))
    site.routes["/"] = page("/1", "/3")
    project.crawl()

    assert project.rows(site)["/gone"]["status"] == "blocklisted"
    assert broken(project, site) == [("/gone", "/1", "/gone")]
