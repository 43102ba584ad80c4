"""The crawl map can be brought up to date, or emptied, without a crawl."""

from tests.support import kind, page, sitemap


def test_refresh_reads_the_seeds_but_no_page_and_clean_empties_the_map(serve, project):
    site = serve({"/a": page(), "/new": page()})
    site.routes["/sitemap.xml"] = sitemap(site.url("/a"))
    project.policy(kind("sitemap", urls=[site.url("/sitemap.xml")]))
    project.crawl()
    site.routes["/sitemap.xml"] = sitemap(site.url("/a"), site.url("/new"))
    site.forget()

    rows = {row["url"]: row["status"] for row in project.map("--refresh")}
    assert set(rows) == {site.url("/a"), site.url("/new")}
    assert rows[site.url("/new")] == "waiting"
    assert site.pages() == []

    project.cli("map", "shop", "--clean")
    assert project.map() == []
