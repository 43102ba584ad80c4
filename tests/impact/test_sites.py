"""Which site pattern a host falls under."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlpolicy.impact.rules import SiteTable


@pytest.mark.parametrize(
    ("pattern", "covered", "near_misses"),
    [
        ("*", ["localhost", "a.b", "[::1]"], []),
        ("*.*", ["a.b", "127.0.0.1"], ["localhost"]),
        ("*.com", ["example.com", "a.b.com"], ["example.community", "telecom"]),
        ("*.example.com", ["example.com", "a.b.example.com"], ["badexample.com", "example.com.io"]),
        ("*.example?.com", ["example1.com", "www.exampleX.com"], ["example.com", "example12.com"]),
        ("example.com", ["example.com"], ["www.example.com", "exampleXcom"]),
        ("[::*]", ["[::1]"], [":"]),
    ],
)
def test_a_pattern_covers_its_hosts_and_no_near_miss(pattern, covered, near_misses):
    table = SiteTable([(pattern, "found")])

    assert [host for host in covered + near_misses if table.best(host)] == covered


@pytest.mark.parametrize(
    ("patterns", "winner"),
    [
        (["*", "*.com", "*.example.com"], "*.example.com"),
        (["*www.example.com*", "www.example.com"], "www.example.com"),
        (["www.*", "*.com"], "www.*"),
        (["*.com", "www.*"], "*.com"),
    ],
)
def test_an_exact_name_wins_then_the_most_literal_then_the_first(patterns, winner):
    assert SiteTable((each, each) for each in patterns).best("www.example.com") == winner


def matches(pattern, host):
    if pattern.startswith("*"):
        return any(matches(pattern[1:], host[cut:]) for cut in range(len(host) + 1))
    if not (pattern and host):
        return pattern == host
    return pattern[0] in ("?", host[0]) and matches(pattern[1:], host[1:])


def covers(pattern, host):
    has_apex = pattern.startswith("*.") and not pattern.startswith("*.*")
    return matches(pattern, host) or (has_apex and matches(pattern[2:], host))


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.text("a.[*?", min_size=1, max_size=4), max_size=8), st.text("ab.[", max_size=4))
def test_the_table_agrees_with_a_naive_matcher(patterns, host):
    def rank(pattern):
        literal = pattern.replace("*", "").replace("?", "")
        return literal == pattern, len(literal)

    best = max((each for each in patterns if covers(each, host)), key=rank, default=None)
    assert SiteTable((each, each) for each in patterns).best(host) == best
