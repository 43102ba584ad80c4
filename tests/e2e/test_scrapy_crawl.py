"""`scrapy crawl site`: its arguments, its items and its exit codes."""

import json

import pytest

from tests.support import Reply, chain, page, redirect


def test_items_are_the_rows_of_the_map(serve, project):
    site = serve({"/": page("/old", "/gone"), "/old": redirect("/new"), "/new": page()})
    project.policy(site)
    project.scrapy_crawl("-o", "pages.jsonl")

    items = [json.loads(line) for line in (project.folder / "pages.jsonl").read_text().splitlines()]
    assert sorted((item["url"], item["status"]) for item in items) == [
        (site.url("/"), "fetched"),
        (site.url("/gone"), "failed"),
        (site.url("/new"), "fetched"),
        (site.url("/old"), "redirected"),
    ]
    rows = project.rows()
    fields = ["variant", "http_status", "cache", "depth", "reason", "found_on", "labels"]
    for item in items:
        assert [item[name] for name in fields] == [rows[item["url"]][name] for name in fields]
        assert item["fetched_at"]


def test_inline_yaml_is_filled_from_arguments_then_settings_then_environment(serve, project):
    site = serve()
    site.fallback = page()
    project.env |= {"SITE": site.origin, "A": "env", "B": "env"}
    policy = "seeds:\n- {kind: static_list, params: {urls: '${SITE}/${A}/${B}/${C:-c}'}}"
    project.scrapy_crawl("-a", "A=argument", "-s", "A=setting", "-s", "B=setting", policy=policy)

    assert site.pages() == ["/argument/setting/c"]


@pytest.mark.parametrize("command", ["crawl", "scrapy_crawl"])
def test_an_invalid_policy_exits_2_before_any_request(serve, project, command):
    site = serve(chain("/"))
    seeds = f"seeds:\n  - {{kind: static_list, params: {{urls: '{site.origin}'}}}}\n"
    project.write("shop.yaml", seeds + "filters:\n  - kind: max_dept\n")
    crawl = getattr(project, command)(expect=2)

    assert "shop.yaml:4" in crawl.output
    assert "max_depth" in crawl.output
    assert site.paths() == []


def test_an_unset_variable_says_how_to_set_it(project):
    assert "-a site=" in project.scrapy_crawl(policy="policies/prod.yaml", expect=2).output


def test_a_missing_policy_is_named(project):
    assert "absent.yaml" in project.scrapy_crawl(policy="absent.yaml", expect=2).output
    assert "policy" in project.start("scrapy", "crawl", "site").wait(expect=2).output


def test_a_run_that_fetches_nothing_exits_1_and_says_why(serve, project):
    project.policy(serve({"/": Reply(status=403)}))

    output = project.scrapy_crawl(expect=1).output

    for words in "1 failed", "HTTP 403", "ask its owner":
        assert words in output
    assert [run["status"] for run in project.runs()] == ["error"]
