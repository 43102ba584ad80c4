"""A page's tree holds the text that a browser would show."""

import pytest

from crawlpolicy.content.html.parse import (
    MAX_OPEN_TAGS,
    has_element,
    parse_html,
    parse_whole_html,
)


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("<p>é€".encode(), "text/html; charset=utf-8"),
        ("<p>é€".encode("cp1252"), 'text/html; charset="ISO-8859-1"'),
        ("<meta charset=iso-8859-15><p>é€".encode("iso-8859-15"), "text/html; charset=nonsense"),
        ("<meta charset=koi8-r><p>é€".encode(), "text/html; charset=utf-8"),
        ("<p>é€".encode("utf-8-sig"), "text/html; charset=latin1"),
        ("<p>é€".encode("utf-16"), "text/html"),
    ],
)
def test_the_byte_order_mark_beats_the_header_which_beats_the_page(body, content_type):
    assert parse_html(body, content_type).body.text() == "é€"


def test_a_selector_matches_elements_not_text():
    assert has_element(b"<body class='home logged-in'>", "text/html", "body.logged-in")
    assert not has_element(b"<body class=not-logged-in>logged-in", "text/html", "body.logged-in")


@pytest.mark.parametrize(("tag", "count"), [(b"<div>", MAX_OPEN_TAGS), (b"<br>", 20_000)])
def test_only_the_start_of_a_page_past_the_limits_is_parsed(monkeypatch, tag, count):
    monkeypatch.setattr("crawlpolicy.content.html.parse.MAX_ELEMENTS", 20_000)
    body = b"<h1>start</h1>" + tag * count + b"<h2>end</h2>"
    assert parse_html(body, "text/html").text() == "start"
    assert parse_whole_html(body, "text/html") is None
