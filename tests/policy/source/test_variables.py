"""Variables in a policy's values."""

import pytest

from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.source.variables import Variables


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("${both}", "argument"),
        ("${setting}", "5"),
        ("${both:-x}", "argument"),
        ("${unset:-a b}", "a b"),
        ("${unset:-}", ""),
        ("${empty:-x}", "x"),
        ("${empty}", ""),
        ("${stored}", "real"),
        ("${site}/sitemap.xml", "https://a.com/sitemap.xml"),
        ("${site}", "https://a.com/"),
        ("${nested}", "${both}"),
        ("$${both}", "${both}"),
        (r"\.pdf$ $both \${2}", r"\.pdf$ $both \${2}"),
    ],
)
def test_a_reference_is_filled(text, filled):
    arguments = {"both": "argument", "site": "https://a.com/", "nested": "${both}", "stored": "***"}
    fallback = {"both": "fallback", "setting": 5, "empty": "", "stored": "real"}
    assert Variables(arguments, fallback).fill(text)[0] == filled


@pytest.mark.parametrize("text", ["${a", "${}", "${a:b}", "${a b}"])
def test_a_malformed_reference_is_an_error(problems, text):
    assert "is written ${NAME}" in problems(f"name: '{text}'", a="1")[0]


def test_an_unset_variable_is_one_error_that_says_how_to_set_it(problems):
    (problem,) = problems("seeds:\n  kind: sitemap\n  params:\n    urls: ${site}/s.xml\n")
    assert problem.startswith("p.yaml:4: the variable site is not set; pass -a site=")


def test_variables_fill_numbers_flags_units_and_the_name():
    text = "name: a-${S}\nfetch:\n  retries: ${N}\n  verify_tls: ${B}\n  timeout: ${N}m\n"
    fallback = {"N": 7, "B": False, "S": "https://a.com/"}
    policy = parse_policy(text, fallback=fallback, need_seeds=False)
    assert (policy.fetch.retries, policy.fetch.verify_tls, policy.fetch.timeout) == (7, False, 420)
    assert policy.name == "a-https://a.com"


def test_a_variable_cannot_add_yaml(load):
    policy = load("name: ${N}", N="a, links: {offsite: true}")
    assert (policy.name, policy.links.offsite) == ("a, links: {offsite: true}", False)
