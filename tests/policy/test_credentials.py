"""Credentials reach neither what is stored nor an error."""

from typing import Annotated

import pytest

from crawlpolicy.policy.base import LoadContext, Secret, Section, Text
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.policy.secrets import looks_secret, redact


def headers(*lines):
    return "fetch:\n  headers:\n" + "".join(f"    {line}\n" for line in lines) + "  retries: 1\n"


@pytest.mark.parametrize("name", ["Authorization", "Cookie", "X-Api-Key", "WP_PASSWORD", "db_pwd"])
def test_a_credentials_name_is_recognised(name):
    assert looks_secret(name)


@pytest.mark.parametrize("name", ["Accept", "site", "author", "keyword", "PWD", "X-Bypass"])
def test_another_name_is_not(name):
    assert not looks_secret(name)


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Bearer hunter2",
        "Authorization: 'Bearer hunter2'  # é",
        "Authorization: >\n      Bearer\n      hunter2",
        "Authorization: Bearer\n      hunter2",
        "Cookie: a=hunter2; b=${B:-x}",
        "X-Token: ${T:-hunter2}",
        "X-Other: ${API_KEY:-hunter2}",
        "X-Other: &same hunter2\n    X-Token: *same",
    ],
)
def test_the_stored_text_has_no_literal_credential_and_keeps_its_lines(load, line):
    policy = load(headers("Accept: text/html", line))
    assert "hunter2" in str(policy.fetch.headers)
    assert "hunter2" not in repr(policy.source)
    stored = load(policy.source.text, API_KEY="again")
    assert stored.fetch.headers["Accept"] == "text/html"
    assert stored.fetch.where("retries") == policy.fetch.where("retries")


def test_a_credential_that_is_commented_out_is_not_stored(load):
    assert "hunter2" not in load(headers("# Authorization: Bearer hunter2")).source.text


def test_a_variable_stays_in_the_text_and_its_value_leaves_the_arguments(load):
    text = headers("Authorization: Bearer ${T}")
    source = load(text, T="hunter2", api_key="unused1", site="https://me:pw@a.com", n="3").source
    assert source.text == text
    assert source.arguments == {"T": "***", "api_key": "***", "site": "https://***@a.com", "n": "3"}
    assert source.secrets == {"hunter2", "Bearer hunter2", "unused1"}


def test_an_inline_policy_is_redacted_among_the_arguments_too():
    text = headers("Cookie: >\n      a=hunter2;\n      b=2")
    assert "hunter2" not in repr(load_policy(text, {"policy": text}, need_seeds=False).source)


def test_a_new_credential_leaves_the_fingerprint_alone(load):
    text = headers("Authorization: Bearer ${T}", "Accept: ${A}")
    one, rotated, other = (load(text, T=t, A=a).source.fingerprint for t, a in ("ax", "bx", "ay"))
    assert one == rotated != other


@pytest.mark.parametrize(
    "text",
    [
        headers('Authorization: "hunter2\\nx"'),
        headers("Authorization: [hunter2]"),
        headers("Authorization: *hunter2"),
        headers('Authorization: "hunter2'),
        headers("Authorization: !hunter2 x"),
        headers("Authorization: “hunter2”"),
        headers("Authorization:hunter2"),
        headers("Authorization: ${T}") + "  timeout: ${T}\n",
        "fetch: {headers: {Authorization:hunter2}}",
        "fetch: {Authorization:hunter2}",
        "fetch: {retries: '${API_KEY}'}",
        "seeds: {kind: sitemap, params: {urls: 'https://me:hunter2@a.com/'}}",
        "seeds: {kind: sitemap, params: {urls: 'https://me:hunter2/x@a.com/'}}",
        "seeds: {kind: sitemap, params: {urls: 'ftp://me:hunter2@a.com/'}}",
        "impact: {site: 'https://me:hunter2@a.com', delay: 1}",
    ],
)
def test_an_error_never_shows_a_credential(problems, text):
    assert "hunter2" not in "".join(problems(text, T="hunter2", API_KEY="hunter2"))


def test_the_marker_makes_any_field_a_credential():
    class Login(Section):
        user: Text
        password: Annotated[Text, Secret()]

    context = LoadContext()
    Login.model_validate({"user": "me", "password": "hunter2"}, context=context)
    assert [found.value for found in context.credentials] == ["hunter2"]


def test_a_short_secret_does_not_garble_other_words():
    assert redact("key ab, table", ["ab"]) == "key ***, table"
