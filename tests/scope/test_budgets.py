"""Which counters a URL is charged to."""

import pytest

from crawlpolicy.scope.budgets import Budgets, registrable_domain


def test_each_budget_has_its_key_and_the_lower_limit_wins(policy):
    text = """
        filters:
          - {kind: budget, params: {by: host, limit: 9}}
          - {kind: budget, params: {by: host, limit: 5}}
          - {kind: budget, params: {by: domain, limit: 6}}
          - {kind: budget, params: {by: seed, limit: 7}}
          - {kind: budget, params: {by: run, limit: 8}}
    """
    budgets = Budgets(policy(text))
    quotas = budgets.quotas("https://shop.example.com:8443/a", 3)
    assert budgets
    assert [(each.key, each.limit, each.rule) for each in quotas] == [
        ("host:shop.example.com", 5, "p.yaml:4"),
        ("domain:example.com", 6, "p.yaml:5"),
        ("seed:3", 7, "p.yaml:6"),
        ("run", 8, "p.yaml:7"),
    ]
    assert all(each.reason.startswith("budget: ") for each in quotas)


def test_a_policy_without_budgets_has_none(policy):
    assert not Budgets(policy())


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("a.b.example.co.uk", "example.co.uk"),
        ("docs.project.github.io", "project.github.io"),
        ("a.shop.internal", "shop.internal"),
        ("co.uk", "co.uk"),
        ("localhost", "localhost"),
        ("127.0.0.2", "127.0.0.2"),
        ("[::1]", "[::1]"),
    ],
)
def test_a_domain_is_what_can_be_registered(host, domain):
    assert registrable_domain(host) == domain
