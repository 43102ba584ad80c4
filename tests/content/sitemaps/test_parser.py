"""Sitemaps as sites really serve them."""

import gzip
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from crawlpolicy.content.sitemaps import gzip as unpacking
from crawlpolicy.content.sitemaps import parser as sitemaps
from crawlpolicy.content.sitemaps.parser import (
    MAX_FLAWS,
    ChildSitemap,
    Flaw,
    PageEntry,
    read_sitemap,
)
from crawlpolicy.content.sitemaps.xml import MAX_RECORD, flatten
from crawlpolicy.urls import resolve

SITE = "https://example.com"
DECLARATION = '<?xml version="1.0" encoding="{}"?>\n'


def urlset(*locs):
    entries = "".join(f"<url><loc>{loc}</loc></url>\n" for loc in locs)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</urlset>'


def read(body):
    body = body.encode() if isinstance(body, str) else body
    found = list(read_sitemap(body, f"{SITE}/maps/s.xml?from=1"))
    pages = [entry.url.removeprefix(SITE) for entry in found if isinstance(entry, PageEntry)]
    return pages, [flaw for flaw in found if isinstance(flaw, Flaw)]


CLEAN = urlset(f"{SITE}/p?a=1&amp;b=2", f"{SITE}/café")
TEXT = f"{SITE}/p?a=1&b=2\n{SITE}/café"
SAVED = {
    "plain": CLEAN.encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip twice": gzip.compress(gzip.compress(CLEAN.encode())),
    "gzip in parts": gzip.compress(CLEAN[:90].encode()) + gzip.compress(CLEAN[90:].encode()),
    "gzip amid a script's output": b"\xef\xbb\xbf\n" + gzip.compress(CLEAN.encode()) + b"<!-- -->",
    "blank line": ("\r\n" + DECLARATION.format("UTF-8") + CLEAN).encode(),
    "bom": (DECLARATION.format("UTF-8") + CLEAN).encode("utf-8-sig"),
    "utf-16": (DECLARATION.format("UTF-8") + CLEAN).encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-be"),
    "utf-16 in name only": (DECLARATION.format("UTF-16") + CLEAN).encode(),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-32 without bom": CLEAN.encode("utf-32-le"),
    "latin-1": (DECLARATION.format("ISO-8859-1") + CLEAN).encode("latin-1"),
    "php warning": f"<br />\n<b>Warning</b>: oops<br />{CLEAN}".encode(),
    "prefixed": CLEAN.replace("<", "<s:").replace("<s:/", "</s:").encode(),
    "text": TEXT.encode(),
    "two texts joined": TEXT.replace("\n", "\n\ufeff").encode(),
    "text from notepad": f"# pages\r\n\r\n {TEXT} \r\n".encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_body_decides_format_and_encoding(form):
    assert read(SAVED[form]) == (["/p?a=1&b=2", "/caf%C3%A9"], [])


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("<loc>/about</loc>", "/about"),
        ("<loc>\n  near\n</loc>", "/maps/near"),
        ("<loc> <![CDATA[/a?b&amp;c&d]]> </loc>", "/a?b&amp;c&d"),
        ("<loc>/a?b&#38;c&#x26;d&amp;amp;</loc>", "/a?b&c&d&amp;"),
        ("<image:image><image:loc>/i.png</image:loc></image:image><loc>/a</loc>", "/a"),
        ("<image xmlns='urn:image'><loc>/i.png</loc></image><loc>/a</loc>", "/a"),
        ("<loc note='a>b'>\u200b/a</loc>", "/a"),
        ("<lastmod>yesterday</lastmod><loc>/a</loc>", "/a"),
        ("<!-- <url><loc>/old</loc></url> --><loc>/a</loc>", "/a"),
        ("<title><![CDATA[<url><loc>/no</loc><!--]]></title><loc>/a</loc>", "/a"),
        pytest.param(f"<loc>/a</loc><title>{'x' * 2 * MAX_RECORD}</title>", "/a", id="long"),
    ],
)
def test_an_entry_gives_its_page_only(entry, expected):
    assert read(f"<urlset><url>{entry}</url></urlset>") == ([expected], [])


