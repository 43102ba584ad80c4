"""The record judges every crawl, so it must see a rude client for what it is."""

import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection, RemoteDisconnected
from threading import Event

import pytest

from tests.support import Reply, in_turn, redirect, wait_until
from tests.support.system import let_time_pass


def get(site, target="/", timeout=30):
    with closing(HTTPConnection(site.host, site.port, timeout=timeout)) as connection:
        connection.request("GET", target)
        return connection.getresponse()


def test_requests_that_overlap_are_seen_to(serve):
    release = Event()
    site = serve({"/": Reply(hold=release)})
    with ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            pool.submit(get, site)
        wait_until(lambda: len(site.hits) == 4)
        assert site.peak_concurrency() == 4
        assert site.shortest_rest() < 0
        release.set()


def test_a_delay_is_never_measured_short_even_after_a_time_out(serve):
    site = serve({"/slow": Reply(delay=30)})
    with pytest.raises(TimeoutError):
        get(site, "/slow", timeout=0.2)
    let_time_pass(0.05)
    get(site)
    wait_until(lambda: site.hits[0].end < time.monotonic())
    assert site.shortest_rest() >= 0.05
    assert site.peak_concurrency() == 1
    assert [hit.status for hit in site.hits] == [None, 404]


def test_targets_and_headers_pass_untouched(serve):
    site = serve({"//a/./%e6?": in_turn(Reply(drop=True), redirect("/café".encode()))})
    with pytest.raises(RemoteDisconnected):
        get(site, "//a/./%e6?")
    assert get(site, "//a/./%e6?").headers["Location"].encode("latin-1") == "/café".encode()


def test_tls_is_trusted_only_through_the_authority(serve, authority):
    site = serve({"/": "hello"}, tls=authority.issue("127.0.0.1"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with closing(HTTPSConnection(site.host, site.port, context=context)) as connection:
        with pytest.raises(ssl.SSLCertVerificationError):
            connection.connect()
        connection.close()
        context.load_verify_locations(authority.certificate)
        for _ in range(2):
            connection.request("GET", "/")
            assert connection.getresponse().read() == b"hello"
