"""Retries, odd responses, TLS and identity."""

import gzip
import os
from contextlib import suppress
from pathlib import Path
from threading import Event

from benchmarks.nginx import free_port
from tests.support import Reply, chain, in_turn, kind, page, require


def test_passing_faults_are_retried_after_a_delay_and_final_ones_are_not(serve, project):
    site = serve(
        {
            "/flaky": in_turn(Reply(status=502), page()),
            "/dropped": in_turn(Reply(drop=True), page()),
            "/broken": Reply(status=500),
            "/gone": Reply(status=404),
        }
    )
    site.routes["/"] = page(*site.routes)
    project.policy(site)
    project.crawl()

    rows = project.rows(site)
    assert {path: (row["status"], row["http_status"]) for path, row in rows.items()} == {
        "/": ("fetched", 200),
        "/flaky": ("fetched", 200),
        "/dropped": ("fetched", 200),
        "/broken": ("failed", 500),
        "/gone": ("failed", 404),
    }
    assert len(site.hits_on("/gone")) == 1
    tries = {"/": 1, "/flaky": 2, "/dropped": 2}
    checks = [len(site.hits_on(path)) - count for path, count in tries.items()]
    assert min(checks) >= 0
    assert sum(checks) <= 2, "a health check for each repeated failure of /broken"
    first, second, third = site.hits_on("/broken")
    assert second.start - first.end >= 0.7
    assert third.start - second.end >= 1.4


def test_a_bad_certificate_gets_no_request_unless_verification_is_off(serve, project, authority):
    trusted = serve(chain("/", "/a"), host="127.0.0.2", tls=authority.issue("127.0.0.2"))
    misnamed = serve(chain("/", "/a"), host="127.0.0.3", tls=authority.issue("other.test"))
    # This run also leaves robots.txt in the store, which spares the next ones 30 s of tries.
    project.policy(trusted, misnamed, fetch={"verify_tls": False})
    project.crawl()
    assert trusted.pages() == misnamed.pages() == ["/", "/a"]

    trusted.forget()
    misnamed.forget()
    project.policy(trusted, misnamed, fetch={"retries": 0})
    project.crawl(expect=1)
    assert trusted.paths() == misnamed.paths() == []

    project.env["SSL_CERT_FILE"] = str(authority.certificate)
    project.crawl()
    assert trusted.pages() == ["/", "/a"]
    assert misnamed.paths() == []
    row = project.rows(misnamed)["/"]
    assert row["status"] == "failed"
    assert "certificate" in row["reason"].lower()


def test_plain_http_to_a_port_for_https_is_named_as_that(project, nginx, authority, tmp_path):
    authority.issue("127.0.0.1")
    pem, port = authority.certificate.with_name("server.pem"), free_port()
    tls = f"listen 127.0.0.1:{port} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};"
    nginx(tmp_path, tls)
    origin = f"http://127.0.0.1:{port}"
    project.policy(origin, kind("sitemap", urls=[f"{origin}/sitemap.xml"]))
    project.crawl(expect=1)

    reasons = [seed["reason"] for seed in project.show()["seeds"]]
    assert ["try https://" in reason for reason in reasons] == [True, True]


def test_every_request_carries_the_policys_identity_and_no_cookie(serve, project):
    site = serve({"/": page("/a", headers={"Set-Cookie": "seen=1"}), "/a": page()})
    project.policy(site, fetch={"user_agent": "shopbot/2", "headers": {"X-Team": "007"}})
    project.crawl()

    assert site.paths() == ["/robots.txt", "/", "/a"]
    sent = {tuple(map(hit.headers.get, ["User-Agent", "X-Team", "Cookie"])) for hit in site.hits}
    assert sent == {("shopbot/2", "007", None)}


def test_a_crawl_listens_on_no_port(serve, project):
    require(Path("/proc/net/tcp"))
    looked = Event()
    site = serve({"/": page(hold=looked)})
    policy = project.policy(site)
    crawl = project.start("scrapy", "crawl", "site", "-a", f"policy={policy}")
    crawl.wait_until(site.pages)

    assert site.port in listening_ports(os.getpid())
    assert listening_ports(crawl.pid) == set()
    looked.set()
    crawl.wait()


def listening_ports(pid):
    own = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            own.add(str(descriptor.readlink()))
    tables = [table for table in map(Path, ["/proc/net/tcp", "/proc/net/tcp6"]) if table.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    listening = [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]
    return {int(row[1].split(":")[1], 16) for row in listening}


def test_odd_responses_are_read_as_a_browser_would_or_fail_in_plain_words(serve, project):
    packed = gzip.compress(str(list(range(1000))).encode())
    unsized = {"Content-Encoding": "gzip", "Content-Length": None, "Connection": "close"}
    odd = {
        "/long-header": page(headers={"Content-Security-Policy": "x" * 40_000}),
        "/refresh": page(headers={"Refresh": "0; URL='/next'"}),
        "/cut": Reply("x", headers={"Content-Length": 99, "Connection": "close"}),
        "/cut-gzip": Reply(packed[:-20], headers=unsized),
        "/gzip": Reply(packed, headers=unsized),
        "/not-gzip": page(headers={"Content-Encoding": "gzip"}),
        "/nowhere": Reply(status=302),
    }
    site = serve(odd | {"/": page(*odd), "/next": page()})
    project.policy(site, fetch={"retries": 0})

    assert "DOWNLOAD_" not in project.crawl().output
    rows = project.rows(site)
    assert [rows[path]["status"] for path in ("/long-header", "/next", "/gzip")] == ["fetched"] * 3
    for path in "/cut", "/cut-gzip", "/not-gzip", "/nowhere":
        assert rows[path]["reason"].startswith("bad answer: ")
