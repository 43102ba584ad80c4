"""Links are read, resolved and requested as a browser would."""

from tests.support import Reply, page


def test_links_are_requested_as_a_browser_would_send_them(serve, project):
    exact = ["/index.php?/topic/1/", "/i?a", "/%e6%97%a5", "/q?b=2&a=1", "/p?x=a+b%20c"]
    site = serve()
    site.fallback = page()
    project.hosts["shop.test"] = site.host
    origin = f"http://shop.test:{site.port}"
    site.routes |= {
        "/": page(
            *exact,
            *["/a/./b", "/a/c/../b", "/a/b#top", f"{origin.upper()}/a/b"],
            *["http://other.test:80/x", "http://OTHER.test/x"],
            *["http://[bad", "/good", "mailto:shop@shop.test", "javascript:void(0)"],
            "/based",
        ),
        "/based": page("child", head=f'<!-- {"x" * 5000} --><base href="/elsewhere/">'),
    }
    project.policy(origin)
    project.crawl()

    expected = ["/", *exact, "/a/b", "/good", "/based", "/elsewhere/child"]
    assert sorted(site.pages()) == sorted(expected)
    [offsite] = [row for row in project.map() if "other.test" in row["url"].lower()]
    assert (offsite["url"], offsite["status"]) == ("http://other.test/x", "skipped")
    assert offsite["reason"].startswith("offsite")


def test_pages_are_decoded_as_a_browser_does(serve, project):
    def declared_in_meta(charset, link):
        html = f'<meta charset="{charset}"><a href="{link}">link</a>'
        return Reply(html.encode(charset), content_type="text/html")

    site = serve()
    site.fallback = page()
    site.routes |= {
        "/": page("/bom", "/gbk", "/sjis"),
        "/bom": Reply('\ufeff<a href="/café">link</a>', content_type="text/html; charset=latin1"),
        "/gbk": declared_in_meta("gbk", "/中"),
        "/sjis": declared_in_meta("shift_jis", "/日"),
    }
    project.policy(site)
    project.crawl()

    assert set(site.pages()) - set(site.routes) == {"/caf%C3%A9", "/%E4%B8%AD", "/%E6%97%A5"}


def test_a_trap_is_stopped_and_named(serve, project):
    site = serve({"/": page("/trap/")})
    site.fallback = lambda hit: page("more/") if "/trap/" in hit.target else Reply(status=404)
    project.policy(site, links={"traps": False})  # Its path alone stops it.
    project.crawl()

    assert site.pages() == ["/", *("/trap/" + "more/" * count for count in range(4))]
    assert project.rows(site)["/trap/" + "more/" * 4]["reason"].startswith("trap")


def test_assets_nofollow_and_other_hosts_are_left_alone_until_the_policy_opens_them(serve, project):
    other = serve({"/": page()}, host="127.0.0.2")
    markup = '<a rel="nofollow" href="/by-rel">link</a><img src="/embedded.png">'
    site = serve(
        {
            "/": page("/meta", "/header", "/photo.jpg", other.url(), body=markup),
            "/meta": page("/by-meta", head='<meta name="robots" content="nofollow">'),
            "/header": page("/by-header", headers={"X-Robots-Tag": "nofollow"}),
        }
    )
    project.policy(site)
    project.crawl()
    assert set(site.pages()) == set(site.routes)
    assert other.paths() == []

    links = {"assets": True, "nofollow": False, "offsite": True}
    project.policy(site, links=links, fetch={"allow_private": True})
    project.crawl()
    opened = {"/by-rel", "/by-meta", "/by-header", "/photo.jpg", "/embedded.png"}
    assert set(site.pages()) - set(site.routes) == opened
    assert other.pages() == ["/"]
