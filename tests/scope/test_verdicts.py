"""Each URL gets a verdict that names its cause."""

from importlib.metadata import EntryPoint

import pytest

from crawlpolicy.policy import kinds
from crawlpolicy.policy.base import Section
from crawlpolicy.policy.limits import MAX_URL_LENGTH
from crawlpolicy.scope.rankers import make_ranker
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.verdict import Ruling, Source

SITE = "https://example.com"


def outcome(scope, url, depth=0, source=Source.LINK):
    verdict = scope.judge(SITE + url if url.startswith("/") else url, depth, source)
    assert verdict.reason
    if verdict.admitted:
        return "in" if verdict.follow else "frontier"
    return verdict.reason.partition(":")[0]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://www.example.com:8080/", "in"),
        ("https://shop.example.com/", "offsite"),
        ("https://example.com.evil.net/", "offsite"),
        ("mailto:a@example.com", "scheme"),
        ("ftp://example.com/", "scheme"),
        pytest.param(f"{SITE}/".ljust(MAX_URL_LENGTH, "x"), "in", id="longest"),
        pytest.param(f"{SITE}/".ljust(MAX_URL_LENGTH + 1, "x"), "too_long", id="too long"),
        ("/trap/more/more/more/", "in"),
        ("/trap/more/more/more/more/", "trap"),
        ("/a/b/a/b/a/b/a", "in"),
        ("/x/a/b/a/b/a/b/a/b/y", "trap"),
        ("/1/a/1/b/1/c/1/d", "in"),
        ("/?next=/a/a/a/a/a", "in"),
        ("/logo.PNG?v=2", "assets"),
        ("/release.tar.gz", "assets"),
        ("/guide.pdf", "in"),
        ("/notes.txt", "in"),
        ("/node.js/", "in"),
        ("/wiki/Node.js", "in"),
        ("/tags/vue.js", "in"),
        ("/static/vue.js", "assets"),
        ("/view?file=logo.png", "in"),
    ],
)
def test_the_default_scope(policy, url, expected):
    assert outcome(Scope(policy()), url) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (Source.LISTED, ["in", "in", "in", "in"]),
        (Source.MOVED, ["in", "offsite", "in", "in"]),
        (Source.SITEMAP, ["in", "in", "regex_patterns", "in"]),
        (Source.REDIRECT, ["in", "in", "regex_patterns", "in"]),
        (Source.LINK, ["in", "offsite", "regex_patterns", "assets"]),
        (Source.NOFOLLOW, ["nofollow", "offsite", "regex_patterns", "assets"]),
        (Source.EMBEDDED, ["assets", "offsite", "regex_patterns", "assets"]),
    ],
)
def test_the_source_decides_which_checks_apply(policy, source, expected):
    scope = Scope(policy("filters: {kind: regex_patterns, params: {allow: /docs/, deny: secret}}"))
    urls = ["/docs/", "https://other.example/docs/", "/blog", "/docs/a.png"]
    assert [outcome(scope, url, source=source) for url in urls] == expected
    assert outcome(scope, "/docs/secret", source=source) == "regex_patterns"


@pytest.mark.parametrize(
    ("setting", "url", "source"),
    [
        ("offsite: true", "https://other.example/", Source.LINK),
        ("assets: true", "/a.png", Source.EMBEDDED),
        ("nofollow: false", "/a", Source.NOFOLLOW),
    ],
)
def test_a_links_setting_lifts_its_refusal(policy, setting, url, source):
    assert outcome(Scope(policy(f"links: {{{setting}}}")), url, source=source) == "in"


RULES = """
    filters:
      - {kind: max_depth, params: {max_depth: 2}}
      - kind: regex_patterns
        params:
          allow:
            - /docs/
            - https://example\\.com/blog
          disallow:
            - /docs/old
            - /café
          frontier: /archive
      - kind: url_patterns
        params:
          deny:
            - {pathname: /docs/cart/*}
            - {search: "*print=*"}
      - kind: exclude
        params:
          urls:
            - example.com/docs/one
            - example.com/docs/tree*
      - {kind: budget, params: {by: run, limit: 1}}
"""


