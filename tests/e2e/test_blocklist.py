"""What keeps failing is left out for a while, unless the fault was the whole host's."""

from datetime import UTC, datetime, timedelta

from tests.support import Reply, hub, in_turn, kind, page, robots, wait_until
from tests.support.caches import cached, signalled


def entries(project):
    return project.listing("blocklist", "list", "shop")


def test_three_failed_runs_blocklist_a_page_but_nothing_of_a_host_that_is_down(serve, project):
    broken = Reply(status=500)
    site = serve(hub(8))
    site.routes |= {"/1": broken, "/2": Reply(status=404), "/3": in_turn(broken, page(), broken)}
    # Two pages are too few to trip the breaker, yet that host is just as much down.
    large, small = serve(host="127.0.0.2"), serve(host="127.0.0.3")
    large.fallback, small.fallback = Reply(status=503), Reply(drop=True)
    for host in (large, small):
        host.routes["/robots.txt"] = in_turn(robots(), host.fallback)
    urls = [host.url(f"/{n}") for host, count in [(large, 8), (small, 2)] for n in range(count)]
    project.policy(
        site,
        kind("static_list", urls=urls),
        fetch={"retries": 0},
        impact=[{"site": "*", "concurrency": 1}],
        breaker={"window": 8, "cooldown": "200ms", "max_cooldown": "400ms", "give_up_after": "1s"},
    )
    for _ in range(3):
        site.forget()
        project.crawl()
        assert sorted(site.pages()) == sorted(site.routes)

    listed = entries(project)
    assert sorted(entry["url"] for entry in listed) == [site.url("/1"), site.url("/2")]
    for entry in listed:
        added, expires = (datetime.fromisoformat(entry[key]) for key in ("added_at", "expires_at"))
        assert abs(expires - added - timedelta(days=7)) <= timedelta(seconds=1)
        assert (entry["variant"], entry["manual"]) == ("guest", False)
        assert ("500" if entry["url"] == site.url("/1") else "404") in entry["reason"]

    for host in (site, large, small):
        host.forget()
        host.fallback = page()
    project.crawl()
    assert set(site.pages()) == set(site.routes) - {"/1", "/2"}
    assert sorted(host.url(path) for host in (large, small) for path in host.pages()) == urls
    rows = project.map("--status", "blocklisted")
    assert sorted(row["url"] for row in rows) == [site.url("/1"), site.url("/2")]


def test_an_entry_covers_its_variant_or_by_hand_all_and_a_hubs_links_are_kept(serve, project):
    cached_page = cached(page("/a", "/b"))

    def euros_bypass(hit):
        in_euros = hit.headers["Cookie"] == "currency=EUR"
        return signalled(page("/a", "/b"), "BYPASS") if in_euros else cached_page

    site = serve({"/": cached(page("/hub", "/c")), "/hub": euros_bypass})
    site.routes |= {path: cached(page()) for path in ["/a", "/b", "/c"]}
    project.policy(
        site,
        # With a device, no page is checked as a phone.
        simulation={"cookies": {"currency": ["USD", "EUR"]}, "devices": ["desktop"]},
        cache={"verify": True},
        blocklist={"after": 1},
    )
    project.crawl()
    project.cli("blocklist", "add", "shop", site.url("/b"), site.url("/c"))
    project.cli("blocklist", "remove", "shop.yaml", site.url("/c"))
    listed = {entry["url"].removeprefix(site.origin): entry for entry in entries(project)}
    assert set(listed) == {"/hub", "/b"}
    assert (listed["/hub"]["variant"], listed["/hub"]["manual"]) == (
        "guest currency=EUR desktop",
        False,
    )
    assert (listed["/b"]["manual"], listed["/b"]["expires_at"]) == (True, None)

    site.forget()
    project.crawl()
    both = ["currency=USD", "currency=EUR"]
    asked = {path: [hit.headers["Cookie"] for hit in site.hits_on(path)] for path in site.routes}
    assert asked == {"/": both, "/hub": ["currency=USD"], "/a": both, "/b": [], "/c": both}
    project.cli("blocklist", "clear", "shop")
    assert entries(project) == []


def test_a_page_is_tried_again_when_its_entry_has_expired(serve, project):
    site = serve(hub(2) | {"/1": in_turn(Reply(status=404), page())})
    project.policy(site, blocklist={"after": 1, "expire": "10s"})
    project.crawl()
    [entry] = entries(project)
    expiry = datetime.fromisoformat(entry["expires_at"]) + timedelta(seconds=1)
    wait_until(lambda: datetime.now(UTC) > expiry)
    assert entries(project) == []

    project.crawl()
    assert [hit.status for hit in site.hits_on("/1")] == [404, 200]


def test_a_few_entries_are_tried_again_and_their_recovery_lifts_the_like(serve, project):
    broken = [f"/{n}" for n in range(1, 6)]
    site = serve(hub(30) | dict.fromkeys(broken, Reply(status=404)))
    project.policy(site, blocklist={"after": 1})
    project.crawl()
    assert len(entries(project)) == 5

    site.routes |= dict.fromkeys(broken, page())
    site.forget()
    project.crawl()
    assert len(set(site.pages()) & set(broken)) == 3
    assert entries(project) == []
