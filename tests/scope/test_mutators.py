"""sanitize removes what it is told to, and leaves every other byte alone."""

import pytest

from crawlpolicy.scope.scope import Scope

PAGE = "https://example.com/%e6%97%a5"


@pytest.mark.parametrize(
    ("params", "given", "expected"),
    [
        ("", "?b=%2f+&&a#top", "?b=%2f+&&a"),
        ("", "?", "?"),
        ("", "#a?b", ""),
        ("strip_query: true", "?a=1#top", ""),
        ("drop_params: utm_*", "?b=%2f+&utm_id=1&xutm_id&a", "?b=%2f+&xutm_id&a"),
        ("drop_params: utm_*", "?utm_id=1&", ""),
        ("drop_params: utm_*", "?/topic/1/", "?/topic/1/"),
        ("drop_params: 'f[a]'", "?f%5Ba%5D=1&fa=2", "?fa=2"),
        ("keep_params: [p*], drop_params: print", "?x=p&page=2&print", "?page=2"),
        ("sort_query: true", "?b=2&a=%7e&b=1", "?a=%7e&b=2&b=1"),
    ],
)
def test_sanitize(policy, params, given, expected):
    scope = Scope(policy(f"mutators: {{kind: sanitize, params: {{{params}}}}}"))
    assert scope.judge(PAGE + given).url == PAGE + expected
    assert scope.judge(PAGE + expected).url == PAGE + expected


def test_filters_see_the_mutated_url(policy):
    text = """
        mutators: {kind: sanitize, params: {drop_params: session}}
        filters: {kind: regex_patterns, params: {deny: '\\?'}}
    """
    scope = Scope(policy(text))
    assert scope.judge(f"{PAGE}?session=1").admitted
    assert not scope.judge(f"{PAGE}?other=1").admitted


def test_a_fragment_stays_only_if_the_policy_and_the_page_both_want_it(policy):
    url = f"{PAGE}#/route"
    keeping = "mutators: {kind: sanitize, params: {strip_fragment: false}}\n"
    rendering = "fetch: {render: {}}\n"
    assert Scope(policy(keeping + rendering)).judge(url).url == url
    assert Scope(policy(keeping)).judge(url).url == PAGE
    assert Scope(policy(rendering)).judge(url).url == PAGE
