"""Where a request really goes: `server_ip`, a proxy, and the guard on private addresses."""

import ssl
from contextlib import closing

import pytest

from tests.support import chain, kind, page, redirect, sitemap
from tests.support.proxy import Proxy


def named(site, name, path="/"):
    return site.url(path).replace(site.host, name)


def insisting_on(name, context):
    def check(connection, sent, context):
        return None if sent == name else ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME

    context.sni_callback = check
    return context


def test_server_ip_keeps_host_and_sni_and_still_checks_the_certificate(serve, project, authority):
    tls = insisting_on("shop.test", authority.issue("shop.test"))
    shop = serve(chain("/", "/a"), host="127.0.0.2", tls=tls)
    misnamed = serve(chain("/"), host=shop.host, tls=authority.issue("other.test", shop.host))
    not_a_seed = serve(chain("/"), host=shop.host)
    shop.routes["/a"] = page(named(not_a_seed, "partner.test"))
    project.hosts = {"shop.test": "127.0.0.3", "partner.test": "127.0.0.3"}
    project.env["SSL_CERT_FILE"] = str(authority.certificate)
    project.policy(
        named(shop, "shop.test"),
        named(misnamed, "blog.test"),
        links={"offsite": True},
        fetch={"server_ip": shop.host},
        breaker={"give_up_after": "2s"},
    )
    project.crawl()

    assert shop.paths() == ["/robots.txt", "/", "/a"]
    assert {hit.headers["Host"] for hit in shop.hits} == {f"shop.test:{shop.port}"}
    assert misnamed.paths() == not_a_seed.paths() == []
    rows = project.rows()
    assert rows[named(shop, "shop.test", "/a")]["status"] == "fetched"
    assert "certificate" in rows[named(misnamed, "blog.test")]["reason"]


def test_a_server_ip_map_sends_each_host_to_its_most_specific_address(serve, project):
    names = ["www.shop.test", "api.shop.test", "blog.test"]
    sites = {name: serve(chain("/", "/a"), host=f"127.0.0.{n}") for n, name in enumerate(names, 2)}
    project.hosts = {"blog.test": "127.0.0.4"}
    project.policy(
        *(named(site, name) for name, site in sites.items()),
        fetch={"server_ip": {"*.shop.test": "127.0.0.2", "api.shop.test": "127.0.0.3"}},
    )
    project.crawl()

    for name, site in sites.items():
        assert site.pages() == ["/", "/a"]
        assert {hit.headers["Host"] for hit in site.hits} == {f"{name}:{site.port}"}


@pytest.mark.parametrize("backend", ["sqlite"])  # It searches the store's file.
def test_a_proxy_carries_everything_and_alone_sees_its_password(serve, project, authority, cleanup):
    password = "open-sesame-4711"
    sites = {
        "plain.test": serve(chain("/", "/a"), host="127.0.0.2"),
        "secure.test": serve(
            chain("/", "/a"), host="127.0.0.3", tls=authority.issue("secure.test")
        ),
    }
    proxy = cleanup.enter_context(closing(Proxy(sites, "warmer", password)))
    project.env["SSL_CERT_FILE"] = str(authority.certificate)
    policy = project.policy(
        *(named(site, name) for name, site in sites.items()),
        "https://refused.test/",
        fetch={"proxy": f"http://warmer:{password}@127.0.0.1:{proxy.port}"},
        breaker={"give_up_after": "2s"},
    )
    project.scrapy_crawl("-L", "DEBUG", "-o", "pages.jsonl")

    assert {("GET", "plain.test"), ("CONNECT", "secure.test")} <= set(proxy.asked)
    for site in sites.values():
        assert site.paths() == ["/robots.txt", "/", "/a"]
        assert not any("Proxy-Authorization" in hit.headers for hit in site.hits)
    assert "proxy" in project.rows()["https://refused.test/"]["reason"]
    written = {path for path in project.folder.rglob("*") if path.is_file()} - {policy}
    assert project.folder / ".crawlpolicy/store.db" in written
    for secret in password, proxy.token:
        assert [path for path in written if secret.encode() in path.read_bytes()] == []


def test_a_private_address_is_reached_only_when_the_policy_names_it(serve, project):
    seed, allowed, inner = (serve(chain("/"), host=f"127.0.0.{n}") for n in (2, 3, 4))
    inner.fallback = page()
    names = ["linked.test", "redirected.test", "listed.test", "a.wild.test"]
    project.hosts = dict.fromkeys(names, inner.host) | {"allowed.test": allowed.host}
    linked, redirected, listed, wild = (named(inner, name) for name in names)
    seed.routes |= {
        "/": page(inner.url(), linked, wild, "/away", named(allowed, "allowed.test")),
        "/away": redirect(redirected),
        "/sitemap.xml": sitemap(listed),
    }
    allow = [{"hostname": "allowed.test"}, {"hostname": "*.wild.test"}]
    seeds = [seed, kind("sitemap", urls=[seed.url("/sitemap.xml")])]
    sections = {
        "filters": [kind("url_patterns", allow=allow, default_allow=True)],
        "links": {"offsite": True},
    }
    project.policy(*seeds, **sections)
    project.crawl()

    assert inner.paths() == []
    assert allowed.pages() == ["/"]
    rows = project.rows()
    for url in inner.url(), linked, redirected, listed, wild:
        assert rows[url]["status"] == "skipped"
        assert rows[url]["reason"].startswith("private_address"), rows[url]

    project.policy(*seeds, **sections, fetch={"allow_private": True})
    project.crawl()
    reached = {hit.headers["Host"] for hit in inner.hits_on("/")}
    assert reached == {f"{name}:{inner.port}" for name in [inner.host, *names]}
