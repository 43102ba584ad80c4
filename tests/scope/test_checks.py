"""A policy that turns away its own seeds says so before any request."""

import pytest

from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.scope.checks import MAX_PROBLEMS, check_seeds

FRONTIER = "filters: {kind: regex_patterns, params: {frontier: example}}"
ALLOW_DOCS = "filters: {kind: url_patterns, params: {allow: /docs/*}}"


@pytest.mark.parametrize(
    "text",
    [
        "filters: {kind: regex_patterns, params: {deny: example}}",
        "filters: {kind: url_patterns, params: {deny: /*}}",
        "filters: {kind: exclude, params: {urls: example.com}}",
        FRONTIER,
    ],
)
def test_a_contradiction_is_an_error_that_names_both_lines(policy, text):
    with pytest.raises(PolicyError, match=r'^p\.yaml:1: "https://example\.com/" .* p\.yaml:2'):
        check_seeds(policy(text))


def test_a_seed_that_follows_no_links_may_be_on_the_frontier(policy):
    assert check_seeds(policy(FRONTIER, "urls: example.com, follow_links: false")) == []


def test_a_seed_that_matches_no_allow_entry_is_a_warning(policy):
    [warning] = check_seeds(policy(ALLOW_DOCS, "urls: [example.com/docs/a, example.com/b]"))
    assert warning.at == "p.yaml:1"
    assert "example.com/b" in warning.message
    assert "no allow entry at p.yaml:2" in warning.message


def test_a_seed_that_looks_like_a_trap_is_a_warning(policy):
    [warning] = check_seeds(policy(seed="urls: example.com/0/0/0/0"))
    assert "trap" in warning.message


def test_a_long_list_gives_a_bounded_report(policy):
    urls = ", ".join(f"example.com/{n}" for n in range(MAX_PROBLEMS + 7))
    warnings = check_seeds(policy(ALLOW_DOCS, f"urls: [{urls}]"))
    assert len(warnings) == MAX_PROBLEMS + 1
    assert "7 more" in warnings[-1].message
