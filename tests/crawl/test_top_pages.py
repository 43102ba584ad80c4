"""Counting the most visited pages in access logs."""

import bz2
import gzip
import json
import lzma

import pytest

from crawlpolicy.crawl.seeding import top_pages
from crawlpolicy.crawl.seeding.top_pages import read_top_pages
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import load_policy

SITE = "https://shop.test"


def line(target, status=200, method="GET", agent="Mozilla"):
    request = f"{method} {target} HTTP/1.1"
    return f'192.0.2.1 - - [01/May/2024:10:00:00 +0000] "{request}" {status} 5 "-" "{agent}"\n'


@pytest.fixture
def top(tmp_path):
    def read(*logs):
        for number, data in enumerate(logs):
            (tmp_path / f"log.{number}").write_bytes(data)
        seed = {"kind": "access_log", "params": {"file": f"{tmp_path}/log*", "site": SITE}}
        policy = load_policy(json.dumps({"seeds": [seed]}, indent=1), {})
        found = read_top_pages(policy.seeds[0].params, "crawlpolicy/")
        return [url.removeprefix(SITE) for url in found.urls] + found.problems

    return read


LOG = line("/a") + line("/caf\\xC3\\xA9") * 2


@pytest.mark.parametrize(
    "data",
    [
        LOG.encode(),
        LOG.replace("\n", "\r\n").encode("utf-16"),
        LOG.encode("utf-8-sig"),
        gzip.compress(LOG.encode()),
        gzip.compress(LOG.encode())[:-6],
        b"\0" * 40_000 + LOG.encode(),
        b"\xe9\xff junk\n" + b"x" * 40_000 + b"\n" + LOG.encode() + b'- - "GET /cut',
        bz2.compress(LOG.encode()),
        lzma.compress(LOG.encode()),
        lzma.compress(LOG.encode())[:-12],
        gzip.compress(LOG[:30].encode()) + gzip.compress(LOG[30:].encode()) + b"junk",
        gzip.compress(LOG.encode("utf-16")),
        LOG.encode("utf-16-le"),
        LOG.replace("\n", "\r").encode(),
        LOG.replace("\\xC3\\xA9", "é").encode(),
        "\n".join(json.dumps({"log": each}) for each in LOG.splitlines()).encode(),
    ],
    ids=[
        "plain",
        "utf-16",
        "bom",
        "gzip",
        "cut gzip",
        "copytruncate",
        "damaged",
        "bzip2",
        "xz",
        "cut xz",
        "joined gzip",
        "gzipped utf-16",
        "utf-16 unmarked",
        "cr",
        "raw utf-8",
        "docker",
    ],
)
def test_a_log_as_it_is_really_saved(top, data):
    assert top(data) == ["/caf%C3%A9", "/a"]


def test_in_another_encoding_no_garbled_url_is_requested(top):
    assert top((line("/café") + line("/a", agent="Zoë")).encode("latin-1")) == ["/a"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\x28\xb5\x2f\xfd\0", "a zstd file; unpack it"), (b"\xfd7zXZ" + b"x" * 99, "not read")],
)
def test_a_rotated_file_that_cannot_be_unpacked_is_named(top, data, cause):
    *urls, problem = top(LOG.encode(), data)

    assert urls == ["/caf%C3%A9", "/a"]
    assert "log.1" in problem
    assert cause in problem


def test_reading_stops_at_the_limit_and_says_so(top, monkeypatch, caplog):
    monkeypatch.setattr(top_pages, "MAX_LINES", 1)

    assert top(LOG.encode()) == ["/a"]
    assert "the limit is 1 lines" in caplog.text


def test_the_most_visited_pages_outlast_a_flood_of_distinct_urls(top, monkeypatch):
    monkeypatch.setattr(top_pages, "MAX_COUNTED", 10)

    urls = top((LOG + "".join(line(f"/{number}") for number in range(100))).encode())

    assert urls[0] == "/caf%C3%A9"
    assert len(urls) <= 10


def test_visits_are_summed_over_rotated_files_and_formats(top):
    records = [
        {"request": "GET /b?x=1 HTTP/2.0", "status": "200"},
        {"request": {"method": "GET", "host": "shop.test", "uri": "/b?x=1"}, "status": 304},
        {"request_method": "GET", "uri": "/b", "args": "x=1", "status": 200},
    ]
    as_json = "\n".join(map(json.dumps, records)).encode()

    assert top((line("/a") * 3 + line(f"{SITE}/b?x=1")).encode(), as_json) == ["/b?x=1", "/a"]


def test_only_visitors_safe_and_successful_gets_of_pages_count(top):
    unsafe = ["/logout", "/wp-admin/", "/?_wpnonce=1", "//other.test/", "/a/../b", "/.git/config"]
    unsafe += ["/?s=%3Cscript%3E", "/?id=1'+or+1=1", "/?reset_key=abc", "/?to=me%40shop.test"]
    others = ["http://other.test/b", "@other.test/", "/a.png"]
    log = "".join(map(line, [*unsafe, *others, "/how-to-log-out", "/?s=tea&keyword=pot"]))
    log += line("/b", 404) + line("/b", method="POST") + line("/b", agent="crawlpolicy/1")

    assert top(log.encode()) == ["/how-to-log-out", "/?s=tea&keyword=pot"]


def test_a_missing_log_and_another_kind_of_file_are_named(top):
    with pytest.raises(PolicyError, match="no file matches"):
        top()
    assert "no line is in the common" in top(b"[error] upstream timed out\n")[0]
