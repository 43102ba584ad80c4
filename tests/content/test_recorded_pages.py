"""Links and Markdown of recorded pages, which scrapy-mock replays as Scrapy responses.

The pages are the demo shop's. Run this file with Python to record them again.
"""

from pathlib import Path

import pytest
import requests
import vcr

from crawlpolicy.content.documents.convert import make_document
from crawlpolicy.content.html.links import read_links
from crawlpolicy.demo.site import serve

CASSETTE = Path(__file__).with_name("recorded_pages.yaml")
SHOP = "http://shop.test"
MENU = ["/", "/teas/", "/guides/", "/about", "/cart/"]
LINKS = {
    "/": ["/teas/assam", "/teas/darjeeling", "/teas/earl-grey", "/shop"],
    "/about": ["/shipping", "/teapot.svg", "https://example.com/"],
    "/teas/sencha": ["/guides/brewing"],
    "/guides/brewing": ["/guides/water"],
}
MARKDOWN = {
    "/teas/sencha": ["# Sencha", "75 °C", f"[How to brew it]({SHOP}/guides/brewing)"],
    "/guides/brewing": ["# Brewing", f"try cooler [water]({SHOP}/guides/water) before"],
    "/about": ["# About", "[another site](https://example.com/)"],
}


class OneCassette(vcr.VCR):
    """Replays all tests from one file. scrapy-mock would name a file after each test."""

    def use_cassette(self, path):
        return super().use_cassette(str(CASSETTE))


@pytest.fixture
def vcr_settings():
    return OneCassette(record_mode="none")


@pytest.fixture
def url(path):
    return SHOP + path


@pytest.mark.parametrize("path", LINKS)
def test_a_pages_links_are_found_once_and_in_order(response, path):
    links = read_links(
        response.body, response.url, "text/html", (), agent="a", embedded=True, fragments=False
    )

    assert [link.removeprefix(SHOP) for link in links.plain] == MENU + LINKS[path]
    assert f"{SHOP}/style.css" in links.embedded


@pytest.mark.parametrize("path", MARKDOWN)
def test_a_pages_markdown_has_its_content_without_the_menu_or_footer(response, path):
    document = make_document(
        response.url, response.body, "text/html", select=(), drop=(), redact=str
    )
    markdown = document.content.decode()

    assert document.title == response.css("title::text").get()
    assert [part for part in MARKDOWN[path] if part not in markdown] == []
    assert "[Guides]" not in markdown
    assert response.css("footer::text").get() not in markdown


def record():
    def as_shop(request):
        request.uri = SHOP + request.path
        return request

    CASSETTE.unlink(missing_ok=True)
    recorder = vcr.VCR(before_record_request=as_shop, decode_compressed_response=True)
    with serve() as origin, recorder.use_cassette(str(CASSETTE)):
        for path in LINKS:
            requests.get(origin + path, timeout=10).raise_for_status()


if __name__ == "__main__":
    record()