@pytest.mark.parametrize(
    ("loc", "kept", "cause"),
    [
        (b"/x?a=1&copy=2", ["/x?a=1&copy=2"], "&amp;"),
        (b"/n&ordm;1", ["/n%C2%BA1"], "repaired"),
        (b"example.com/a", ["/a"], "start a URL with https://"),
        (b"/caf\xe9", ["/caf%C3%A9"], "Windows-1252"),
        (b"/&made_up;", [], "&made_up; is unknown"),
        (b"/&#xD800;", [], "no character"),
        (b"", [], "not an http(s) URL"),
        (b"http://[bad", [], "not an http(s) URL"),
        (b"ftp://user:secret@example.com/", [], "'ftp://example.com/'"),
    ],
)
def test_one_bad_entry_spoils_no_other(loc, kept, cause):
    pages, [flaw] = read(urlset("/1?a&amp;b", "HERE", "/2?a&amp;b").encode().replace(b"HERE", loc))
    assert pages == ["/1?a&b", *kept, "/2?a&b"]
    assert cause in flaw.message
    assert not flaw.fatal


def test_an_index_gives_child_sitemaps():
    body = b"<sitemapindex><sitemap><loc>/a.xml</loc></sitemap></sitemapindex>"
    assert list(read_sitemap(body, f"{SITE}/")) == [ChildSitemap(f"{SITE}/a.xml")]


@pytest.mark.parametrize(
    "feed",
    [
        f"<rss><channel><link>/</link><item><link>/a</link><guid>{SITE}/no</guid></item>"
        f"<item><guid>{SITE}/b</guid></item></channel></rss>",
        "<rdf:RDF><items/><item rdf:about='x'><link>/a</link></item>"
        "<item><link>/b</link></item></rdf:RDF>",
        "<feed><link href='/'/><entry><link rel='edit' href='/no'/><link href='/a'/></entry>"
        '<entry><source><link href="/no"/></source><link href="/b" rel="alternate"/></entry>'
        "</feed>",
        "<feed><entry><source xml:lang='en'><link href='/no'/></source><link href='/a'/></entry>"
        "<entry><content src='x'/><link title='>' href='/b'/></entry></feed>",
    ],
)
def test_a_feed_gives_its_items_and_not_itself(feed):
    assert read(feed) == (["/a", "/b"], [])


@pytest.mark.parametrize(
    "body",
    [
        f"{SITE}/b\t2024-01-02\n{SITE}/a",
        f"{SITE}/b {SITE}/c\n{SITE}/a",
    ],
)
def test_what_only_looks_like_a_url_is_skipped(body):
    pages, [flaw] = read(body)
    assert pages == ["/a"]
    assert flaw.message.startswith("skipped")


def test_a_file_cut_anywhere_gives_the_whole_entries_and_a_flaw():
    locs = ["/first", "/second"]
    body = urlset(*locs)
    for cut in range(len(body)):
        pages, flaws = read(body[:cut])
        assert pages == [loc for loc in locs if f"{loc}</" in body[:cut]]
        assert flaws[-1].fatal is (not pages)


@pytest.mark.parametrize("write", [urlset, lambda *urls: "\n".join(urls)])
def test_cut_gzip_gives_no_half_url(write):
    expected = [f"/{n}/end" for n in range(9000)]
    packed = gzip.compress(write(*(SITE + path for path in expected)).encode())
    assert read(packed) == (expected, [])
    pages, flaws = read(packed[: len(packed) // 2])
    assert len(pages) > 3000
    assert pages == expected[: len(pages)]
    assert flaws[-1] == Flaw("its gzip data is cut off")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \n", "empty"),
        (b"<!DOCTYPE html><html><p>Not found: <urlset>", "HTML page"),
        (b"<Error><Code>AccessDenied</Code></Error>", "AccessDenied"),
        (b"Not found", "no usable URL"),
        (b"\x1f\x8bnot gzip at all", "damaged"),
    ],
)
def test_a_body_with_nothing_usable_is_fatal(body, cause):
    pages, flaws = read(body)
    assert pages == []
    assert flaws[-1].fatal
    assert cause in flaws[-1].message


@pytest.mark.parametrize("body", ["<urlset></urlset>", "<urlset xmlns='urn:x' />"])
def test_a_valid_sitemap_may_be_empty(body):
    assert read(body) == ([], [Flaw("it lists no usable URL")])


