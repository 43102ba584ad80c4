"""Sitemaps as seeds. Their formats are tested with the parser."""

import gzip

from tests.support import Reply, chain, kind, page, sitemap, sitemap_index


def test_bad_children_of_an_index_are_named_and_the_others_go_on(serve, project):
    site = serve(dict.fromkeys(["/plain", "/packed", "/p?a=1&b=2"], page()))
    good = {
        "/sitemap?from=1": sitemap(site.url("/plain"), "/p?a=1&b=2", content_type="text/html"),
        "/sitemap-packed": Reply(gzip.compress(sitemap(site.url("/packed")).body.encode())),
    }
    bad = {
        "/sitemap-gone": Reply(status=404),
        "/sitemap-empty": Reply(content_type="application/xml"),
        "/sitemap-html": page("/not-an-entry", body="<h1>Something went wrong</h1>"),
    }
    index = sitemap_index(*map(site.url, ["/sitemap.xml", *bad, *good]))
    site.routes |= good | bad | {"/sitemap.xml": index}
    project.policy(kind("sitemap", urls=[site.url("/sitemap.xml")]))
    crawl = project.crawl()

    assert sorted(site.paths()) == sorted(["/robots.txt", *site.routes])
    assert [path for path in bad if site.url(path) not in crawl.output] == []


def test_limit_counts_distinct_admitted_entries(serve, project):
    site = serve()
    entries = ["/denied", "/1", "/1", "/2", "/3", "/4"]
    site.routes = dict.fromkeys(entries, page()) | {"/sitemap": sitemap(*map(site.url, entries))}
    project.policy(
        kind("sitemap", urls=[site.url("/sitemap")], limit=3),
        filters=[kind("regex_patterns", deny=["/denied"])],
    )
    project.crawl()

    assert sorted(site.pages()) == ["/1", "/2", "/3"]


def test_entries_on_another_host_are_fetched_there_unless_the_domain_is_dropped(serve, project):
    other = serve(chain("/kept", "/beyond"), host="127.0.0.2")
    site = serve(
        {
            "/sitemap-1": sitemap(other.url("/kept")),
            "/sitemap-2": sitemap(other.url("/moved?a=1")),
            "/moved?a=1": page(),
        }
    )
    project.policy(
        kind("sitemap", urls=[site.url("/sitemap-1")]),
        kind("sitemap", urls=[site.url("/sitemap-2")], drop_domain=True),
        fetch={"allow_private": True},
    )
    project.crawl()

    assert site.pages() == ["/moved?a=1"]
    assert other.paths() == ["/robots.txt", "/kept"]


def test_prod_yaml_finds_unlinked_pages_and_drops_tracking_parameters(serve, project):
    site = serve({"/": page("/a?utm_source=x&id=1", "/a?id=1&gclid=2"), "/a?id=1": page()})
    site.routes |= {"/sitemap.xml": sitemap(site.url(), site.url("/unlinked")), "/unlinked": page()}
    project.scrapy_crawl("-a", f"site={site.origin}", policy="policies/prod.yaml")

    assert sorted(site.pages()) == ["/", "/a?id=1", "/unlinked"]


def test_a_packed_list_that_is_cut_off_is_noticed_whatever_the_size_limit_for_pages(serve, project):
    site = serve()
    packed = gzip.compress("\n".join(site.url(f"/{n}") for n in range(500)).encode())
    unsized = {"Content-Encoding": "gzip", "Content-Length": None, "Connection": "close"}
    site.routes["/sitemap.txt"] = Reply(packed[:-20], headers=unsized)
    seed = kind("sitemap", urls=[site.url("/sitemap.txt")])
    project.policy(seed, fetch={"max_size": "1kB", "retries": 0})

    assert "closed before its end" in project.crawl(expect=1).output
    assert site.paths() == ["/robots.txt", "/sitemap.txt"]


def test_a_sitemap_of_dead_pages_ends_in_an_error_that_names_one(serve, project):
    site = serve({"/sitemap.xml": sitemap("/gone")})
    project.policy(kind("sitemap", urls=[site.url("/sitemap.xml")]))

    assert f"fetched: {site.url('/gone')} failed (HTTP 404" in project.crawl(expect=1).output
