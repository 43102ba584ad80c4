"""What a crawl makes of refreshes, nodes, phones and second copies, as the servers see it."""

from tests.support import Reply, page
from tests.support.caches import cached, signalled

SECRET = "k9Xw2mQ7pLr4Zt8v"
REFRESH = f"""
    set $refresh 0;
    if ($http_x_refresh = "{SECRET}") {{ set $refresh 1; }}
    proxy_cache_bypass $refresh;
"""


def statuses(project):
    return {(row["url"].rpartition("/")[2], row["cache"]) for row in project.map()}


def test_a_refresh_renews_each_page_and_is_verified_without_its_header(serve, nginx_cache, project):
    headers = {"Cache-Control": "max-age=600", "Surrogate-Key": "home posts"}
    site = serve({"/": page("/a", headers=headers), "/a": page(headers=headers)})
    front = nginx_cache(site, REFRESH)
    project.policy(f"{front}/", cache={}, fetch={"headers": {"X-Refresh": SECRET}})
    assert "belongs under cache.refresh" in project.crawl().output

    site.forget()
    project.policy(f"{front}/", cache={"refresh": {"headers": {"X-Refresh": SECRET}}})
    output = project.crawl().output

    assert sorted(site.pages()) == ["/", "/a"]
    assert statuses(project) == {("", "warmed"), ("a", "warmed")}
    assert all(row["expires_at"] and row["tags"] == ["home", "posts"] for row in project.map())
    assert not [hit for hit in site.hits_on("/robots.txt") if hit.headers["X-Refresh"]]
    assert SECRET not in output
    assert "phone" not in output


def test_a_cache_that_keys_on_the_device_is_found_by_three_requests(serve, nginx_cache, project):
    paths = [f"/{n}" for n in range(6)]
    site = serve(dict.fromkeys(["/", *paths], page(*paths)))
    front = nginx_cache(site, "proxy_cache_key $request_uri$http_user_agent;")
    project.policy(f"{front}/", cache={})

    assert "simulation.devices" in project.crawl().output
    assert sum("Mobile" in hit.headers["User-Agent"] for hit in site.hits) == 3


def test_each_node_of_a_list_is_warmed(serve, project):
    nodes = {"127.0.0.2": cached(page()), "127.0.0.3": cached(page())}
    first = serve({"/": nodes["127.0.0.2"]}, host="127.0.0.2")
    second = serve({"/": nodes["127.0.0.3"]}, host="127.0.0.3", port=first.port)
    project.policy(
        f"http://shop.test:{first.port}/",
        cache={},
        fetch={"server_ip": list(nodes)},
        simulation={"devices": ["desktop"]},
    )
    project.crawl()

    assert first.pages() == second.pages() == ["/", "/"]
    assert {(row["variant"], row["cache"]) for row in project.map()} == {
        (f"guest desktop node={node}", "warmed") for node in nodes
    }


def test_both_copies_of_litespeeds_guest_mode_are_warmed(serve, project):
    endpoint = "/wp-content/plugins/litespeed-cache/guest.vary.php"
    script = f'<script>litespeed_vary||fetch("{endpoint}",{{method:"POST"}})</script>'
    site = serve({path: cached(page("/a", head=script)) for path in ("/", "/a")})
    site.routes[endpoint] = Reply("{}", headers={"Set-Cookie": "_lscache_vary=abc; path=/"})
    project.policy(site, cache={}, simulation={"devices": ["desktop"]})
    project.crawl()

    assert [hit.method for hit in site.hits_on(endpoint)] == ["POST"]
    for path in ("/", "/a"):
        cookies = [hit.headers["Cookie"] for hit in site.hits_on(path)]
        assert cookies == [None, None, "_lscache_vary=abc", "_lscache_vary=abc"]
    assert statuses(project) == {("", "warmed"), ("a", "warmed")}


def test_a_members_private_page_is_rendered_once_for_the_member(serve, project):
    site = serve({"/": signalled(page(headers={"Cache-Control": "private"}), "MISS")})
    role = {"name": "member", "cookies": {"plan": "gold"}}
    project.policy(site, cache={}, simulation={"guest": False, "roles": [role]})
    project.crawl()

    assert [hit.headers["Cookie"] for hit in site.hits_on("/")].count("plan=gold") == 1
    assert statuses(project) == {("", "uncacheable")}
