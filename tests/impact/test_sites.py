"""Which site pattern a host falls under."""

import pytest

from crawlpolicy.impact.sites import SiteTable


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
