"""Policies as people write and save them, mistakes included."""

import json
import os
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

import crawlpolicy
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.limits import MAX_POLICY_BYTES
from crawlpolicy.policy.loading import load_policy, parse_policy
from crawlpolicy.scope.filters import Budget, RegexPatterns, RobotsTxt

CLEAN = """\
seeds:
  - kind: static_list
    params:
      max_pages: 9
      urls:
        - https://example.com/café
        - {url: "http://other.example/", follow_links: false}
filters:
  - kind: regex_patterns
    params:
      disallow:
        - /cart/
        - /login/
      allow: /docs/
  - kind: robots_txt
impact:
  - {site: "*", delay: 1.5}
"""


def load_bytes(folder, data):
    path = folder / "shop.yaml"
    path.write_bytes(data)
    return load_policy(str(path))


def test_a_file_gives_its_name_its_place_and_its_seeds(tmp_path):
    policy = load_bytes(tmp_path, CLEAN.encode())
    assert (policy.name, policy.source.label) == ("shop", "shop.yaml")
    assert (policy.source.path, policy.source.folder) == (tmp_path / "shop.yaml", tmp_path)
    assert [(s.url, s.follow_links, s.max_pages, s.at) for s in policy.listed] == [
        ("https://example.com/caf%C3%A9", True, 9, "shop.yaml:6"),
        ("http://other.example/", False, 9, "shop.yaml:7"),
    ]
    assert policy.seed_hosts == {"example.com", "other.example"}


def test_every_rule_knows_its_line(load):
    policy = load(CLEAN)
    (patterns,) = policy.filters_of(RegexPatterns.Params)
    assert patterns.deny == ("/cart/", "/login/")
    assert [patterns.where("deny", 1), patterns.where("allow", 0)] == ["p.yaml:13", "p.yaml:14"]
    assert patterns.where("frontier", 0) == patterns.at
    assert policy.filters_of(RobotsTxt.Params)[0].at == "p.yaml:15"
    assert policy.impact[0].at == "p.yaml:17"
    assert policy.filters_of(Budget.Params) == []


def test_sections_left_out_or_left_empty_have_their_defaults(load):
    policy = load("filters:\nfetch:\n  timeout:\n")
    assert (policy.filters, policy.ranker.kind, policy.fetch.timeout) == ((), "breadth", 30)
    with pytest.raises(ValidationError):
        policy.fetch.timeout = 1


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.encode("cp1252"),
        "# магазин\n".encode("cp1251") + CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  # why\n\n").encode(),
        f"---\n{CLEAN}---\n".encode(),
        ("config:\n" + textwrap.indent(CLEAN, "  ")).encode(),
        CLEAN.replace("https://example.com/café", '" HTTPS://Example.COM/café "').encode(),
        CLEAN.replace("https://example.com", "example.com").encode(),
        CLEAN.replace("1.5", "1500ms").replace("disallow", "deny").encode(),
    ],
)
def test_a_policy_as_people_save_it_gives_the_clean_files_result(tmp_path, data):
    clean, saved = load_bytes(tmp_path, CLEAN.encode()), load_bytes(tmp_path, data)
    assert saved.model_dump() == clean.model_dump()
    assert saved.source.fingerprint == clean.source.fingerprint


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            CLEAN.replace("café", "caf\ufffd").encode(),
            "shop.yaml:6: .* save the file as UTF-8",
        ),
        (rb"{\rtf1\ansi seeds:}", "shop.yaml: is not plain text"),
    ],
)
def test_a_policy_that_cannot_be_decoded_is_not_guessed_at(tmp_path, data, message):
    with pytest.raises(PolicyError, match=message):
        load_bytes(tmp_path, data)


def regexes(pattern):
    return f"filters:\n  - kind: regex_patterns\n    params:\n      allow: {pattern}\n"


