"""The pagination and the assets that warming reads from a page."""

import pytest

from crawlpolicy.content.assets import assets_in_css
from crawlpolicy.content.html.links import read_links

SITE = "https://shop.test"


def read(html, path="/"):
    options = {"agent": "a", "embedded": False, "fragments": False}
    return read_links(
        html.encode(), SITE + path, "text/html", (), **options, pagination=True, assets=True
    )


@pytest.mark.parametrize(
    ("path", "href", "text", "is_pagination"),
    [
        ("/", "/page/2/", "Older", True),
        ("/tag/tea/page/2/", "/tag/tea/", "Newer", True),
        ("/?cat=3", "/?cat=3&paged=2", "Older", True),
        ("/", "/?query-7-page=2", "Older", True),
        ("/teas?colour=red", "/teas?p=2&colour=red", "2", True),
        ("/post/", "/post/2/", "2", True),
        ("/news.html", "/news-2.html", "2", True),
        ("/", "/?p=12", "A post", False),
        ("/", "/2024/05/12/", "12", False),
        ("/teas", "/teas?per_page=48", "48", False),
        ("/teas", "/teas?page=2&sort=price", "2", False),
        ("/teas", "/pots/page/2/", "2", False),
    ],
)
def test_pagination(path, href, text, is_pagination):
    found = read(f'<a href="{href}">{text}</a>', path).pagination

    assert found == ((SITE + href,) if is_pagination else ())


def test_each_asset_has_the_type_as_which_a_browser_loads_it():
    html = """<base href=/s/><link rel=preload as=font href=f><link rel=preload as=fetch href=no>
    <link rel=next href=n><script type=module src=m></script><script nomodule src=no></script>
    <picture><source srcset="a 1x,b 2x"><img src="data:," data-src=c></picture>
    <p style="background: URL(d)"><video poster=e><source src=no></video><img src="">"""
    links = read(html)

    names = {
        kind: [url.removeprefix(f"{SITE}/s/") for url in u] for kind, u in links.assets.items()
    }
    assert names == {"font": ["f"], "module": ["m"], "image": list("abcde")}
    assert links.pagination == (f"{SITE}/s/n",)


def test_css_comments_strings_and_obsolete_fonts_are_passed_over():
    css = """/* url(no) */ @import url("a") screen; p {content: "url(no)"; mask: url( b\\)c )}
    @font-face {src: url(no.eot?); src: url(f) format("woff2")}
    p {background: image-set("d" 1x type("image/avif"))}"""

    expected = [("style", "a"), ("image", "b)c"), ("font", "f"), ("image", "d")]
    assert list(assets_in_css(css)) == expected
