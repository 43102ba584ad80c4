"""What a server sees of the contact, the client certificate and the proxy, and odd responses."""

import gzip
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.nginx import HOST, free_port, serve_folder
from tests.support import Reply, chain, in_turn, kind, page, redirect, require, sitemap
from tests.support.proxy import Proxy


def test_the_contact_is_on_every_kind_of_request(serve, project):
    form = '<form method="post"><input name="user"><input type="password" name="pass"></form>'
    welcome = Reply(status=302, headers={"Location": "/", "Set-Cookie": "session=0123456789"})
    site = serve({"/": page(), "/sitemap.xml": lambda hit: sitemap(site.url("/"))})
    site.routes["/login"] = lambda hit: welcome if hit.method == "POST" else form
    login = {"url": site.url("/login"), "fields": {"user": "ann", "pass": "open-sesame"}}
    project.policy(
        kind("sitemap", urls=[site.url("/sitemap.xml")]),
        fetch={"contact": "bot@example.com", "user_agent": "Mine/1"},
        simulation={"roles": [{"name": "member", "login": login}], "devices": ["mobile"]},
    )
    project.crawl()

    assert {"/robots.txt", "/sitemap.xml", "/login", "/"} <= set(site.paths())
    assert "POST" in {hit.method for hit in site.hits}
    assert "Android" in site.hits_on("/")[-1].headers["User-Agent"]
    for hit in site.hits:
        assert hit.headers["User-Agent"].endswith("Mine/1 (bot@example.com)")
        assert hit.headers["From"] == "bot@example.com"


def test_only_the_seed_hosts_are_shown_the_certificate(serve, project, authority, cleanup):
    require("nginx")
    port, site = free_port(), serve()
    site.routes |= {"/": page("/away"), "/away": redirect(f"https://other.test:{port}/other")}
    site.routes["/other"] = page()
    cert, key = authority.write("nginx", "shop.test", "other.test")
    servers = "".join(
        f"""server {{
            listen {HOST}:{port} ssl; server_name {name};
            ssl_certificate {cert}; ssl_certificate_key {key};
            ssl_client_certificate {authority.certificate}; ssl_verify_client {mode};
            location / {{
                proxy_pass {site.origin};
                proxy_set_header X-Client "$host $ssl_client_verify";
            }}
        }}"""
        for name, mode in (("shop.test", "on"), ("other.test", "optional"))
    )
    cleanup.enter_context(serve_folder(Path("unused"), http=servers))
    project.hosts = {"shop.test": HOST, "other.test": HOST}
    project.env["SSL_CERT_FILE"] = str(authority.certificate)
    files = dict(zip(("cert", "key"), map(str, authority.write("crawler")), strict=True))
    project.policy(
        f"https://shop.test:{port}/",
        links={"offsite": True},
        fetch={"client_certificate": files, "allow_private": True},
    )
    project.crawl()

    assert site.pages() == ["/", "/away", "/other"]
    assert {hit.headers["X-Client"] for hit in site.hits} == {
        "shop.test SUCCESS",
        "other.test NONE",
    }


@pytest.mark.parametrize(
    ("scheme", "is_in_policy"),
    [("socks5://", False), ("https://", False), ("", False), ("socks5h://", True)],
)
def test_each_kind_of_proxy_carries_the_crawl(
    serve, project, authority, cleanup, scheme, is_in_policy
):
    sites = {
        "plain.test": serve(chain("/", "/a")),
        "secure.test": serve(chain("/", "/a"), tls=authority.issue("secure.test")),
    }
    tls = authority.issue(HOST) if scheme == "https://" else None
    proxy = cleanup.enter_context(closing(Proxy(sites, "me", "open-sesame", tls)))
    address = f"{scheme}me:open-sesame@{HOST}:{proxy.port}"
    project.env["SSL_CERT_FILE"] = str(authority.certificate)
    if not is_in_policy:
        project.env |= {"http_proxy": address, "https_proxy": address}
    fetch = {"proxy": address} if is_in_policy else {}
    project.policy("http://plain.test/", "https://secure.test/", fetch=fetch)
    project.crawl()

    for site in sites.values():
        assert site.paths() == ["/robots.txt", "/", "/a"]
        assert not any("Proxy-Authorization" in hit.headers for hit in site.hits)


def test_an_unknown_kind_of_proxy_ends_the_run_with_the_remedy(serve, project):
    site = serve(chain("/"))
    project.env["http_proxy"] = f"socks4://me:open-sesame@{HOST}:{site.port}"
    project.policy(site)
    assert "in http_proxy, write a proxy as" in project.crawl(expect=1).output
    asked = project.cli("test", "shop.yaml", site.url(), expect=1).output
    assert "in http_proxy, write a proxy as" in asked
    assert "Traceback" not in asked
    assert site.hits == []
    assert project.files_with("open-sesame") == []

    del project.env["http_proxy"]
    project.crawl()
    assert site.paths() == ["/robots.txt", "/"]


def test_cut_off_and_compressed_bodies(serve, project, authority):
    def packed(body):
        body = gzip.compress(body)
        headers = {"Content-Length": None, "Transfer-Encoding": "gzip, chunked"}
        return Reply(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body), headers=headers)

    cut = Reply("<p>Half a", headers={"Content-Length": None, "Connection": "close"})
    routes = {
        "/": packed(b'<a href="/once">a</a><a href="/always">b</a><a href="/huge">c</a>'),
        "/once": in_turn(cut, page()),
        "/always": cut,
        "/huge": packed(bytes(5_000_000)),
    }
    site = serve(routes, tls=authority.issue(HOST))
    project.env["SSL_CERT_FILE"] = str(authority.certificate)
    project.policy(site, fetch={"max_size": "100kB", "retries": 1})
    project.crawl()

    rows = project.rows(site)
    assert rows["/once"]["status"] == "fetched"
    # A third request is the health check that the failures of /always bring about.
    assert len(site.hits_on("/once")) in (2, 3)
    assert rows["/always"]["status"] == "failed"
    assert "close_notify" in rows["/always"]["reason"]
    assert rows["/huge"]["reason"].startswith("too large")
