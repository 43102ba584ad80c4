"""After one run behind a real cache, a real browser's visit never reaches the origin."""

from collections import Counter
from itertools import product

import pytest

from tests.support import Reply, kind, page, sitemap
from tests.support.blog import cookies_of
from tests.support.caches import assert_warm_is_true, cached, signalled

# Spellings that a canonicalising crawler would turn into other cache keys.
CACHEABLE = ["/", "/teapots?size=2&colour=red", "/caf%c3%a9", "/search?empty"]
UNCACHEABLE = {
    "/cart": ({"Set-Cookie": "cart=1; Path=/"}, "Set-Cookie"),
    "/stock": ({"Cache-Control": "no-store"}, "no-store"),
    "/profile": ({"Cache-Control": "private"}, "private"),
}
CURRENCIES = ["USD", "EUR", None]
LANGUAGES = ["en", "de"]

# Both caches key on the whole Cookie header, so one stray cookie makes the visitor miss.
VCL = """
sub vcl_recv { return (hash); }
sub vcl_hash { hash_data(req.http.Cookie); }
"""
NGINX = "proxy_cache_key $http_host$request_uri$http_cookie;"


def price_page(hit):
    text = f"{cookies_of(hit).get('currency')} {hit.headers['Accept-Language']}"
    links = [*UNCACHEABLE, *CACHEABLE]
    head = '<link rel="icon" href="data:,">'
    vary = {"Vary": "Accept-Encoding, Accept-Language"}
    return page(*links, head=head, body=f"<h1>{text}</h1>", headers=vary)


@pytest.fixture
def shop(serve):
    routes = {path: page(headers=headers) for path, (headers, _) in UNCACHEABLE.items()}
    return serve(routes | dict.fromkeys(CACHEABLE, price_page))


@pytest.fixture(params=["varnish", "nginx", "nginx under a name"])
def front(request, shop, project):
    if request.param == "varnish":
        return request.getfixturevalue("varnish")(shop, VCL)
    origin = request.getfixturevalue("nginx_cache")(shop, NGINX)
    if request.param == "nginx":
        return origin
    # To a name that is not loopback's, over plain http, Chromium offers fewer encodings.
    project.hosts["shop.test"] = "127.0.0.1"
    return origin.replace("127.0.0.1", "shop.test")


def test_a_visitor_hits_every_cacheable_page_in_each_currency_and_language(
    shop, front, project, browser
):
    project.policy(
        f"{front}/",
        simulation={"cookies": {"currency": CURRENCIES}, "headers": {"Accept-Language": LANGUAGES}},
        cache={"verify": True, "min_coverage": "100%"},
    )
    project.crawl()

    variants = len(CURRENCIES) * len(LANGUAGES)
    asked = Counter(shop.pages())
    assert {path: asked[path] for path in CACHEABLE} == dict.fromkeys(CACHEABLE, variants)
    shop.forget()
    for currency, language in product(CURRENCIES, LANGUAGES):
        with browser.new_context(locale=language) as visitor:
            if currency:
                visitor.add_cookies([{"name": "currency", "value": currency, "url": front}])
            tab = visitor.new_page()
            for path in CACHEABLE:
                tab.goto(front + path)
                assert tab.inner_text("h1") == f"{currency} {language}"
    assert shop.paths() == []
    with browser.new_context(locale="fr") as stranger:
        stranger.new_page().goto(front)
    assert shop.paths() == ["/"], "what was not warmed does reach the origin"

    rows = project.map()
    assert len(rows) == variants * (len(CACHEABLE) + len(UNCACHEABLE))
    for row in rows:
        path = row["url"].removeprefix(front)
        assert row["cache"] == ("warmed" if path in CACHEABLE else "uncacheable"), row
        if path in UNCACHEABLE:
            assert UNCACHEABLE[path][1] in row["reason"]
    run = project.show(1)
    assert run["coverage"] == 1
    assert run["warm"] == len(CACHEABLE) / (len(CACHEABLE) + len(UNCACHEABLE))
    assert [
        (each["cache"]["warmed"], each["cache"]["uncacheable"]) for each in run["variants"]
    ] == [(len(CACHEABLE), len(UNCACHEABLE))] * variants
    assert not [notice for notice in run["notices"] if "vary" in notice.lower()]


