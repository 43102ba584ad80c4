"""Which parts of a page reach its document. Every KEEP must, and no DROP may."""

import json

import pytest

from crawlpolicy.content.documents.markdown import to_markdown

PROSE = (
    "The harbour opened in spring, after three years of work, and the first boats came in on the "
    "morning tide. Its wall is built of granite from the quarry above the town, with no mortar."
)
MENU = "".join(f"<li class=menu-item><a href=/{n}>DROP {n}</a>" for n in range(12))
COMMENTS = "".join(
    f"<li class=comment><b>DROP {n}</b><p>DROP I went there last year, and it was lovely."
    for n in range(6)
)


def text(html, **options):
    options = {"select": (), "drop": (), "redact": str, **options}
    return to_markdown("https://e.test/a", html.encode(), "text/html", **options).text


def story(paragraphs):
    return "".join(f"<p>KEEP {n}. {PROSE}</p>" for n in range(paragraphs))


def in_a_site(html):
    """Surround it with enough of a site that the model judges the page."""
    columns = "".join(f"<div class=col-{n}><p>DROP All rights reserved.</div>" for n in range(8))
    return (
        f"<div class=site-header><ul class=menu>{MENU}</ul></div><div class=page>{html}</div>"
        f"<div class=site-footer>{columns}</div>"
    )


PAGES = {
    "teaser in an aside": "<div id=content>{}</div><aside><article><p>DROP</article></aside>",
    "teaser in a sidebar": "<div class=sidebar><article><p>DROP</article></div><div>{}</div>",
    "heading in a header": "<header><h1>KEEP</h1></header><article>{}</article>",
    "heading before main": "<div class=hero><h1>KEEP</h1></div><main>{}</main>",
    "heading by a menu": "<header><nav>DROP</nav><h1>KEEP</h1></header><article>{}</article>",
    "logo": "<header><h1><a href=/>DROP</a></h1></header><article>{}</article>",
    "comments": f"<main><article>{{}}</article><section id=comments><ol>{COMMENTS}</ol></section>",
    "comments within": f"<article>{{}}<div class=commentList><ul>{COMMENTS}</ul></div></article>",
    "cookies": f"<div class=cookie-banner><p>DROP {PROSE}</div><div>{{}}</div>",
    "consent": f"<main>{{}}<div id=gdpr_consent><p>DROP {PROSE}</div></main>",
    "related": f"<main>{{}}<div class=related-posts><h2>DROP</h2><p>DROP {PROSE}</div></main>",
    "recommended": "<article>{}<ul class=recommended><li><a href=/b>DROP</a></ul></article>",
    "a topic is no role": "<article class='post tag-cookies has-comments'>{}</article>",
    "a wrapper is no sidebar": "<div class=sidebar-layout><h1>KEEP</h1>{}</div>",
    "a section on comments": "<main>{}<h2 id=comments>KEEP</h2><p>KEEP Begin one with a #.</main>",
    "code, tables and short lines": (
        "<main><h1>KEEP</h1>{}<h2>KEEP</h2><div class=highlight><pre>KEEP</pre></div>"
        "<table><tr><th>KEEP<tr><td>KEEP</table><ul><li><a href=/b>KEEP</a></ul><p>KEEP</main>"
    ),
    "questions": "<div class=text>{}"
    + "<div class=card-header>KEEP Is it open?</div><div class=card-body>KEEP It is.</div>" * 3
    + f"<p>KEEP {PROSE}</div>",
    "a restaurant's menu": "<main>{}<ul class=menu><li>KEEP Soup, $4<li>KEEP Pie, $9</ul></main>",
    "pictures": "<article><figure><img src=KEEP.png></figure>{}<p><img src=KEEP.jpg></article>",
}


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(
    ("around", "length"), [(str, 1), (str, 20), (in_a_site, 3), (in_a_site, 20)]
)
def test_the_content_is_kept_and_the_rest_is_not(name, around, length):
    html = around(PAGES[name].format(story(length)))
    made = text(html)
    assert (made.count("KEEP"), made.count("DROP")) == (html.count("KEEP"), 0)


@pytest.mark.parametrize("around", [str, in_a_site])
@pytest.mark.parametrize(
    "post",
    [
        "<article class=post><div class=post-body>{}</div></article>",
        "<div class=comment><div class=comment-body>{}</div></div>",
    ],
)
def test_the_posts_of_a_forum_are_its_content(around, post):
    posts = "".join(post.format(f"<p>KEEP {n}. {PROSE}") for n in range(8))
    made = text(around(f"<h1>KEEP</h1><div class=thread>{posts}</div>"))
    assert (made.count("KEEP"), made.count("DROP")) == (9, 0)


def test_a_manual_keeps_its_lists_of_links_and_sections_of_any_name():
    links = "".join(f"<li class=toctree-l1><a href=/{n}>KEEP</a>" for n in range(40))
    html = f"<div role=main><ul>{links}</ul>{story(9)}<section id=cookies><p>KEEP</section></div>"
    assert (
        text("<meta name=generator content='Docutils 0.19'>" + in_a_site(html)).count("KEEP") == 50
    )


def test_the_text_for_browsers_without_scripts_counts_when_it_is_all_there_is():
    assert text(f"<div id=app></div><noscript>{story(4)}</noscript>").count("KEEP") == 4
    assert text("<div id=app></div><noscript>Turn on JavaScript.</noscript>") == ""


@pytest.mark.parametrize("wrap", [lambda item: item, lambda item: {"@graph": [item]}])
def test_a_product_has_its_declared_description_once(wrap):
    data = json.dumps(wrap({"@type": "Product", "description": "<p>Holds two litres &amp; pours."}))
    html = f"<script type=application/ld+json>{data}</script><main><h1>Jug</h1><p>$9</p>"
    expected = "# Jug\n\n$9\n\nHolds two litres & pours."
    assert text(html).replace("\\", "") == expected
    assert text(html + "<p>Holds two litres &amp; pours.").replace("\\", "") == expected


@pytest.mark.parametrize(
    "data", ["{", "[" * 5000, '{"@type": "Product", "description": 1}'], ids=len
)
def test_broken_json_ld_costs_nothing(data):
    assert text(f"<script type=application/ld+json>{data}</script><p>a") == "a"


def test_landmarks_and_select_take_an_element_whole():
    html = f"<main>{story(3)}<div class=related>other</div></main>"
    assert "other" not in text(html)
    assert "other" in text(html, extract="landmarks")
    assert "other" in text(html, select=["main"])