@pytest.mark.parametrize(
    ("text", "line", "remedy"),
    [
        ("fetch:\n\ttimeout: 3\n", 2, "use spaces"),
        ("fetch:\n\xa0\xa0timeout: 3\n", 2, "use plain spaces"),
        ("name:\xa0a\nfetch: {}\n", 1, "use plain spaces"),
        ('name: "a\\nb"\n', 1, "one line"),
        ("fetch:\n  retries: 1\n  retries: 2\n", 3, "already given at p.yaml:2; keep one"),
        ("name: a\nfetch:\n  agent: “bot”\n", 3, "use straight ones"),
        ("impact:\n  - {site: “*.com”, delay: 1}\n", 2, "use straight ones"),
        ("impact:\n  - site: *.example.com\n    delay: 1\n", 2, "needs quotes"),
        ("impact:\n  - site: *\n    delay: 1\n", 2, "needs quotes"),
        ("impact:\n  - site: a.com\n    delay: 1,5\n", 3, "as in 1.5"),
        ("impact:\n  - {site: a.com, delay: 1,5}\n", 2, "write numbers as 1.5"),
        ("impact:\n  - site: a.com\n", 2, "sets no limit"),
        ("impact:\n  - site: a.com:80\n    delay: 1\n", 2, "limits go by host name"),
        (regexes("a(b"), 4, "missing ); put a backslash"),
        (regexes("'^(?!/admin)'"), 4, "under deny"),
        (regexes("'*.pdf'"), 4, "write .*"),
        (regexes(r'"\.pdf"'), 4, "use single quotes"),
        (regexes("[${site}/x]"), 4, "needs quotes"),
        (regexes("a\n      deny: b\n      disallow: c"), 6, "keep one"),
        ("name: 'a\nfetch: {}\n", 1, "a quote is not closed"),
        ("filters:\n  - kind: max_dept\n", 2, 'filter "max_dept"; did you mean "max_depth"?'),
        ("filters:\n  - kind: max_depth\n", 2, '"max_depth" is required'),
        ("ranker: {kind: zigzag}\n", 1, "choose from breadth, depth"),
        ("fetch:\n  timout: 3\n", 2, 'did you mean "timeout"?'),
        ("fetch: {retries:3}\n", 1, "put a space after the colon"),
        ("fetch:\n  concurrency: 1.000\n", 2, "digits only"),
        ("fetch:\n  concurrency: 0\n", 2, "at least 1"),
        ("fetch:\n  timeout: 0s\n", 2, "more than 0"),
        ("fetch:\n  agent: My Bot/1.0\n", 2, "user_agent"),
        ('fetch:\n  headers:\n    X-A: "a\\r\\nX-B: b"\n', 3, "line break"),
        ("fetch:\n  headers:\n    X A: b\n", 3, "header name"),
        ("fetch:\n  headers: {X-A: b, x-a: c}\n", 2, "keep one"),
        ("seeds:\n  - kind: static_list\n", 2, '"urls" or a "file"'),
        ("config: {}\nname: a\n", 2, "beside config"),
        ("name: a\n---\nname: b\n", 3, "second document"),
        ("name: !!python/object:os.system a\n", 1, "tags are not supported"),
        ("name: a\nfetch: \x07\n", 2, "control character"),
        ("- a\n", 1, "mapping of sections"),
        ("name:\xa0a\n\n# why\nfetch: {}\n", 1, "use plain spaces"),
        ("```yaml\nname: a\n```\n", 1, "remove the lines with ```"),
        ("# mine\n%YAML 1.3\n---\nname: a\n", 2, "remove this directive"),
        ('name: a\nsync: {dir: "C:\\UFFFFFFFF"}\n', 2, "use single quotes"),
        ("cache: true\n", 1, '"cache: {}" turns it on'),
        ("fetch:\n  render: false\n", 2, "leaving it out turns it off"),
        ("cache: {verify: maybe}\n", 1, "true, false or a share"),
        ("simulation:\n  roles: {name: a, basic: 'a:b'}\n", 2, "as in {user: ..., password: ...}"),
        ("seeds: [https://a.com]\n", 1, "as in {kind: static_list, params: {urls: "),
        ("ranker: depth\n", 1, "as in {kind: depth}"),
        ("fetch: {headers: 'X-A: b'}\n", 1, "as in {name: value}"),
        ("name: [a-z]\n", 1, "not a list; quote text"),
        ("fetch:\ntimeout: 3\n", 2, "it belongs under fetch"),
        ("mutators:\n  - kind: sanitize\n    strip_query: true\n", 3, "it belongs under params"),
    ],
)
def test_a_mistake_gets_its_line_and_a_remedy(problems, capfd, text, line, remedy):
    (problem,) = problems(text)
    assert problem.startswith(f"p.yaml:{line}: ")
    assert remedy in problem
    assert capfd.readouterr().err == ""


