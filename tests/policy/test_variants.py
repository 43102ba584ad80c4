"""The variants that a simulation makes, and the secrets that it holds."""

import pytest

from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.variants import variants_of

ROLE = "{name: member, login: {url: shop.test/login, fields: {log: warmer, kennwort: hunter2!}}}"


def simulate(text):
    return parse_policy(f"simulation: {text}", need_seeds=False)


def test_guests_come_first_and_values_stay_as_typed():
    variants = variants_of(
        simulate(f"{{roles: [{ROLE}], cookies: {{c: [007, NO, '', null, NO]}}}}")
    )

    assert [variant.cookies["c"] for variant in variants[:4]] == ["007", "NO", "", None]
    assert [variant.name for variant in variants[3:5]] == ["guest c=(none)", "member c=007"]
    assert len(variants) == 8


def test_every_login_field_but_the_user_name_is_a_secret():
    source = simulate(f"{{roles: [{ROLE}]}}").source

    assert source.secrets == {"hunter2!"}
    assert "hunter2" not in source.text


def test_a_bare_cache_key_turns_warming_on():
    assert parse_policy("cache:\n", need_seeds=False).cache.verify
    assert parse_policy("name: a\n", need_seeds=False).cache is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{cookies: {a: [1, 2, 3]}, devices: [desktop, mobile], max_variants: 5}", "6 variants"),
        ("{guest: false}", "at least one role"),
        ("{roles: [{name: member}]}", "is a guest"),
        (f"{{roles: [{ROLE}, {ROLE}]}}", "one name"),
        ("{cookies: {a: 'x; b=y'}}", "no ;"),
        ("{roles: [{name: m, cookies: {a: b}, check: {selector: 'body..a'}}]}", "CSS selector"),
    ],
)
def test_a_senseless_simulation_is_refused_with_the_cause(text, complaint):
    with pytest.raises(PolicyError, match=complaint):
        simulate(text)