def test_flaws_are_capped_and_the_rest_counted():
    pages, flaws = read(urlset(*[""] * (MAX_FLAWS + 5), "/a"))
    assert pages == ["/a"]
    assert flaws[MAX_FLAWS:] == [Flaw("5 more entries have flaws")]


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (sitemaps, "MAX_SITEMAP_BYTES", 100, "it is larger than 100 bytes unpacked"),
        (sitemaps, "MAX_ENTRIES", 1, "it has more than 1 entries"),
        (sitemaps, "MAX_UNUSABLE", 1, "more than 1 of its entries are unusable"),
        (unpacking, "MAX_GZIP_MEMBERS", 1, "its gzip data has more than 1 parts"),
    ],
)
def test_what_came_before_a_limit_is_kept(monkeypatch, module, limit, value, message):
    monkeypatch.setattr(module, limit, value)
    body = urlset("/a", "", "", "", "/b").encode()
    pages, flaws = read(gzip.compress(body[:100]) + gzip.compress(body[100:]))
    assert pages == ["/a"]
    assert flaws[-1] == Flaw(message)


@pytest.mark.parametrize("size", range(1, 12))
def test_markers_are_seen_across_chunks(size):
    text = "<a><!-- <![CDATA[ -->b<![CDATA[<&-->]]]>c</a>"
    chunks = [text[start : start + size] for start in range(0, len(text), size)]
    assert "".join(flatten(chunks)) == "<a>b&lt;&amp;-->]c</a>"


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=4).map("".join)


ASIDES = joined(
    "\r\n", "<!-- <url><loc>/no</loc> -->", "<i:loc>/no</i:loc>", "<i:a><![CDATA[<url><!--]]></i:a>"
)
PATHS = joined("a", "語", "?", "]", "&amp;", "amp;", "&#x26;", "<![CDATA[&amp;<]]>", "<!-- -->")
ENTRIES = st.builds(
    "<url{0}>{1}<loc{0}> /{2}</loc>{1}</url>".format,
    st.sampled_from(["", "\n", ' a=">"']),
    ASIDES,
    PATHS,
)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(ENTRIES, min_size=1, max_size=20),
    st.sampled_from(["utf-8", "utf-16"]),
    st.sampled_from([bytes, gzip.compress]),
    st.integers(1, 50),
)
def test_well_formed_xml_is_read_as_lxml_reads_it_in_any_chunks(entries, codec, pack, chunk):
    xml = f'<urlset xmlns:i="urn:i">{" " * 1024}{"".join(entries)}</urlset>'
    locs = etree.fromstring(xml).iter("loc")
    expected = [PageEntry(resolve(loc.xpath("string()"), SITE)) for loc in locs]
    with patch.object(unpacking, "CHUNK", chunk), patch.object(sitemaps, "CHUNK", 50):
        assert list(read_sitemap(pack(xml.encode(codec)), f"{SITE}/")) == expected


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text("aé語😀/?&<>'\"=;%", max_size=8), min_size=1, max_size=10),
    st.sampled_from([("urlset", "url", PageEntry), ("sitemapindex", "sitemap", ChildSitemap)]),
    st.sampled_from([None, "sm"]),
    st.sampled_from(["utf-8", "utf-16", "iso-8859-1", "ascii"]),
    st.sampled_from([str, etree.CDATA]),
)
def test_a_sitemap_or_index_that_lxml_wrote_is_read_as_lxml_reads_it(
    paths, form, prefix, codec, wrap
):
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    root_tag, entry_tag, finding = form
    root = etree.Element(f"{{{namespace}}}{root_tag}", nsmap={prefix: namespace})
    for path in paths:
        entry = etree.SubElement(root, f"{{{namespace}}}{entry_tag}")
        # CDATA has no character references, so it can hold only what the encoding can.
        text = wrap(f"{SITE}/{path}") if codec.startswith("utf") else f"{SITE}/{path}"
        etree.SubElement(entry, f"{{{namespace}}}loc").text = text
    body = etree.tostring(root, encoding=codec, xml_declaration=True, pretty_print=True)

    locs = etree.fromstring(body).iter(f"{{{namespace}}}loc")
    expected = [finding(resolve(loc.text, SITE)) for loc in locs]
    assert list(read_sitemap(body, f"{SITE}/")) == expected