def test_all_errors_come_together_in_the_order_of_their_lines():
    text = "fetch:\n  retries: x\n  timeout: ${T}\nlinks: {offsit: true}\nranker: {kind: dept}\n"
    with pytest.raises(PolicyError) as caught:
        load_policy(text, fallback={})
    assert [problem.at for problem in caught.value.problems] == [
        f"<inline>:{n}" for n in range(1, 6)
    ]
    assert "a seed is needed" in str(caught.value)


def test_a_message_cannot_steer_the_terminal(problems):
    assert "\x1b" not in problems('fetch: {retries: "\\e[2J"}')[0]


def test_text_stays_as_typed(load):
    headers = load("fetch: {headers: {A: NO, B: 007, C: 1.10, D: 2024-01-02}}").fetch.headers
    assert list(headers.values()) == ["NO", "007", "1.10", "2024-01-02"]


def test_a_name_may_be_in_any_script(load):
    assert load("name: 店 👩\u200d💻").name == "店 👩\u200d💻"
    assert load(json.dumps({"name": "店 💻"})).name == "店 💻"


def test_aliases_and_merge_keys_are_followed(load):
    rules = load("impact:\n- &slow {site: a.com, delay: 2}\n- {<<: *slow, site: b.com}\n").impact
    assert [(rule.site, rule.delay) for rule in rules] == [("a.com", 2), ("b.com", 2)]


def test_inline_yaml_has_the_size_limit_of_a_file(problems):
    (problem,) = problems("#" * (MAX_POLICY_BYTES + 1))
    assert "larger than the limit" in problem


def test_inline_yaml_is_named_after_its_first_seeds_host():
    policy = load_policy(CLEAN)
    assert (policy.name, policy.source.label, policy.source.path) == (
        "example.com",
        "<inline>",
        None,
    )


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PolicyError, match=r"absent\.yaml: no such file"):
        load_policy(str(tmp_path / "absent.yaml"))


@pytest.mark.parametrize("change", [("1.5", "2"), ("café", "tea"), ("/cart/", "/bag/"), ("9", "8")])
def test_the_fingerprint_follows_the_meaning(load, change):
    assert load(CLEAN.replace(*change)).source.fingerprint != load(CLEAN).source.fingerprint


def test_a_shipped_policy_loads_from_a_zipped_egg_without_heavy_imports(tmp_path):
    package = Path(crawlpolicy.__file__).parent
    with zipfile.ZipFile(tmp_path / "project.egg", "w") as egg:
        for file in package.rglob("*.py"):
            egg.write(file, file.relative_to(package.parent))
        egg.writestr("crawlpolicy/policies/__init__.py", "")
        egg.writestr("crawlpolicy/policies/zipped.yaml", CLEAN)
    script = """
        import sys
        # An editable install's finder would lead past the egg.
        sys.meta_path[:] = [f for f in sys.meta_path if "editable" not in repr(f).lower()]
        from crawlpolicy.policy.loading import load_policy
        for source in "policies/zipped.yaml", "zipped.yaml", "zipped":
            print(load_policy(source).name)
        print(*{"scrapy", "sqlalchemy", "urlpattern"} & set(sys.modules))
    """
    output = subprocess.check_output(
        [sys.executable, "-c", textwrap.dedent(script)],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path / "project.egg")},
        text=True,
    )
    assert output.split() == ["zipped"] * 3


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 30),
    st.text("{}[]:,-*&!|>?%'\"$#\\\n\t a1é", max_size=5),
)
def test_a_damaged_policy_loads_or_says_where_it_is_wrong(start, length, junk):
    try:
        policy = parse_policy(CLEAN[:start] + junk + CLEAN[start + length :], fallback={})
    except PolicyError as error:
        places = {problem.at.partition(":")[0] for problem in error.problems}
    else:
        places = {seed.at.partition(":")[0] for seed in policy.listed}
    assert places == {"<inline>"}
