"""Reasons as released stores hold them, and what the code makes of each."""

import pytest

from crawlpolicy.causes import Cause, advice_for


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


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("U was skipped (robots_txt: U could not be read (dns: not found))", Cause.DNS),
        ("U was skipped (robots_txt: disallowed)", Cause.ROBOTS_DISALLOWED),
        ("U was skipped (robots_txt: U could not be read (who knows))", Cause.ROBOTS_TXT),
        ("U failed (tls: the certificate is not accepted (self-signed))", Cause.TLS),
        ("sitemap U was not read (HTTP 503), and 2 more", Cause.HTTP_5XX),
        ("http://a.test/(dns) failed (HTTP 403: Forbidden)", Cause.HTTP_403),
        ("U was blocklisted (HTTP 404 (in 3 runs in a row))", Cause.HTTP_404),
        ("render: the browser did not start", Cause.RENDER),
        ("stopped by hand", Cause.OTHER),
        (None, Cause.OTHER),
    ],
)
def test_a_sentence_gets_the_advice_of_its_innermost_cause(sentence, cause):
    assert advice_for(sentence) == cause.advice
