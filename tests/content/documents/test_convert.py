"""What a response becomes, and what counts as a change to it."""

import pytest
from ruamel.yaml import YAML

from crawlpolicy.content.documents.convert import make_document, source_of
from crawlpolicy.content.documents.markdown import MAX_HTML_BYTES
from crawlpolicy.content.html.parse import MAX_OPEN_TAGS

URL = "https://e.test/docs/a"
SECRET = "s3cret_*&token"


def document(body, content_type="text/html; charset=utf-8", url=URL, select=(), drop=()):
    return make_document(
        url,
        body.encode() if isinstance(body, str) else body,
        content_type,
        select=select,
        drop=drop,
        redact=lambda text: text.replace(SECRET, "GONE"),
    )


def text(html, **options):
    return document(html, **options).content.decode().partition("\n---\n")[2].strip()


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("", ""),
        ("<p>x<main>a<nav>x</nav><script>x</script></main>", "a"),
        ("<p>x<article>a<article>b</article></article><article>c</article>", "a\n\nb\n\nc"),
        ("<header><a href=/>x</a></header><p>a</p><aside>x</aside><footer>x</footer>", "a"),
        ("<header><h1>a</h1></header><section><footer>b</footer></section>", "# a\n\nb"),
        ("<body class=sidebar><form><p>a<button>x</button></form>", "a"),
        ("<div class=highlight-c><pre><b>a</b>\\-b<br>  c</pre></div>", "```c\na\\-b\n  c\n```"),
        ("<pre><code class=language-sh>a</code></pre>", "```sh\na\n```"),
        ("<table><tr><th>a<th>b<tr><td>1|2<td>3", "| a | b |\n| --- | --- |\n| 1\\|2 | 3 |"),
        ("<table><tr><td><h2>a</h2><td><pre>b\n c</pre></table>", "## a\n\n```\nb\n c\n```"),
        ("<table><tr><th colspan=1000>a<tr><td>b", "| a |\n| --- |\n| b |"),
        ("<a href=../b#c>a</a>", "[a](https://e.test/b#c)"),
        ("<base href=/v2/><img src=b.png alt=a>", "![a](https://e.test/v2/b.png)"),
        ("<img src='data:image/png;base64,AA' alt=a> <a href='data:,x'>b</a>", "a b"),
        ("<a href='javascript:x()'>a</a>", "a"),
        ("utf-8 max_depth 3.11 *a* _b_ &lt;i>", r"utf-8 max_depth 3.11 \*a\* \_b\_ \<i\>"),
        (r"<code>a\-b</code> a\-b", r"`a\-b` a\\\-b"),
    ],
)
def test_a_page_becomes_the_markdown_of_its_main_content(html, markdown):
    assert text(html) == markdown


def test_the_first_selector_that_matches_gives_all_its_matches():
    html = "<main>x</main><p class=a>a<i>x</i><p class=b>x<p class=a>b"
    assert text(html, select=[".none", ".a", ".b"], drop=["i"]) == "a\n\nb"
    assert text(html, select=[".none"]) == "x"
    assert text(html, drop=["*"]) == ""


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        ("May 1", "May 2", False),
        ("#id1", "#id2", False),
        ("$19", "$91", True),
        ("Tea", "Teas", True),
        ("/b#", "/c#", True),
        ("#red", "#tan", True),
    ],
)
def test_the_hash_covers_the_title_and_the_main_content(old, new, is_change):
    html = "<title>Tea</title><p>$19 <a href=/b#id1>b</a><pre>[](x#red)</pre><footer>May 1"
    assert (document(html).hash != document(html.replace(old, new)).hash) == is_change


@pytest.mark.parametrize(
    "title", ['a: "b" #c \\', "a\n---\nurl: x", "a\0\x7f\x85\u2028b", "😀", "no"]
)
def test_any_title_stays_one_value_of_the_front_matter(title):
    made = document(f"<title>{title}</title>")
    head = YAML(typ="safe").load(made.content.decode().split("\n---\n")[0])

    assert head == {"url": URL, "title": made.title, "hash": made.hash}
    assert made.title.isprintable()
    assert source_of(made.content) == URL


@pytest.mark.parametrize("content_type", ["text/html", "text/plain"])
def test_a_secret_reaches_neither_the_file_nor_the_hash(content_type):
    html = "<title>{0}</title><p>{0}<a href='?k={0}'>a</a><img src=b alt='{0}'><pre>{0}</pre>"
    assert document(html.format(SECRET), content_type) == document(
        html.format("GONE"), content_type
    )


@pytest.mark.parametrize(
    ("name", "content_type", "body", "suffix"),
    [
        ("a", "application/pdf", b"%PDF-\xff", ".pdf"),
        ("a", "application/octet-stream", b"%PDF-\xff", ".pdf"),
        ("a", "text/plain; charset=latin-1", b"caf\xe9\r\n", ".txt"),
        ("a.md", "text/plain", b"# A", ".md"),
        ("a.md", "application/octet-stream", b"# A", ".md"),
        ("a", "application/octet-stream", b"abc", None),
        ("a.txt", "image/png", b"abc", None),
        ("a.css", "text/css", b"a{}", None),
    ],
)
def test_pdfs_and_texts_are_kept_as_they_are(name, content_type, body, suffix):
    made = document(body, content_type, url=f"https://e.test/{name}")
    assert (made and (made.suffix, made.content)) == (suffix and (suffix, body))


@pytest.mark.parametrize("tags", ["<div>", "<b>", "<table><tr><td>", "<ul><li>"])
def test_deep_nesting_keeps_its_text_up_to_the_limit(tags):
    assert "bottom" in text(tags * 2000 + "bottom")
    assert document(tags * (MAX_OPEN_TAGS + 1)) is None


def test_a_long_page_is_refused_only_past_the_limit():
    assert text("<div><p>a<br></div>" * (MAX_OPEN_TAGS + 1)).count("a") == MAX_OPEN_TAGS + 1
    assert document(b"a" * (MAX_HTML_BYTES + 1)) is None
    assert document(b"<base href=/%b/>" % (b"a" * 100_000) + b"<a href=b>c</a>" * 1000) is None