@pytest.mark.parametrize(
    ("url", "depth", "expected", "line"),
    [
        ("/docs/a", 2, "in", 7),
        ("/docs/a", 3, "max_depth", 3),
        ("/docs/old", 3, "regex_patterns", 10),
        ("/docs/a.png", 3, "assets", None),
        ("/blog/1", 0, "in", 8),
        ("/go?https://example.com/blog", 0, "regex_patterns", 6),
        ("/docs/caf%C3%A9", 0, "regex_patterns", 11),
        ("/archive", 0, "frontier", 12),
        ("/docs/archive", 0, "frontier", 12),
        ("/docs/old/archive", 0, "regex_patterns", 10),
        ("/docs/cart/1", 0, "url_patterns", 16),
        ("/docs/cartoon", 0, "in", 7),
        ("/docs/?a&print=1", 0, "url_patterns", 17),
        ("/docs/one#top", 0, "exclude", 21),
        ("/docs/one/more", 0, "in", 7),
        ("/docs/trees", 0, "exclude", 22),
    ],
)
def test_a_verdict_names_the_line_that_decided(policy, url, depth, expected, line):
    scope = Scope(policy(RULES))
    assert outcome(scope, url, depth) == expected
    assert scope.judge(SITE + url, depth).rule == (line and f"p.yaml:{line}")


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ("deny: /x", "in"),
        ("allow: /x", "url_patterns"),
        ("allow: /x, default_allow: true", "in"),
        ("default_allow: false", "url_patterns"),
    ],
)
def test_default_allow_decides_what_matches_nothing(policy, params, expected):
    scope = Scope(policy(f"filters: {{kind: url_patterns, params: {{{params}}}}}"))
    assert outcome(scope, "/a") == expected


def test_a_later_allow_does_not_undo_a_frontier(policy):
    text = """
        filters:
          - {kind: regex_patterns, params: {frontier: /a}}
          - {kind: url_patterns, params: {allow: /a}}
    """
    assert outcome(Scope(policy(text)), "/a") == "frontier"


@pytest.mark.parametrize(("kind", "order"), [("breadth", [0, 1, 2]), ("depth", [2, 1, 0])])
def test_a_ranker_orders_by_depth(policy, kind, order):
    ranker = make_ranker(policy(f"ranker: {{kind: {kind}}}"))
    assert sorted([1, 2, 0], key=lambda depth: ranker.priority(f"{SITE}/", depth)) == order
    assert ranker.stable is (kind == "breadth")


class Moody:
    """A filter and a mutator from another package."""

    class Params(Section):
        word: str

    def __init__(self, params):
        self.word = params.word

    def judge(self, candidate):
        if "boom" in candidate.url:
            raise KeyError("boom")
        return Ruling(False, f"has {self.word}") if self.word in candidate.url else None

    def mutate(self, url):
        return {f"{SITE}/{self.word}": "HTTPS://example.com/é", f"{SITE}/bad": "nowhere"}[url]


@pytest.fixture
def moody(monkeypatch):
    point = EntryPoint("moody", f"{__name__}:Moody", "")
    monkeypatch.setattr(kinds, "_entry_points", lambda _group: {"moody": point})


@pytest.mark.usefixtures("moody")
def test_a_plugged_in_filter_refuses_what_it_throws_on(policy):
    scope = Scope(policy("filters: {kind: moody, params: {word: cart}}"))
    assert [outcome(scope, url) for url in ("/a", "/cart", "/boom")] == ["in", "moody", "moody"]
    verdict = scope.judge(f"{SITE}/boom")
    assert (verdict.reason, verdict.rule) == ("moody: failed with KeyError: 'boom'", "p.yaml:2")


@pytest.mark.usefixtures("moody")
def test_a_plugged_in_mutators_result_is_resolved_or_refused(policy):
    scope = Scope(policy("mutators: {kind: moody, params: {word: old}}"))
    assert scope.judge(f"{SITE}/old").url == f"{SITE}/%C3%A9"
    assert [outcome(scope, url) for url in ("/bad", "/boom")] == ["moody", "moody"]
