"""Reasons as released stores hold them, and what the code makes of each."""

import pytest

from crawlpolicy.causes import Cause


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("recrawl: not due until 2026-01-01 10:00Z", Cause.RECRAWL),
        ("recrawl: any other wording", Cause.RECRAWL),
        ("robots_txt: disallowed", Cause.ROBOTS_DISALLOWED),
        ("robots_txt: http://a.test/robots.txt could not be read (HTTP 503)", Cause.ROBOTS_TXT),
        ("connection: refused", Cause.CONNECTION_REFUSED),
        ("connection: closed without an answer", Cause.CONNECTION),
        ("HTTP 404: Not Found", Cause.HTTP_404),
        ("HTTP 410", Cause.HTTP_4XX),
        ("HTTP 502: Bad Gateway", Cause.HTTP_5XX),
        ("a mutator makes it https://a.test/", Cause.RESPELT),
        ("HTTP 301: to https://a.test/", Cause.OTHER),
        ("recrawler: a plug-in's kind", Cause.OTHER),
        (None, Cause.OTHER),
    ],
)
def test_a_reason_has_the_cause_that_it_starts_with(reason, cause):
    assert Cause.of(reason) is cause
