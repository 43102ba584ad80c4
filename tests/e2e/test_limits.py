"""Past each limit of docs/limits.md, a process with little memory says why and goes on."""

import gzip
import os
import re
import resource
import socketserver
import sys
import threading
import zlib
from contextlib import suppress
from itertools import repeat

import brotli
import pytest

from crawlpolicy.content.html.links import MAX_LINKS
from crawlpolicy.crawl.map.redirects import MAX_REDIRECTS
from crawlpolicy.crawl.seeding.sitemaps import MAX_NESTING
from crawlpolicy.downloader.http1.parser import MAX_HEAD_BYTES
from crawlpolicy.policy.limits import MAX_POLICY_BYTES, MAX_URL_LIST_BYTES
from tests.support import Reply, kind, page, redirect, robots, sitemap_index
from tests.support.system import let_time_pass

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MEMORY = 1_000_000_000
BOMB_MEGABYTES = 2000
MEGABYTE = b" " * 1_000_000
GZIP_HEADER = gzip.compress(b"")[:10]
OK = b"HTTP/1.1 200 OK\r\n"


def capped(project, *arguments, expect=0):
    process = project.start("crawlpolicy", *arguments)
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY, MEMORY))
    return process.wait(expect)


def deflated(megabytes, piece=MEGABYTE):
    """A stream without an end. After a full flush a block stands alone, so it can be repeated."""
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return (packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH)) * megabytes


def gzip_bomb(start=b"", piece=MEGABYTE):
    return GZIP_HEADER + deflated(1, start) + deflated(BOMB_MEGABYTES, piece)


def brotli_bomb():
    packer = brotli.Compressor(quality=1)
    return (
        packer.process(MEGABYTE)
        + packer.flush()
        + (packer.process(MEGABYTE) + packer.flush()) * BOMB_MEGABYTES
    )


def encoded(body, encoding="gzip"):
    return Reply(body, headers={"Content-Encoding": encoding})


def drip(start, piece):
    yield start
    while True:
        let_time_pass(0.1)
        yield piece


STREAMS = {
    "/endless": lambda: [[OK + b"\r\n"], repeat(MEGABYTE)],
    "/endless-headers": lambda: [[OK], repeat(b"X-A: " + b"a" * 1000 + b"\r\n")],
    "/endless-line": lambda: [[OK + b"X-A:"], repeat(MEGABYTE)],
    "/dripping": lambda: [drip(OK + b"\r\n", b" ")],
    "/dripping-headers": lambda: [drip(OK, b"X-A: b\r\n")],
    "/hanging": lambda: [drip(b"", b"")],
}


