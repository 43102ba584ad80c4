"""A redirect is a link at the same depth, and is admitted like any other."""

from tests.support import chain, kind, page, redirect, robots


def test_redirects_within_a_site_end_at_the_right_url(serve, project):
    def wants_a_cookie(hit):
        if hit.headers["Cookie"] == "seen=1":
            return page("/after-cookie")
        return redirect("/cookie", headers={"Set-Cookie": "seen=1; Path=/"})

    site = serve(
        {
            "/": page("/old", "/raw", "/cookie", "/ping", "/self", "/to-known", "/known"),
            "/old": redirect("new", 301),
            "/raw": redirect("/café".encode()),
            "/cookie": wants_a_cookie,
            "/ping": redirect("/pong"),
            "/pong": redirect("/ping"),
            "/self": redirect("/self"),
            "/to-known": redirect("/known"),
        }
        | dict.fromkeys(["/new", "/caf%C3%A9", "/after-cookie", "/known"], page())
    )
    project.policy(site)
    project.crawl()

    assert set(site.pages()) == set(site.routes)
    assert len(site.hits_on("/known")) == 1
    assert [hit.target for hit in site.hits if hit.headers["Cookie"]] == ["/cookie"]
    rows = project.rows(site)
    assert (rows["/old"]["status"], rows["/old"]["http_status"]) == ("redirected", 301)
    assert (rows["/new"]["status"], rows["/new"]["depth"]) == ("fetched", 1)
    assert rows["/cookie"]["status"] == "fetched"
    for loop in ["/self"], ["/ping", "/pong"]:
        reasons = [rows[path]["reason"] for path in loop if rows[path]["status"] == "failed"]
        assert reasons
        assert all("loop" in reason for reason in reasons)


def test_a_redirect_meets_its_targets_scope_robots_txt_and_limits(serve, project):
    stranger = serve(host="127.0.0.3")
    partner = serve({"/robots.txt": robots("User-agent: *", "Disallow: /no")}, host="127.0.0.2")
    partner.fallback = page()
    moved = {path: partner.url(path) for path in ["/1", "/2", "/3", "/no"]}
    moved["/away"] = stranger.url()
    session = {"Set-Cookie": "session=secret"}
    site = serve({path: redirect(url, headers=session) for path, url in moved.items()})
    site.routes["/"] = page(*moved)
    project.policy(
        site,
        filters=[kind("url_patterns", allow=[{"hostname": partner.host}], default_allow=True)],
        impact=[{"site": partner.host, "delay": "200ms"}],
    )
    project.crawl()

    assert sorted(partner.paths()) == ["/1", "/2", "/3", "/robots.txt"]
    assert partner.shortest_rest() >= 0.2
    assert not any(hit.headers["Cookie"] for hit in partner.hits)
    assert stranger.paths() == []
    rows = project.rows()
    assert rows[partner.url("/no")]["reason"].startswith("robots_txt")
    assert rows[stranger.url()]["reason"].startswith("offsite")


def test_a_seed_that_redirects_to_www_and_https_is_crawled(serve, project, authority):
    secure = serve(chain("/", "/a"), tls=authority.issue("www.shop.test"))
    plain = serve({"/": redirect(f"https://www.shop.test:{secure.port}/", 301)})
    project.hosts |= {"shop.test": plain.host, "www.shop.test": secure.host}
    project.env["SSL_CERT_FILE"] = str(authority.certificate)
    project.policy(f"http://shop.test:{plain.port}/")
    project.crawl()

    assert secure.paths() == ["/robots.txt", "/", "/a"]


def test_a_seed_that_redirects_to_another_site_is_an_error_with_the_remedy(serve, project):
    other = serve({"/": page()}, host="127.0.0.2")
    project.policy(serve({"/": redirect(other.url(), 301)}))
    crawl = project.crawl(expect=1)

    assert other.paths() == []
    assert other.host in crawl.output
    assert "allow" in crawl.output
    [run] = project.runs()
    assert run["status"] == "error"
    assert other.host in run["reason"]


def test_a_redirects_retry_after_holds_back_its_target_alone(serve, project):
    def later(target, seconds):
        return redirect(target, 301, {"Retry-After": seconds})

    site = serve({"/wait": later("/new", 2), "/never": later("/far", 7200), "/a": page("/b")})
    site.routes |= {"/": page(*site.routes), "/new": page(), "/b": page()}
    project.policy(site, impact=[{"site": "*", "concurrency": 1}])
    project.crawl()

    assert site.pages()[-2:] == ["/b", "/new"]
    assert site.hits_on("/new")[0].start - site.hits_on("/wait")[0].end >= 2
    assert "/far" not in site.pages()
    assert "Retry-After" in project.rows(site)["/never"]["reason"]
