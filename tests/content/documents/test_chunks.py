"""How a document is split."""

import random

import pytest

from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.chunks import chunks_of
from tests.support.chunks import convert, lost_text, missing_anchors

URL = "https://site.test/page"


def split(text, size=100, path="page.md", anchors=()):
    return chunks_of(URL, "Title", text.encode(), path, anchors, size)


def texts(*arguments, **options):
    return [chunk.text for chunk in split(*arguments, **options)]


def test_chunks_follow_the_headings_and_cite_the_nearest_real_anchor():
    html = (
        '<main><p>Lead</p><h1 id="top">Tea</h1><h2 id="s 2">Green_tea</h2><p>One</p>'
        '<pre># no heading</pre><h3>Plain</h3><p>Two</p><h2><a name="B"></a>Black</h2><p>Three</p>'
    )
    _, chunks = convert(html.encode())

    assert [(chunk.url.removeprefix(URL), chunk.headings) for chunk in chunks] == [
        ("", ()),
        ("#s%202", ("Tea", "Green_tea")),
        ("#s%202", ("Tea", "Green_tea", "Plain")),
        ("#B", ("Tea", "Black")),
    ]


def test_a_heading_within_a_pdf_page_cites_that_page():
    anchors = [Anchor(2, "Page 1", "page=1"), Anchor(2, "Page 3", "page=3")]
    chunks = split("## Page 1\n\na\n\n### Part\n\nb\n\n## Page 3\n\nc\n", anchors=anchors)

    assert [chunk.url.partition("#")[2] for chunk in chunks] == ["page=1", "page=1", "page=3"]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("See [the `a[0]` item](https://a.test/x).", "See the `a[0]` item."),
        ('[![Logo](https://a.test/l.png)](https://a.test/ "Home")', "Logo"),
        ("`f[0](x)` and \\[a\\](b)", "`f[0](x)` and \\[a\\](b)"),
        ("```\n[a](b)\n```", "```\n[a](b)\n```"),
    ],
)
def test_link_targets_are_left_out_but_code_is_not_touched(markdown, expected):
    assert texts(markdown) == [expected]


@pytest.mark.parametrize(
    ("path", "head", "line", "tail"),
    [
        ("a.md", "| A | B |\n| --- | --- |\n", "| row {} | cell |", ""),
        ("a.md", "```python\n", "    print({})", "\n```"),
        ("a.csv", "a,b\n", "row {},cell", ""),
    ],
)
def test_each_piece_of_a_long_block_has_its_head_and_whole_lines(path, head, line, tail):
    lines = [line.format(n) for n in range(30)]
    pieces = texts(head + "\n".join(lines) + tail + "\n", path=path)

    assert len(pieces) > 1
    assert all(piece.startswith(head) and piece.endswith(tail) for piece in pieces)
    assert "\n".join(p.removeprefix(head).removesuffix(tail) for p in pieces).split("\n") == lines


def test_code_and_rows_that_only_just_fit_are_not_cut():
    code, row = f"```\n{'a ' * 22}a\n\n{'b ' * 22}b\n```", f"| {'c ' * 46}| d |"
    pieces = texts(f"# Head\n\nText\n\n{code}\n\n| A | B |\n| - | - |\n{row}\n")

    assert {code, row} <= set(pieces)


def test_an_edit_of_one_section_changes_only_its_chunks():
    page = "# A\n\none\n\n## B\n\n{}\n\n## C\n\nthree\n\n## C\n\nfour\n"
    before, after = split(page.format("two")), split(page.format("Much more. " * 30))

    assert {chunk.headings for chunk in set(before) ^ set(after)} == {("A", "B")}
    assert len({chunk.id for chunk in after}) == len(after)


@pytest.mark.parametrize("seed", range(20))
def test_chunks_hold_all_the_text_within_their_size(seed):
    dice = random.Random(seed)
    shapes = [
        '<h2 id="h{n}">{w}</h2>',
        "<h3>{w}</h3>",
        '<p>{w} <a href="/x">{w}</a></p>',
        "<ul><li>{w}<pre>{w}\n\n# {w}</pre></li></ul>",
        '<blockquote><h4 id="h{n}">{w}</h4><pre>{w}\n{w}</pre></blockquote>',
        "<table><tr><th>{w}<th>b<tr><td>{w}<td>c<tr><td>d<td>{w}</table>",
    ]
    words = (" ".join(f"w{dice.random()}" for _ in range(dice.randint(1, 20))) for _ in range(12))
    html = "<main>" + "".join(dice.choice(shapes).format(n=n, w=w) for n, w in enumerate(words))
    document, chunks = convert(html.encode(), size=(size := dice.choice([100, 300])))

    assert max(len(chunk.text) for chunk in chunks) <= size
    assert lost_text(document, chunks) is None
    assert missing_anchors(html, chunks) == set()
