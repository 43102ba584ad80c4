"""How a body ends and is decoded, over real sockets and on both event loops."""

import asyncio
import gzip
import socket
import ssl
import threading
import zlib
from contextlib import closing, contextmanager, suppress

import pytest
import uvloop

from crawlpolicy.downloader.http1.codings import PIECE_BYTES
from crawlpolicy.downloader.http1.dialing import Endpoint, Route, dial
from crawlpolicy.downloader.http1.errors import BadResponse, CutOff, ProxyFault
from crawlpolicy.downloader.resolver import Resolver
from tests.support import Reply
from tests.support.proxy import Proxy

HOST = "127.0.0.1"
TEXT = b"<p>text</p>" * 9000
PACKED = gzip.compress(TEXT)
both_loops = pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])


async def fetch(route, authority=None):
    def tls(shows_certificate):
        return ssl.create_default_context(cafile=authority and authority.certificate)

    async with asyncio.timeout(20):
        with closing(await dial(route, Resolver(), tls)) as connection:
            await connection.send(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n", has_body=True)
            return [piece async for piece in connection.body()]


@contextmanager
def answering(response, tls=None, *, notifies=False):
    def answer():
        stream = listener.accept()[0]
        with tls.wrap_socket(stream, server_side=True) if tls else stream as stream:
            stream.recv(4096)
            with suppress(OSError):
                stream.sendall(response)
                if notifies:
                    stream.unwrap()

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield Route(Endpoint(HOST, listener.getsockname()[1], bool(tls)))


def coded(codings, body):
    if codings.lower().endswith("chunked"):
        parts = [body[start : start + 100] for start in range(0, len(body), 100)]
        body = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])
    head = f"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nTransfer-Encoding: {codings}\r\n\r\n"
    return head.encode() + body


@both_loops
@pytest.mark.parametrize(
    ("head", "notifies"),
    [(b"200 OK", True), (b"200 OK\r\nContent-Length: 2", False), (b"404 Not Found", False)],
)
def test_a_tls_response_with_a_known_end_is_whole(run, authority, head, notifies):
    sent = b"HTTP/1.1 %s\r\n\r\nhi" % head
    with answering(sent, authority.issue(HOST), notifies=notifies) as route:
        assert run(fetch(route, authority)) == [b"hi"]


@both_loops
def test_a_tls_page_without_length_or_close_notify_is_cut_off(run, authority):
    server = answering(b"HTTP/1.1 200 OK\r\n\r\nhi", authority.issue(HOST))
    with server as route, pytest.raises(CutOff, match="close_notify"):
        run(fetch(route, authority))


DECODED = {
    "gzip, chunked": PACKED,
    "X-Gzip\r\nTransfer-Encoding: Chunked": gzip.compress(TEXT[:7]) + gzip.compress(TEXT[7:]),
    "deflate,chunked": zlib.compress(TEXT),
    "gzip": PACKED,
    "identity, chunked": TEXT,
    "chunked, chunked": TEXT,
}


@pytest.mark.parametrize("codings", DECODED)
def test_transfer_codings_are_undone(codings):
    with answering(coded(codings, DECODED[codings])) as route:
        assert b"".join(asyncio.run(fetch(route))) == TEXT


def test_a_compressed_body_comes_in_small_pieces():
    with answering(coded("gzip", gzip.compress(bytes(100 * PIECE_BYTES)))) as route:
        sizes = [len(piece) for piece in asyncio.run(fetch(route))]
    assert (max(sizes), sum(sizes)) == (PIECE_BYTES, 100 * PIECE_BYTES)


@pytest.mark.parametrize(
    ("codings", "body", "cause"),
    [
        ("compress, chunked", b"x", '"compress, chunked" is not supported'),
        ("chunked, gzip", b"x", "not supported"),
        ("gzip, gzip, chunked", b"x", "not supported"),
        ("gzip, chunked", b"plain text", "not compressed as"),
        ("gzip, chunked", PACKED[:-9], "cut off"),
    ],
    ids=range(5),
)
def test_a_coding_that_cannot_be_undone_fails_with_the_cause(codings, body, cause):
    with answering(coded(codings, body)) as route, pytest.raises(BadResponse, match=cause):
        asyncio.run(fetch(route))


@both_loops
@pytest.mark.parametrize("kind", ["http", "https", "socks"])
def test_a_tunnel_carries_tls_and_says_why_it_is_refused(run, kind, serve, authority, cleanup):
    site = serve({"/": Reply(TEXT)}, tls=authority.issue("a.test"))
    tls = authority.issue(HOST) if kind == "https" else None
    proxy = cleanup.enter_context(closing(Proxy({"a.test": site}, "me", "pass:word", tls)))
    route = Route(
        Endpoint(HOST, proxy.port, bool(tls)),
        is_proxied=True,
        is_socks=kind == "socks",
        tunnel_to=Endpoint("a.test", 443, True),
        tunnel_credentials=f"Basic {proxy.token}".encode(),
    )
    assert b"".join(run(fetch(route, authority))) == TEXT
    for credentials in None, b"Basic bWU6bm8=":
        with pytest.raises(ProxyFault, match=r"407|password"):
            run(fetch(route._replace(tunnel_credentials=credentials), authority))
    with pytest.raises(ProxyFault, match=r"502|unreachable"):
        run(fetch(route._replace(tunnel_to=Endpoint("b.test", 443, True)), authority))
    with pytest.raises(ProxyFault if tls else ssl.SSLCertVerificationError, match="certificate"):
        run(fetch(route))
