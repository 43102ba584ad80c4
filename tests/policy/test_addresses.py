"""URLs and site patterns as people type them."""

import pytest

from crawlpolicy.policy.addresses import clean_site, clean_url


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" HTTP://Example.COM\xa0", "http://example.com/"),
        ("example.com/a?b", "https://example.com/a?b"),
        ("//example.com", "https://example.com/"),
        ("localhost:8000/a", "https://localhost:8000/a"),
        ("http://[::1]:80/a/./b", "http://[::1]/a/b"),
        ("bücher.example/a b", "https://xn--bcher-kva.example/a%20b"),
        ("example.com/@me?u=http://a.com", "https://example.com/@me?u=http://a.com"),
    ],
)
def test_a_typed_url_is_cleaned(typed, url):
    assert clean_url(typed) == url


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "no host"),
        ("/sitemap.xml", "no host"),
        ("ftp://example.com/", "not a web URL"),
        ("htps://example.com/", "not a web URL"),
        ("https//example.com/", "not a web URL"),
        ("me:pw@example.com", "user name or password"),
        ("http://[bad", "not a valid URL"),
        ("https://*.example.com/", "not a valid URL"),
        ("https://a.com/,https://b.com/", "more than one URL"),
        ("https://a.com/ https://b.com/", "more than one URL"),
        pytest.param("a.com/" + "x" * 9000, "at most", id="long"),
    ],
)
def test_what_is_no_web_url_is_refused(typed, cause):
    with pytest.raises(ValueError, match=cause):
        clean_url(typed)


@pytest.mark.parametrize(
    ("typed", "site"),
    [
        ("*", "*"),
        ("*.*", "*.*"),
        ("HTTPS://Example.COM./", "example.com"),
        ("*.Example?.com", "*.example?.com"),
        ("*.Bücher.example", "*.xn--bcher-kva.example"),
        ("faß.example", "xn--fa-hia.example"),
        ("127.0.0.*", "127.0.0.*"),
        ("[0:0::1]", "[::1]"),
    ],
)
def test_a_site_is_spelled_like_the_hosts_it_matches(typed, site):
    assert clean_site(typed) == site


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("http://a.com:8080/", "limits go by host name"),
        ("[::1]:80", "limits go by host name"),
        ("a.com/search/*", "has a path"),
        ("bü*.example", "non-ASCII"),
        ("a.com, b.com", "not a host name"),
        (".example.com", "not a host name"),
        ("*..example.com", "not a host name"),
        ("", "not a host name"),
    ],
)
def test_a_site_that_could_never_match_is_refused(typed, cause):
    with pytest.raises(ValueError, match=cause):
        clean_site(typed)