def test_a_silent_cache_gives_unknown_misses_the_coverage_and_blocklists_nothing(
    shop, nginx_cache, project
):
    front = nginx_cache(shop, signal=False)
    project.policy(f"{front}/", cache={"min_coverage": "1%"}, blocklist={"after": 1})
    project.crawl(expect=3)

    assert {(row["status"], row["cache"]) for row in project.map()} == {("fetched", "unknown")}
    assert project.listing("blocklist", "list", "shop") == []
    assert {hit.headers["Accept-Language"] for hit in shop.hits_on("/")} == {"en-US,en;q=0.9"}


def test_the_report_and_the_map_tell_what_is_warm_and_what_is_left_cold(serve, project):
    site = serve(
        {
            "/hot": signalled(page(headers={"Vary": "Accept-Encoding, Cookie"}), "HIT"),
            "/cold": cached(page(headers={"Vary": "X-Country", "ETag": '"1"'})),
            "/slow": cached(page(delay=1.5)),
            "/old": signalled(page(), "STALE"),
            "/never": signalled(page(), "BYPASS"),
            "/mute": page(),
            "/gone": Reply(status=404),
        }
    )
    paths = list(site.routes)
    site.routes["/sitemap.xml"] = sitemap(*map(site.url, paths))
    project.policy(
        kind("sitemap", urls=[site.url("/sitemap.xml")], follow_links=False),
        simulation={"cookies": {"currency": ["USD", "EUR"]}},
        cache={"verify": True, "min_coverage": "95%"},
    )
    crawl = project.crawl(expect=3)

    asked = Counter(hit.target for hit in site.hits if "Mobile" not in hit.headers["User-Agent"])
    assert [asked[path] for path in ["/hot", "/cold", "/slow"]] == [2, 4, 4]
    assert {(hit.method, hit.headers["If-None-Match"]) for hit in site.hits} == {("GET", None)}
    run = project.show(1)
    assert (run["status"], run["coverage"]) == ("completed", 0.75)
    counts = {"hit": 1, "miss": 0, "warmed": 2, "stale": 1, "uncacheable": 1, "unknown": 1}
    assert [(each["name"], each["cache"], each["coverage"]) for each in run["variants"]] == [
        ("guest currency=USD", counts, 0.75),
        ("guest currency=EUR", counts, 0.75),
    ]
    assert run["slowest_misses"][0]["url"] == site.url("/slow")
    [vary] = [notice for notice in run["notices"] if "vary" in notice.lower()]
    assert "x-country" in vary.lower()
    assert "x-country" in crawl.output.lower()
    assert "75" in crawl.output

    visitors = [{"Cookie": f"currency={each}"} for each in ("USD", "EUR")]
    assert assert_warm_is_true(project, site.origin, paths, visitors) == 3 / 7

    def found(*options):
        rows = project.map(*options)
        return sorted((row["url"].removeprefix(site.origin), row["variant"][-3:]) for row in rows)

    assert found("--cache", "warmed", "--variant", "currency=EUR") == [
        ("/cold", "EUR"),
        ("/slow", "EUR"),
    ]
    assert found("--status", "failed") == [("/gone", "EUR"), ("/gone", "USD")]
    assert found("--search", "/old", "--variant", "guest currency=USD") == [("/old", "USD")]

    site.routes["/sitemap.xml"] = sitemap(*map(site.url, [*paths, "/new"]))
    site.forget()
    refreshed = {row["url"]: row["status"] for row in project.map("--refresh")}
    assert refreshed[site.url("/new")] == "waiting"
    assert site.pages() == [], "--refresh reads only the seeds"
    project.cli("map", "shop", "--clean")
    assert project.map() == []
