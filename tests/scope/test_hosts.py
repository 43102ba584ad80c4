"""An allow entry opens the hosts that it names, and no other."""

import pytest

from crawlpolicy.scope.scope import Scope

HOSTS = ["example.com", "www.example.com", "a.example.com", "b.example.com", "example.org"]
HOSTS += ["example.com.evil.net", "example.community", "evilexample.com", "example-com", "evil.net"]
HOSTS += ["127.0.0.1", "127.0.0.10", "[::1]"]
APEX = ["example.com"]
SUBDOMAINS = ["www.example.com", "a.example.com", "b.example.com"]


@pytest.mark.parametrize(
    ("kind", "entry", "opened", "literal"),
    [
        ("regex", r"'https://example\.com'", APEX, True),
        ("regex", "'https://example.com/docs/.*'", APEX, True),
        ("regex", "'https://example.com.*'", APEX, True),
        ("regex", r"'^https?:\/\/example\.com\/'", APEX, True),
        ("regex", r"'^http(s)?://example\.com(:\d+)?(/.*)?$'", APEX, True),
        ("regex", r"'https://example\.com(?:/|$)'", APEX, True),
        ("regex", r"'https://example\.com[/?]'", APEX, True),
        ("regex", r"'https://\Qexample.com/wiki/A_('", APEX, True),
        ("regex", r"'https://(?:www\.)?example\.com/'", [*APEX, "www.example.com"], True),
        ("regex", r"'^https://(a|b)\.example\.com/'", SUBDOMAINS[1:], True),
        ("regex", r"'https://(example\.com/a|example\.org/b)'", [*APEX, "example.org"], True),
        ("regex", r"'^https://example\.com/|^http://example\.org'", [*APEX, "example.org"], True),
        ("regex", r"'https://example\.com/evil\.net|evil\.net'", APEX, True),
        ("regex", r"'http://127\.0\.0\.1:8000/'", ["127.0.0.1"], True),
        ("regex", r"'http://\[::1\]:8000/'", ["[::1]"], True),
        ("regex", r"'https://.*\.example\.com'", SUBDOMAINS, False),
        ("regex", r"'https://([^/]+\.)?example\.com/'", APEX + SUBDOMAINS, False),
        ("regex", "/docs/", [], False),
        ("regex", r"'example\.com'", [], False),
        ("regex", "'https://.*'", [], False),
        ("regex", "'https://[^/]+/docs/'", [], False),
        ("regex", r"'https://www\..*'", [], False),
        ("regex", "'https://'", [], False),
        ("url", "'https://example.com:8443/docs/*'", APEX, True),
        ("url", "{hostname: Example.com, pathname: /docs/*}", APEX, True),
        ("url", "{hostname: 127.0.0.1}", ["127.0.0.1"], True),
        ("url", "{hostname: '*.example.com'}", SUBDOMAINS, False),
        ("url", "{hostname: ':shop.example.com'}", SUBDOMAINS, False),
        ("url", "{hostname: '{*.}?example.com'}", APEX + SUBDOMAINS, False),
        ("url", "{hostname: '*.*'}", [], False),
        ("url", "/docs/*", [], False),
    ],
)
def test_an_allow_entry_opens_just_the_hosts_it_names(policy, kind, entry, opened, literal):
    text = f"filters: {{kind: {kind}_patterns, params: {{allow: [{entry}], default_allow: true}}}}"
    scope = Scope(policy(text, seed="urls: https://seed.example/"))
    assert [host for host in HOSTS if scope.judge(f"https://{host}/docs/").admitted] == opened
    assert [host for host in HOSTS if scope.names_literally(host)] == (opened if literal else [])
    assert not any(map(scope.is_seed_host, HOSTS))


@pytest.mark.parametrize("seed", ["example.com", "http://www.example.com:8080"])
def test_a_seed_host_counts_with_and_without_www(policy, seed):
    scope = Scope(policy("links: {offsite: true}", seed=f"urls: '{seed}'"))
    expected = ["example.com", "www.example.com"]
    assert list(filter(scope.is_seed_host, HOSTS)) == expected
    assert list(filter(scope.names_literally, HOSTS)) == expected
