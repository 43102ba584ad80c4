"""URL patterns and exclusions."""

import pytest

from crawlpolicy.scope.filters import Exclude
from crawlpolicy.scope.patterns import UrlPattern, compile_url_pattern


@pytest.mark.parametrize(
    ("entry", "hit", "miss"),
    [
        ("/docs/*", "http://a.com:81/docs/x?y", "http://a.com/docs"),
        ("/docs{/*}?", "http://a.com/docs", "http://a.com/docsx"),
        ("/find?q=*", "http://a.com/find?q=1", "http://a.com/find"),
        (r"/*\?sort=*", "http://a.com/x?sort=1", "http://a.com/x"),
        (r"/c\+\+/*", "http://a.com/c++/x", "http://a.com/c/x"),
        (r"/Special\:Search", "http://a.com/Special:Search", "http://a.com/Specialist"),
        ("/books/:id", "http://a.com/books/1", "http://a.com/books/1/2"),
        ("a.com/docs/*", "https://a.com/docs/x", "https://b.com/docs/x"),
        ("https://*.a.com", "https://w.a.com/x", "https://a.com/x"),
        (UrlPattern(hostname="{*.}?a.com"), "https://a.com/", "https://a.com.evil.net/"),
        (UrlPattern(pathname="*.pdf"), "https://a.com/x/y.pdf", "https://a.com/pdf"),
    ],
)
def test_a_url_pattern_matches_as_the_standard_says(entry, hit, miss):
    pattern = compile_url_pattern(entry)
    assert pattern.test(hit)
    assert not pattern.test(miss)


@pytest.mark.parametrize(
    ("entry", "remedy"),
    [
        ("/c++/*", "backslash"),
        ("{pathname: /c++/*}", "backslash"),
        ("/wiki/Special:Search", "named group"),
        ("/*?sort=*", "does not start the query"),
        ("'*.pdf'", "a host or a path"),
        ("{pathname: docs/*}", "starts with /"),
        ("{path: /a}", 'did you mean "pathname"?'),
        ("{}", "matches every URL"),
        pytest.param("/a" * 5000, "at most", id="long"),
    ],
)
def test_a_url_pattern_that_would_mislead_is_refused(problems, entry, remedy):
    (problem,) = problems(
        f"filters:\n kind: url_patterns\n params:\n  deny:\n  - /a\n  - {entry}\n"
    )
    assert problem.startswith("p.yaml:6: ")
    assert remedy in problem


def test_excluded_urls_are_normalised_and_keep_a_final_star():
    urls = Exclude.Params(urls=["A.com/x", "HTTP://a.com:80/é/* ", "https://a.com*"]).urls
    assert urls == ("https://a.com/x", "http://a.com/%C3%A9/*", "https://a.com/*")
