"""A list of URL patterns decides as the urlpattern library does, entry by entry."""

import random

import pytest

from crawlpolicy.policy.fields import compile_components
from crawlpolicy.scope import patterns
from crawlpolicy.scope.pattern_regexes import translate
from crawlpolicy.scope.patterns import UrlPattern, UrlPatternList
from crawlpolicy.urls import resolve

HOSTS = ["a.com", "w.a.com", "ba.com", "a.com.", "127.0.0.1", "[::1]", "xn--9ca.com", "localhost"]
HOSTNAMES = [
    *("a.com", "*.a.com", "{*.}?a.com", "*", "127.0.0.1", "127.1", "*.0.1", "A.com", "é.com"),
    *(":n.a.com", "(w|x).a.com", "a.com.", ".a.com", "1.2.3.4.5", "localhost"),
]
IN_PATTERNS = [
    *("/", "/a", "/a", "/b", "/*", "/*", "*", "/:n", "/:m", ".b", "a", "{/*}?", "%C3%A9", "=", ","),
    *(
        "é",
        "?",
        "+",
        "/.",
        "/..",
        "%2e",
        "{a}?",
        r"(\d{1})",
        r"\+",
        r"\?q=1",
        "^",
        "%5E",
        "~",
        "#b",
    ),
]
IN_URLS = ["/", "/a", "/a", "/b", "a", ".b", "é", "1", "+", "^", "%5E", "=", "~", "?q=1", "#b"]


def some(chance, parts, most):
    return "".join(chance.choices(parts, k=chance.randint(0, most)))


def any_entry(chance):
    path = chance.choice(["/", "/a", "/*"]) + some(chance, IN_PATTERNS, 3)
    scheme, host = chance.choice(["http", "https", "*"]), chance.choice(HOSTNAMES)
    port = chance.choice(["", "", "8080", "80", "*"])
    whole = f"{host}{port and ':'}{port}{path}"
    parts = {"protocol": scheme, "hostname": host, "port": port or "*", "pathname": path}
    mapping = dict(chance.sample(list(parts.items()), 2))
    return chance.choice([path, path, whole, f"{scheme}://{whole}", mapping])


def any_url(chance):
    scheme, port = chance.choice(["http", "https"]), chance.choice(["", "", ":8080", ":80"])
    path = chance.choice(["/", "/a"]) + some(chance, IN_URLS, 3)
    return resolve(f"{scheme}://{chance.choice(HOSTS)}{port}{path}")


def test_each_entry_is_refused_or_matches_as_in_the_library():
    chance, matched = random.Random(1), {True: 0, False: 0}
    urls = [any_url(chance) for _ in range(300)]
    for entry in (any_entry(chance) for _ in range(200)):
        try:
            pattern = compile_components(entry)
        except ValueError:
            with pytest.raises(ValueError, match=r"."):
                translate(entry)
            continue
        ours = UrlPatternList([entry if isinstance(entry, str) else UrlPattern(**entry)])
        expected = [url for url in urls if pattern.test(url)]
        assert [url for url in urls if ours.first_match(url) == 0] == expected, entry
        [named], hostname = ours.hosts(), compile_components({"hostname": pattern.hostname})
        assert all(named.matches(h) == hostname.test(f"http://{h}/") for h in HOSTS), entry
        matched[translate(entry).is_exact] += bool(expected)
    assert min(matched.values()) > 10


def test_only_entries_that_are_not_plain_and_may_match_are_compiled(monkeypatch):
    entries = [rf"/x{n}/(\d+)" for n in range(20)] + [f"https://a.com/x{n}/*" for n in range(20)]
    listed, compiled, real = UrlPatternList(entries), [], patterns.compile_url_pattern
    monkeypatch.setattr(patterns, "compile_url_pattern", lambda e: compiled.append(e) or real(e))

    assert listed.first_match("https://a.com/x7/1") == 7
    assert listed.first_match("https://a.com/x7/a") == 27
    assert listed.first_match("https://a.com/y") is None
    assert compiled == [entries[7]]
