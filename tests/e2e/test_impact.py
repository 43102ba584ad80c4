"""No host is pushed harder than the policy says, by the servers' own record."""

from tests.support import Reply, hub, in_turn, kind, page, redirect, robots, sitemap, sitemap_index


def with_every_kind_of_request(site):
    """robots.txt, an index and its sitemaps, a redirect and a retry, beside plain pages."""
    site.routes |= {
        "/robots.txt": robots("User-agent: *", "Disallow:", f"Sitemap: {site.url('/sitemap')}"),
        "/sitemap": sitemap_index(site.url("/sitemap-1"), site.url("/sitemap-2")),
        "/sitemap-1": sitemap(site.url("/old")),
        "/sitemap-2": sitemap(site.url("/flaky")),
        "/old": redirect("/new"),
        "/new": page(),
        "/flaky": in_turn(Reply(status=500), page()),
    }
    return site


def test_every_request_keeps_to_its_hosts_rule(serve, project):
    wide = with_every_kind_of_request(serve(hub(30), host="127.0.0.2", delay=0.15))
    narrow = with_every_kind_of_request(serve(hub(12), host="127.0.1.3", delay=0.1))
    rested = with_every_kind_of_request(serve(hub(3), host="127.0.1.4", delay=0.05))
    sites = [wide, narrow, rested]
    project.policy(
        *sites,
        kind("sitemap", urls=[site.url() for site in sites]),
        impact=[
            {"site": "*", "concurrency": 5},
            {"site": "127.0.1.*", "concurrency": 2},
            {"site": rested.host, "delay": "250ms"},
        ],
    )
    project.crawl()

    for site in sites:
        assert sorted(site.paths()) == sorted([*site.routes, "/flaky"])
    assert [site.peak_concurrency() for site in sites] == [5, 2, 1]
    assert rested.shortest_rest() >= 0.25


def test_a_host_with_a_delay_of_two_seconds_holds_up_no_other(serve, project):
    slow = serve(hub(3), host="127.0.0.2")
    slow.routes["/robots.txt"] = robots("User-agent: *", "Crawl-delay: 2")
    ruled = serve(hub(3), host="127.0.0.3")
    quick = serve(hub(60), host="127.0.0.4", delay=0.03)
    project.policy(
        slow, ruled, quick, impact=[{"site": ruled.host, "delay": "2s"}], fetch={"concurrency": 4}
    )
    project.crawl()

    for site in slow, ruled:
        assert len(site.pages()) == 4
        assert site.shortest_rest() >= 2
        assert quick.hits[-1].end < site.hits[-2].start
    assert len(quick.pages()) == 61
    assert quick.peak_concurrency() == 3


def test_two_ports_of_one_host_share_its_limit(serve, project):
    first, second = serve(hub(3)), serve(hub(3))
    project.policy(first, second, impact=[{"site": "*", "delay": "100ms"}])
    project.crawl()

    assert len(first.pages()) == len(second.pages()) == 4
    assert first.shortest_rest(second) >= 0.1


def test_fetch_concurrency_bounds_all_hosts_together(serve, project):
    sites = [serve(hub(6), host=f"127.0.0.{number}", delay=0.1) for number in range(2, 8)]
    project.policy(*sites, fetch={"concurrency": 4})
    project.crawl()

    assert [len(site.pages()) for site in sites] == [7] * 6
    assert sites[0].peak_concurrency(*sites[1:]) == 4
