"""Each URL has a file of its own, on any disk."""

import re
import unicodedata
from itertools import product
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlpolicy.content.documents.convert import SUFFIXES
from crawlpolicy.sync.names import MAX_PATH_BYTES, path_for
from crawlpolicy.urls import resolve

ORIGINS = [
    "https://e.test",
    "http://e.test",
    "https://e.test:81",
    "https://e.test.",
    "http://[::1]",
]
SEGMENTS = [
    *("", "a", "A", "%61", "a.", ".a", "a.md", "a.MD", "a.md.", "a.md_", "a.pdf", "a.html", "_"),
    *("index", "index.md", "index.pdf", ".pdf", "con", "con_", "NUL.txt", "%2e%2e", "..%2f", "%00"),
    *("a?", "a?x=1", "a-x-1", "a#x", "a%5Cb", "é", "e\u0301", "x" * 300, "x" * 80, "語" * 90),
]


@pytest.mark.parametrize(
    ("url", "suffix", "path"),
    [
        ("https://example.com/docs/intro", ".md", "example.com/docs/intro.md"),
        ("https://example.com/docs/intro.html", ".md", "example.com/docs/intro.html.md"),
        ("https://example.com/3.11/", ".md", "example.com/3.11/index.md"),
        ("https://example.com/a.pdf", ".pdf", "example.com/a.pdf"),
        ("http://example.com:8080/", ".md", "example.com+http+8080/index.md"),
        ("https://example.com/A", ".md", "example.com/a~HASH.md"),
        ("https://example.com/a?x=1", ".md", "example.com/a-x-1~HASH.md"),
        ("https://example.com/caf%C3%A9", ".md", "example.com/café~HASH.md"),
        ("https://example.com/con", ".md", "example.com/con_~HASH.md"),
        ("https://example.com/console", ".md", "example.com/console.md"),
    ],
)
def test_a_name_reads_like_its_url(url, suffix, path):
    assert re.sub("~[0-9a-f]{12}", "~HASH", path_for(url, suffix)) == path


def assert_distinct_and_portable(urls):
    owners = {}
    for url, suffix, unique in product(urls, SUFFIXES[:3], (False, True)):
        path = path_for(url, suffix, unique=unique)
        assert path.endswith(suffix)
        assert len(path.encode()) <= MAX_PATH_BYTES
        for part in path.split("/"):
            assert re.fullmatch(r'(?!\.)[^\x00-\x20<>:"\\|?*]+(?<!\.)', part), path
            assert part.partition(".")[0] not in ("con", "nul", "prn", "aux", "com1", "lpt1")
        assert not PureWindowsPath(path).anchor
        on_disk = PurePosixPath(unicodedata.normalize("NFD", path).casefold())
        assert owners.setdefault(on_disk, (url, unique)) == (url, unique)
    assert not owners.keys() & {folder for path in owners for folder in path.parents}


def test_look_alike_urls_get_distinct_portable_files():
    paths = [*SEGMENTS, *map("/".join, product(SEGMENTS, repeat=2))]
    urls = [f"{ORIGINS[0]}/{path}" for path in paths] + [f"{origin}/a" for origin in ORIGINS]
    assert_distinct_and_portable({*urls, *map(resolve, urls)})


paths = st.lists(st.sampled_from(SEGMENTS) | st.text(max_size=6), max_size=6).map("/".join)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(ORIGINS), paths), max_size=10))
def test_any_urls_get_distinct_portable_files(pairs):
    assert_distinct_and_portable({resolve(f"{origin}/{path}") for origin, path in pairs} - {None})
