"""robots.txt, as sites really serve it."""

from tests.support import Reply, hub, kind, page, redirect, robots, sitemap

BOM = "\ufeff"


def test_a_host_whose_robots_txt_fails_is_left_alone_and_the_run_says_why(serve, project):
    unavailable = serve(hub(2) | {"/robots.txt": Reply(status=503)}, host="127.0.0.2")
    dropping = serve(hub(2) | {"/robots.txt": Reply(drop=True)}, host="127.0.0.3")
    project.policy(unavailable, dropping)
    crawl = project.crawl(expect=1)

    assert unavailable.paths() == dropping.paths() == ["/robots.txt"] * 3
    assert "robots" in crawl.output
    [run] = project.runs()
    assert run["status"] == "error"
    assert "robots" in run["reason"]
    rows = project.map()
    assert [row["status"] for row in rows] == ["skipped"] * 2
    assert all(row["reason"].startswith("robots_txt") for row in rows)


def test_each_host_is_crawled_as_its_robots_txt_says(serve, project):
    deny_1 = ("User-agent: *", "Disallow: /1")
    cases = [
        (robots(*deny_1), ["/", "/2"]),
        (robots(BOM + "User-agent: *", "Disallow: /1"), ["/", "/2"]),
        (robots("User-agent: crawl", "Allow: /", "", "User-agent: *", "Disallow: /"), []),
        (robots("User-agent: CrawlPolicy", "Disallow: /2", "", *deny_1), ["/", "/1"]),
        (robots("User-agent: *", "Disallow: /", status=403), ["/", "/1", "/2"]),
        (redirect("/rules"), ["/", "/2", "/rules"]),
    ]
    sites = [
        serve(hub(2) | {"/robots.txt": reply, "/rules": robots(*deny_1)}, host=f"127.0.0.{number}")
        for number, (reply, _) in enumerate(cases, start=2)
    ]
    project.policy(*sites)
    project.crawl()

    assert [sorted(site.pages()) for site in sites] == [pages for _, pages in cases]
    for site in sites:
        assert site.paths()[0] == "/robots.txt"
        assert site.paths().count("/robots.txt") == 1
    refused = project.rows(sites[0])["/1"]
    assert refused["status"] == "skipped"
    assert refused["reason"].startswith("robots_txt")


def test_a_sitemap_line_is_read_after_a_bom_and_its_entries_meet_the_rules(serve, project):
    site = serve({"/open": page(), "/closed": page()})
    site.routes["/robots.txt"] = robots(
        f"{BOM}Sitemap: {site.url('/my-sitemap')}", "User-agent: *", "Disallow: /closed"
    )
    site.routes["/my-sitemap"] = sitemap(site.url("/open"), site.url("/closed"))
    project.policy(kind("sitemap", urls=[site.url()]))
    project.crawl()

    assert site.paths() == ["/robots.txt", "/my-sitemap", "/open"]


def test_robots_txt_is_kept_between_runs_for_its_cache_ttl(serve, project):
    site = serve(hub(2) | {"/robots.txt": robots("User-agent: *", "Disallow: /1")})
    project.policy(site)
    project.crawl()
    site.routes["/robots.txt"] = robots("User-agent: *", "Disallow: /2")

    site.forget()
    project.crawl()
    assert site.paths() == ["/", "/2"]

    site.forget()
    project.policy(site, filters=[kind("robots_txt", cache_ttl="1ms")])
    project.crawl()
    assert site.paths() == ["/robots.txt", "/", "/1"]


def test_a_robots_txt_that_is_cut_or_leads_to_a_refused_host_is_named(serve, project):
    private = serve(host="127.0.0.3")
    moved = serve({"/robots.txt": redirect(private.url("/robots.txt"))}, host="127.0.0.2")
    long = serve(
        {"/robots.txt": robots("User-agent: *", "#" * 600_000, "Disallow: /"), "/": page()}
    )
    project.policy(long, moved.url("/" + "x" * 200))
    output = project.crawl().output

    assert (long.pages(), private.paths()) == (["/"], [])
    assert f"{long.url('/robots.txt')} is over 524,288 bytes" in output
    assert "private_address: 127.0.0.3 is not public" in output
    assert f"{moved.url('/robots.txt')} redirects there" in output
    assert "xxx…\n" in output
