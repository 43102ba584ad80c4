"""Rules with a path, and the operator's limits."""

import pytest

from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.operator import Operator, read_operator
from crawlpolicy.policy.sections.impact import ImpactRule


@pytest.mark.parametrize(
    ("site", "covered", "near_misses"),
    [
        ("A.test/search/*", ["/search", "/search/", "/search/a", "/search?q"], ["/searching"]),
        ("https://a.test/Café/", ["/Caf%C3%A9", "/Caf%C3%A9/a"], ["/caf%C3%A9"]),
        ("*/*.pdf", ["/a/b.pdf", "/b.pdf?x"], ["/b.pdfs"]),
        ("a.test/?s=*", ["/?s=tea"], ["/as=tea"]),
    ],
)
def test_a_path_covers_its_block_and_no_near_miss(site, covered, near_misses):
    rules = ImpactRules([ImpactRule(site=site, delay=1)], Operator())

    assert [p for p in covered + near_misses if rules.for_path(f"http://a.test{p}")] == covered
    assert rules.for_host("a.test").concurrency == 3


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({"MAX_CONCURRENCY": 9, "MIN_DELAY": "100ms"}, (4, 0.5)),
        ({"MAX_CONCURRENCY": "2"}, (2, 0.5)),
        ({"MIN_DELAY": 2}, (1, 2)),
        ({"MAX_CONCURRENCY": 2, "MIN_DELAY": 2}, (2, 2)),
    ],
)
def test_the_operator_can_only_make_a_rule_gentler(settings, limit):
    operator = read_operator({f"CRAWLPOLICY_{name}": value for name, value in settings.items()})
    found = ImpactRules([ImpactRule(site="*", concurrency=4, delay=0.5)], operator).for_host("a")

    assert (found.concurrency, found.delay) == limit


@pytest.mark.parametrize("name", ["ENABLED", "MAX_CONCURRENCY", "MIN_DELAY", "MAX_LOAD"])
def test_a_bad_setting_is_named_with_its_value(name):
    with pytest.raises(PolicyError, match=f"^CRAWLPOLICY_{name}: .*plenty"):
        read_operator({f"CRAWLPOLICY_{name}": "plenty"})
