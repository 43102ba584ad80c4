"""Links are found, decoded and resolved as a browser would."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlpolicy.content.html.links import MAX_LINKS, Links, is_html, read_links, redirect_target
from crawlpolicy.content.html.parse import MAX_LINK_BYTES
from crawlpolicy.urls import resolve

SITE = "http://example.com"
PAGE = f"{SITE}/dir/page"


def read(body, content_type="text/html", robots_tag=(), **options):
    body = body.encode() if isinstance(body, str) else body
    options = {"agent": "crawlpolicy", "embedded": False, "fragments": False} | options
    return read_links(body, PAGE, content_type, robots_tag, **options)


def paths(urls):
    return [url.removeprefix(SITE) for url in urls]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<a href=b></a><A HREF=' /a\n'></A><a href=b></a>", ["/dir/b", "/a"]),
        ("<area href=/1><iframe src=/2></iframe><frame src=/3>", ["/1", "/2", "/3"]),
        (f"<!--{'x' * 5000}--><base href=/other/><a href=a>", ["/other/a"]),
        ("<base href=/other/><a href='#top'>", ["/other/"]),
        ("<a href='#top'></a><a href=''></a><a name=x></a>", []),
        ("<a href='http://[bad'></a><a href=/good>", ["/good"]),
        ("<a href='/index.php?/topic/1/'></a>", ["/index.php?/topic/1/"]),
        ("<a href='/i?a'></a><a href='/%e6%97%a5'></a>", ["/i?a", "/%e6%97%a5"]),
        ("<a href=/a/./b></a><a href=HTTP://EXAMPLE.com:80/a/b#x></a>", ["/a/b"]),
        ("<a href='/?a=1&amp;b=2&copy=3'>", ["/?a=1&b=2&copy=3"]),
        ("<a href='http://user:secret@example.com/a'>", ["/a"]),
        ("<a href=' JavaScript:go()'></a><a href='data:,x'></a>", []),
        ("<a href='mailto:a@example.com'>", ["mailto:a@example.com"]),
        ("<!-- <a href=/a> --><script>'<a href=/b>'</script><img src=/c>", []),
        ("<link rel=NEXT href=/2><link rel=alternate hreflang=de href=/de>", ["/2", "/de"]),
        ("<link rel=canonical href=/a><link rel='alternate stylesheet' href=/b>", []),
        ("<link rel=alternate type=application/rss+xml hreflang=de href=/feed>", []),
        ("<link rel=search href=/s><link rel=search type=application/xml href=/o>", ["/s"]),
    ],
)
def test_links_are_distinct_absolute_and_in_order(html, expected):
    assert paths(read(html).plain) == expected


def test_fragments_stay_when_asked_for():
    assert paths(read("<a href=/a#1></a><a href=/a#2>", fragments=True).plain) == ["/a#1", "/a#2"]


def test_what_a_page_embeds_is_read_only_when_asked_for():
    html = (
        "<link rel=stylesheet href=/s><script src=/j></script><video poster=/p></video>"
        "<img src='data:,x' srcset='/w_1,h_2/a 1x,/b, /c 3x'>"
    )
    assert read(html) == Links()
    found = read(html, embedded=True).embedded
    assert paths(found) == ["/s", "/j", "/p", "/w_1,h_2/a", "/b", "/c"]


def test_a_link_is_nofollow_only_if_every_mention_is():
    links = read(
        "<a rel='ugc NoFollow' href=/a></a><a rel=nofollow href=/b></a><a href=/b></a>"
        "<a rel=nofollowing href=/c></a>"
    )
    assert (paths(links.plain), paths(links.nofollow)) == (["/b", "/c"], ["/a"])


@pytest.mark.parametrize(
    ("meta", "headers", "noindex", "nofollow"),
    [
        ("name=ROBOTS content='NoIndex, Follow'", [], True, False),
        ("name=robots content=none", [], True, True),
        ("name=CrawlPolicy content=nofollow", [], False, True),
        ("name=crawl content=none", [], False, False),
        ("name=description content=nofollow", [], False, False),
        ("name=robots content", [], False, False),
        ("name=robots content='max-image-preview: none'", [], False, False),
        ("", ["noindex", "nofollow"], True, True),
        ("", ["CrawlPolicy: noindex, nofollow"], True, True),
        ("", ["otherbot: noindex, nofollow"], False, False),
        ("", ["otherbot: noindex", "nofollow"], False, True),
        ("", ["otherbot: noindex, crawlpolicy: nofollow"], False, True),
        ("", ["unavailable_after: Friday, 25-Jun-10 15:00:00 GMT, nofollow"], False, True),
    ],
)
def test_directives_count_only_when_addressed_to_us(meta, headers, noindex, nofollow):
    links = read(f"<meta {meta}><a href=/a>", robots_tag=headers)
    assert links.noindex is noindex
    assert (paths(links.plain), paths(links.nofollow)) == (
        ([], ["/a"]) if nofollow else (["/a"], [])
    )


def test_other_bodies_have_no_links_but_may_be_noindex():
    assert read("<a href=/a>", "application/pdf", ["noindex"]) == Links(noindex=True)


def test_a_meta_refresh_is_a_link_unless_it_reloads_the_page():
    links = read("<meta http-equiv=Refresh content='0; URL=/new#top'>")
    assert links == Links(plain=(f"{SITE}/new",), refresh=f"{SITE}/new")
    assert read("<meta http-equiv=refresh content=30>") == Links()


@pytest.mark.parametrize(
    ("body", "charset", "expected"),
    [
        ("\ufeff<a href=/é?é>".encode(), "iso-8859-1", "/%C3%A9?%C3%A9"),
        ("<a href=/é?é>".encode("utf-16"), "utf-8", "/%C3%A9?%C3%A9"),
        ("<a href=/é?é>".encode(), "no-such-charset", "/%C3%A9?%C3%A9"),
        ("<a href=/é?é€>".encode("cp1252"), '"ISO-8859-1"', "/%C3%A9?%E9%80"),
        (b"<a href='/?&#26085;'>", "latin1", "/?%26%2326085%3B"),
        ("<meta charset=gbk><a href=/日?日>".encode("gbk"), "", "/%E6%97%A5?%C8%D5"),
        ("<meta charset=Shift_JIS><a href=/表?表>".encode("cp932"), "", "/%E8%A1%A8?%95\\"),
    ],
)
def test_a_path_is_sent_in_utf8_and_a_query_in_the_pages_encoding(body, charset, expected):
    assert paths(read(body, f"text/html; charset={charset}").plain) == [expected]


@pytest.mark.parametrize("extra", [0, 1])
def test_links_past_the_limit_are_cut_and_flagged(extra):
    links = read("".join(f"<a href=/{n}></a>" for n in range(MAX_LINKS + extra)))
    assert (len(links.plain), links.truncated) == (MAX_LINKS, bool(extra))


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("Text/HTML; charset=utf-8", b"", True),
        ("application/xhtml+xml", b"<?xml", True),
        ("", b"\xef\xbb\xbf\n<!DOCTYPE html>", True),
        ("", b"%PDF-1.7", False),
        ("text/plain", b"<html>", False),
    ],
)
def test_the_body_is_sniffed_only_without_a_type(content_type, body, expected):
    assert is_html(content_type, body) is expected


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("/café".encode(), f"{SITE}/caf%C3%A9"),
        (b"/caf\xe9", f"{SITE}/caf%E9"),
        (b"next?a", f"{SITE}/dir/next?a"),
        (b"//other.example", "http://other.example/"),
        (b"http://[bad", None),
        (b" ", None),
    ],
)
def test_a_location_is_read_as_a_browser_reads_it(location, expected):
    assert redirect_target(location, PAGE) == expected


PIECES = [b"<a href=", b"<base href=", b"<meta name=robots ", b"content", b"<img srcset=", b">"]
PIECES += [b"<meta charset=iso-2022-kr>", b"'", b"?", b"#", b"//", b"@", b"&#0;", b"\xff", b"\0"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=30))
def test_any_body_gives_distinct_urls_without_fragments(pieces):
    links = read(b"".join(pieces), embedded=True)
    urls = links.plain + links.nofollow + links.embedded
    assert len(set(urls)) == len(urls)
    assert not any("#" in url for url in urls)


URL_PARTS = st.sampled_from(
    ["a", "/", "//", "\\", ".", "..", "?", ":", "http:", "https:", " ", "%2e"]
)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(*[st.lists(URL_PARTS, min_size=1, max_size=5).map("".join)] * 2)
def test_a_link_that_many_pages_share_is_resolved_for_each_of_them(path, reference):
    options = {"agent": "crawlpolicy", "embedded": False, "fragments": False}
    for url in PAGE, resolve(f"{SITE}/{path}"):
        links = read_links(f'<a href="{reference}">'.encode(), url, "text/html", (), **options)
        assert links.plain == tuple(filter(None, [resolve(reference, url)]))


def test_a_long_base_or_countless_tags_cut_a_page_short():
    base = f"/{'x' * 1_000_000}/"
    links = read(f"<base href={base}>" + "".join(f"<a href={n}></a>" for n in range(100)))
    assert (len(links.plain), links.truncated) == (MAX_LINK_BYTES // len(base), True)

    links = read("<a href=/first></a>" + "<div>" * 1_100_000 + "<a href=/last></a>")
    assert (paths(links.plain), links.truncated) == (["/first"], True)


def test_a_refresh_inside_noscript_is_a_link_and_no_redirect():
    html = '<head><noscript><meta http-equiv="Refresh" content="0; URL=/plain"></noscript></head>'
    assert read(html) == Links(plain=(f"{SITE}/plain",))
