"""Keys and promises whose rules are simple, but which must reach the crawl."""

from collections import Counter

from tests.support import Reply, hub, in_turn, kind, page, redirect, robots, sitemap
from tests.support.library import article, changes, synced, with_etag


def test_the_agent_is_sent_and_is_the_name_that_robots_txt_and_meta_tags_know(serve, project):
    site = serve(hub(3))
    site.routes |= {
        "/robots.txt": robots(
            "User-agent: shopbot", "Disallow: /1", "", "User-agent: *", "Disallow: /2"
        ),
        "/3": page("/unfollowed", head='<meta name="shopbot" content="nofollow">'),
    }
    other_port = serve(hub(1))
    project.policy(site, other_port, fetch={"agent": "shopbot"})
    project.crawl()

    assert sorted(site.pages()) == ["/", "/2", "/3"]
    assert other_port.paths() == ["/robots.txt", "/", "/1"], "robots.txt goes by origin"
    assert {hit.headers["User-Agent"].partition("/")[0] for hit in site.hits} == {"shopbot"}


def test_a_429_for_robots_txt_holds_a_host_back_unless_an_old_copy_serves(serve, project):
    known, new = (serve(hub(2), host=f"127.0.0.{number}") for number in (2, 3))
    rules, busy = robots("User-agent: *", "Disallow: /1"), Reply(status=429)
    known.routes["/robots.txt"], new.routes["/robots.txt"] = in_turn(rules, busy), busy
    project.policy(known)
    project.crawl()
    known.forget()

    breaker = {"cooldown": "100ms", "max_cooldown": "100ms", "give_up_after": "1s"}
    project.policy(known, new, filters=[kind("robots_txt", cache_ttl="1ms")], breaker=breaker)
    project.crawl()

    assert known.hits[0].status == 429
    assert (known.pages(), new.pages()) == (["/", "/2"], [])


def test_a_sitemaps_entries_share_its_max_pages_and_make_no_seed_host(serve, project):
    site = serve(hub(9))
    other_port, stranger = serve({"/": page()}), serve({"/": page()}, host="127.0.0.2")
    project.hosts = {"shop.test": "127.0.0.3", "stranger.test": stranger.host}
    shop = f"http://shop.test:{site.port}"
    entries = [f"http://stranger.test:{stranger.port}/", f"http://shop.test:{other_port.port}/"]
    site.routes |= {
        "/robots.txt": robots(f"Sitemap: {shop}/my-sitemap"),
        "/my-sitemap": sitemap(*entries),
        "/sitemap-2": sitemap(*(f"{shop}/{number}" for number in range(1, 10))),
    }
    urls = [f"{shop}/robots.txt", {"url": f"{shop}/sitemap-2", "max_pages": 4}]
    project.policy(
        kind("sitemap", urls=urls),
        fetch={"server_ip": site.host, "allow_private": True},
        simulation={"guest": False, "roles": [{"name": "partner", "cookies": {"key": "k-4711"}}]},
    )
    project.crawl()

    assert [site.hits_on(path)[0].headers["Cookie"] for path in site.pages()] == ["key=k-4711"] * 4
    for each in other_port, stranger:
        assert [hit.headers["Cookie"] for hit in each.hits_on("/")] == [None]


def test_warming_reads_an_own_header_verifies_its_share_and_asks_unconditionally(serve, project):
    site = serve()
    paths = [f"/{number}" for number in range(40)]

    def shelved(hit):
        word = "fresh" if len(site.hits_on(hit.target)) == 1 else "kept"
        return article(hit.target, *paths, headers={"X-Shelf": word, "ETag": '"1"'})

    def warm(verify):
        site.forget()
        header = {"name": "X-Shelf", "hit": "kept", "miss": "fresh"}
        rule = {"target": "url", "when": {"cache": "warmed"}, "set": {"was": "cold"}}
        cache = {"verify": verify, "header": header}
        project.policy(site.url("/0"), cache=cache, sync={}, labels=[rule])
        project.crawl()
        rows = project.rows(site)
        asked = Counter(h.target for h in site.hits if "Mobile" not in h.headers["User-Agent"])
        return {(asked[path], rows[path]["cache"], *rows[path]["labels"]) for path in paths}

    site.routes = dict.fromkeys(paths, shelved)
    assert warm(False) == {(1, "miss")}
    assert warm("50%") == {(1, "miss"), (2, "warmed", "was")}
    assert not any("If-None-Match" in hit.headers for hit in site.hits)


def test_sync_keeps_what_was_not_asked_for_and_finds_the_rest_outside_the_budget(serve, project):
    paths = ["/blocked", "/private", "/a", "/b", "/excluded", "/moved", "/hidden", "/gone"]

    def home(hit):
        return article(f"<b>In {hit.headers['Cookie']}</b> Buy now", *links)

    links, folder = paths, project.folder / "out"
    site = serve({"/": home} | {path: with_etag(article(path)) for path in paths})
    sections = {
        "simulation": {"cookies": {"zone": ["first", "second"]}},
        "sync": {"dir": "out", "select": "b", "prune": False},
        "blocklist": {"after": 1},
    }
    project.policy(site, **sections)
    project.crawl()
    assert synced(folder, site)["/"].read_text().endswith("---\n\n**In zone=first**\n")

    links = paths[:5]
    site.routes |= {
        "/robots.txt": robots("User-agent: *", "Disallow: /private"),
        "/moved": redirect("/", 308),
        "/hidden": article("/hidden", headers={"X-Robots-Tag": "noindex"}),
        "/gone": Reply(status=404),
    }
    project.cli("blocklist", "add", "shop", site.url("/blocked"))
    filters = [
        kind("budget", by="run", limit=1),
        kind("exclude", urls=[site.url("/excluded")]),
        kind("robots_txt", cache_ttl="1ms"),
    ]
    project.policy(site, filters=filters, **sections)
    project.crawl()
    assert [row["manual"] for row in project.listing("blocklist", "list", "shop")] == [True]
    assert len(synced(folder, site)) == 1 + len(paths), "prune is false"

    project.cli("prune", "shop")
    assert changes(project, 2, site) == dict.fromkeys(paths[4:], "removed")


def test_a_page_is_charged_once_for_all_variants_and_to_the_first_seed_to_reach_it(serve, project):
    def home(hit):
        return page("/shared", f"/only-{hit.headers['Cookie']}")

    site = serve({"/": home, "/late": page("/shared")})
    site.fallback = page()
    project.policy(
        kind("static_list", urls=[site.url(), site.url("/late")]),
        filters=[kind("budget", by="run", limit=4)],
        simulation={"cookies": {"zone": ["a", "b"]}},
        impact=[{"site": "*", "concurrency": 1}],
    )
    project.crawl()

    assert Counter(site.pages()) == {"/": 2, "/late": 2, "/shared": 2, "/only-zone=a": 1}
    assert [seed["visited"] for seed in project.show(1)["seeds"]] == [5, 2]
