"""Each command of `crawlpolicy`, run as a user runs it."""

import csv
import json
from datetime import datetime, timedelta

import pytest

from tests.support import chain, kind, page, robots

MAP_FIELDS = {"url", "variant", "status", "http_status", "cache", "depth", "reason", "found_on"}
MAP_FIELDS |= {"labels", "fetched_at"}
RUN_FIELDS = {"id", "policy", "status", "reason", "created_at", "last_activity_at", "finished_at"}
RUN_FIELDS |= {"duration", "visited", "queued", "total", "queue_position"}
SEED_FIELDS = {"id", "url", "status", "follow_links", "progress", "visited", "queued"}
SEED_FIELDS |= {"limit_reached"}


def test_demo_maps_the_bundled_site_then_turns_its_misses_to_hits(project):
    shown = project.cli("demo").stdout

    for text in "/offers/winter", "redirected", "404", "robots_txt", "offsite":
        assert text in shown
    _, cold, warm = shown.split("$ crawlpolicy run policies/warm.yaml")
    assert "17 warmed, 1 uncacheable" in cold
    assert "17 hit, 1 uncacheable" in warm
    assert "Set-Cookie" in warm
    assert "/guides/brewing" in shown.partition("$ crawlpolicy search")[2]


def test_init_writes_a_policy_that_crawls_and_never_overwrites_one(serve, project):
    site = serve(chain("/", "/a"))
    project.cli("init", site.origin)
    [policy] = project.folder.glob("*.yaml")
    assert "#" in policy.read_text()
    project.crawl(policy=policy)
    assert site.pages() == ["/", "/a"]

    policy.write_text("# edited\n")
    assert policy.name in project.cli("init", site.origin, expect=(1, 2)).output
    assert policy.read_text() == "# edited\n"


def test_validate_reports_every_error_of_every_file_with_its_line(project):
    seeds = "seeds:\n  - {kind: static_list, params: {urls: 'https://shop.test/'}}\n"
    project.write("a.yaml", seeds + "impakt: []\nfetch:\n  timeout: soon\n")
    project.write("b.yaml", seeds + "ranker: {kind: bredth}\n")
    output = project.cli("validate", "a.yaml", "b.yaml", expect=2).output

    for text in "a.yaml:3", "impact", "a.yaml:5", "soon", "b.yaml:3", "breadth":
        assert text in output


def test_validate_stays_offline_and_strict_makes_a_warning_an_error(serve, project):
    site = serve()
    policy = project.policy(site, filters=[kind("regex_patterns", allow=["/docs/"])])

    assert site.url() in project.cli("validate", policy).output
    assert site.url() in project.cli("validate", policy, "--strict", expect=2).output
    assert site.paths() == []


def test_schema_prints_json_schema_with_every_kind(project):
    text = project.cli("schema").stdout

    assert "$schema" in json.loads(text)
    for name in "seeds", "static_list", "sitemap", "url_patterns", "budget", "sanitize", "impact":
        assert f'"{name}"' in text


def test_test_names_the_rule_and_asks_only_for_robots_txt(serve, project):
    site = serve({"/robots.txt": robots("User-agent: *", "Disallow: /private")})
    project.write(
        "shop.yaml",
        f"seeds: [{{kind: static_list, params: {{urls: '{site.origin}'}}}}]\n"
        "filters: [{kind: regex_patterns, params: {deny: /cart, frontier: /edge}}]\n"
        "mutators: [{kind: sanitize, params: {strip_query: true}}]\n"
        "impact: [{site: '127.*', delay: 250ms}]\n",
    )
    urls = [*map(site.url, ["/a?b=1", "/edge", "/cart", "/private"]), "https://other.test/"]

    offline = project.listing("test", "shop.yaml", *urls, "--offline")
    assert [row["admitted"] for row in offline] == [True, True, False, True, False]
    assert site.paths() == []

    plain, edge, cart, private, offsite = project.listing("test", "shop.yaml", *urls)
    assert site.paths() == ["/robots.txt"]
    assert (plain["url"], plain["admitted"], plain["follow"]) == (site.url("/a"), True, True)
    assert plain["impact"] == {"site": "127.*", "concurrency": 1, "delay": 0.25}
    assert (edge["admitted"], edge["follow"]) == (True, False)
    assert cart["rule"].endswith("shop.yaml:2")
    for row, reason in (cart, "regex_patterns"), (private, "robots_txt"), (offsite, "offsite"):
        assert not row["admitted"]
        assert row["reason"].startswith(reason)


def test_map_lists_the_latest_run_filtered_and_in_each_format(serve, project):
    site = serve(chain("/", "/only-at-first"))
    project.policy(site)
    project.crawl()
    site.routes = {"/": page("/a,b", "/[red]100%", "/gone"), "/a,b": page(), "/[red]100%": page()}
    project.crawl()

    rows = project.map(name="shop")
    assert {row["url"] for row in rows} == set(map(site.url, [*site.routes, "/gone"]))
    assert all(set(row) >= MAP_FIELDS for row in rows)
    assert [row["url"] for row in project.map("--status", "failed")] == [site.url("/gone")]
    assert [row["url"] for row in project.map("--search", "%")] == [site.url("/[red]100%")]
    table = csv.DictReader(project.cli("map", "shop", "--format", "csv").stdout.splitlines())
    assert [row["url"] for row in table] == [row["url"] for row in rows]
    assert "/[red]100%" in project.cli("map", "shop").stdout


def test_runs_are_listed_newest_first_and_show_gives_the_details(serve, project):
    site = serve(chain("/", "/a"))
    project.policy(site)
    project.crawl()
    site.routes = chain("/", "/a", "/b")
    project.crawl()

    runs = project.runs("shop")
    assert [(run["visited"], run["queued"], run["total"]) for run in runs] == [(3, 0, 3), (2, 0, 2)]
    assert set(runs[0]) >= RUN_FIELDS
    created, finished = map(datetime.fromisoformat, [runs[0]["created_at"], runs[0]["finished_at"]])
    assert created.utcoffset() == timedelta(0)
    assert created < datetime.fromisoformat(runs[0]["last_activity_at"]) <= finished
    assert 0 < runs[0]["duration"] <= (finished - created).total_seconds() + 0.002
    details = project.show(runs[1]["id"])
    assert set(details) >= RUN_FIELDS | {"seeds", "variants", "hosts"}
    [seed] = details["seeds"]
    assert set(seed) >= SEED_FIELDS
    assert (seed["url"], seed["visited"]) == (site.url(), 2)
    assert (seed["status"], seed["progress"], seed["queued"]) == ("completed", 1, 0)
    assert "completed" in project.cli("runs").stdout
    assert site.url() in project.cli("show", runs[0]["id"]).stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["map", "nobody"], "nobody"),
        (["reset", "nobody"], "nobody"),
        (["show", "4711"], "4711"),
        (["runs", "--format", "xml"], "xml"),
        (["run", "policies/prod.yaml", "-a", "no-value"], "no-value"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_wrong_argument_exits_2_and_is_named(project, arguments, named):
    assert named in project.cli(*arguments, expect=2).output