@pytest.fixture
def streamer(cleanup):
    """The origin of a server whose responses never end."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            path = self.rfile.readline().decode().split()[1]
            while self.rfile.readline().strip():
                pass
            missing = [[Reply(status=404, headers={"Connection": "close"}).encode()]]
            with suppress(OSError):
                for part in STREAMS[path]() if path in STREAMS else missing:
                    for piece in part:
                        self.wfile.write(piece)
                        if over.is_set():
                            return

    over = threading.Event()
    server = cleanup.enter_context(socketserver.ThreadingTCPServer(("127.0.0.2", 0), Handler))
    cleanup.callback(over.set)
    cleanup.callback(server.shutdown)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return "http://{}:{}".format(*server.server_address)


def faults(project):
    return {
        row["url"]: None if row["status"] == "fetched" else row["reason"] for row in project.map()
    }


def test_a_page_past_a_limit_fails_alone(serve, project, streamer):
    bombs = {
        "/gzip": encoded(gzip_bomb()),
        "/deflate": encoded(deflated(BOMB_MEGABYTES), "deflate"),
        "/br": encoded(brotli_bomb(), "br"),
        "/zstd": encoded(zstd.compress(MEGABYTE) * BOMB_MEGABYTES, "zstd"),
        "/big": page("/behind", body="x" * 2_000_000),
    }
    site = serve(bombs | {"/robots.txt": robots(), "/fits": page(body="x" * 1_900_000)})
    site.fallback = lambda hit: redirect(hit.target + "x")
    slow = ["/dripping", "/dripping-headers", "/hanging"]
    too_many_headers = f"bad answer: over {MAX_HEAD_BYTES:,} bytes of headers"
    expected = (
        {site.url(path): "too large: over fetch.max_size" for path in bombs}
        | {streamer + path: "timeout: no whole answer within fetch.timeout" for path in slow}
        | {streamer + path: too_many_headers for path in ["/endless-headers", "/endless-line"]}
        | {f"{streamer}/endless": "too large: over fetch.max_size", site.url("/fits"): None}
    )
    project.policy(
        kind("static_list", urls=[*expected, site.url("/r")]),
        fetch={"timeout": "5s", "retries": 0, "max_size": "2MB"},
        impact={"site": "*", "concurrency": 8},
        breaker={"error_rate": "100%"},
    )
    capped(project, "run", "shop.yaml")

    found = faults(project)
    assert {url: found[url] for url in expected} == expected
    assert found[site.url("/r" + "x" * MAX_REDIRECTS)].startswith("too many redirects")
    assert site.url("/behind") not in found


def test_a_robots_txt_or_a_sitemap_past_a_limit_is_named_and_the_rest_go_on(
    serve, project, streamer
):
    secret = project.write("secret.txt", "hidden")
    laughs = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(10))
    entities = f'<!ENTITY a0 "x">{laughs}<!ENTITY file SYSTEM "{secret.as_uri()}">'
    site = serve({"/robots.txt": robots(), "/before": page(), "/beside": page()})
    entities += f'<!ENTITY web SYSTEM "{site.url("/entity")}">'
    locs = "".join(
        f"<url><loc>/{loc}</loc></url>" for loc in ["&a10;", "&file;", "&web;", "beside"]
    )
    unpacked = "it is larger than 100,000,000 bytes unpacked"
    empty_block = b"\0\0\0\xff\xff"
    sitemaps = {
        "/sitemap-encoded": (encoded(gzip_bomb()), "too large: over the limit for sitemaps"),
        "/sitemap.gz": (gzip_bomb(b"<urlset><url><loc>/before</loc></url>"), unpacked),
        "/sitemap.gz.gz": (gzip_bomb(GZIP_HEADER, empty_block * 200_000), unpacked),
        "/sitemap-junk.gz": (gzip_bomb(piece=b"a\n" * 500_000), "of its entries are unusable"),
        "/sitemap-entities": (
            f"<!DOCTYPE a [{entities}]><urlset>{locs}</urlset>",
            "&a10; is unknown",
        ),
    }
    site.routes |= {path: reply for path, (reply, _) in sitemaps.items()}
    site.routes["/sitemap.xml"] = sitemap_index(*sitemaps, f"{streamer}/endless", "/sitemap-")
    site.fallback = lambda hit: sitemap_index(hit.target + "x")
    causes = {site.url(path): cause for path, (_, cause) in sitemaps.items()}
    causes[f"{streamer}/endless"] = "too large: over the limit for sitemaps"
    causes[site.url("/sitemap-" + "x" * MAX_NESTING)] = "past the limit"

    closed = {
        "too large: over the limit for robots.txt, 16,000,000 bytes": encoded(gzip_bomb()),
        "more than a day between requests": robots("User-agent: *", "Crawl-delay: 1e300"),
    }
    hosts = {
        cause: serve({"/robots.txt": reply}, host="127.0.0.3") for cause, reply in closed.items()
    }
    project.policy(
        kind("sitemap", urls=[site.url("/sitemap.xml")]),
        *hosts.values(),
        fetch={"allow_private": True},
    )
    output = capped(project, "run", "shop.yaml").output

    assert sorted(site.pages()) == ["/before", "/beside"]
    for url, cause in causes.items():
        assert re.search(rf"sitemap {re.escape(url)}[: ].*{cause}", output), url
    found = faults(project)
    for cause, host in hosts.items():
        assert host.paths() == ["/robots.txt"]
        assert cause in found[host.url()]


def test_a_page_of_countless_links_or_tags_is_read_in_part(serve, project):
    links = page("/first", *(f"mailto:{number}" for number in range(MAX_LINKS)), "/last")
    site = serve({"/": links, "/first": "<h1>deep</h1>" + "<div>" * 500_000})
    project.policy(site, labels={"target": "url", "when": {"selector": "h1"}, "set": {"a": "b"}})

    assert f"limit of {MAX_LINKS:,} links" in capped(project, "run", "shop.yaml").output
    assert site.pages() == ["/", "/first"]


DOUBLINGS = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
POLICIES = {
    "size": ("#" * (MAX_POLICY_BYTES + 1), f"larger than the limit of {MAX_POLICY_BYTES:,} bytes"),
    "nesting": ("a: " + "[" * 100_000, "nested more than"),
    "values": (f"a0: &a0 [x, x]\n{DOUBLINGS}", "expands to more than"),
    "characters": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 40_000}]", "expands to more than"),
    "URL list": (
        "seeds: {kind: static_list, params: {file: urls.txt}}",
        f"urls.txt is larger than the limit of {MAX_URL_LIST_BYTES:,} bytes",
    ),
}


@pytest.mark.parametrize("limit", POLICIES)
def test_a_policy_past_a_limit_is_refused(project, limit):
    text, cause = POLICIES[limit]
    project.write("shop.yaml", text)
    os.truncate(project.write("urls.txt", ""), 2 * MEMORY)

    [problem] = capped(project, "validate", "shop.yaml", expect=2).output.splitlines()
    assert cause in problem
