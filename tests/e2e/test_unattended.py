"""Runs that nobody watches, judged by what a webhook gets and by what cron would mail."""

import json
import threading
from contextlib import closing

import pytest
from sqlalchemy import select

from crawlpolicy.store.database import Store
from crawlpolicy.store.tables import receivers
from tests.support import Reply, page, wait_until

TOKEN = "Zq81xKw0pLm3"
NOTIFY = [{"url": "${NOTIFY_URL}"}]


@pytest.fixture
def hook(serve, project):
    receiver = serve({f"/{TOKEN}": "ok"})
    project.env["NOTIFY_URL"] = f"json://{receiver.host}:{receiver.port}/{TOKEN}"
    return receiver


def heard(hook):
    return [json.loads(hit.body)["title"].removeprefix("crawlpolicy shop: ") for hit in hook.hits]


def article(name):
    return f"<title>{name}</title><main><h1>{name}</h1><p>All about {name}, at length.</p></main>"


def test_a_webhook_is_told_once_of_an_error_a_held_change_and_the_recovery(serve, project, hook):
    whole = {f"/{n}": article(f"tea number {n}") for n in range(8)}
    whole["/"] = page(*whole)
    site = serve(whole)
    project.policy(site, sync={})
    project.crawl()
    project.policy(site, sync={}, notify=NOTIFY)
    for routes, code in [({}, 1), ({"/": whole["/"]}, 3), (whole, 0)]:
        site.routes = routes
        project.crawl("-s", "LOG_LEVEL=DEBUG", expect=code)

    assert heard(hook) == ["error", "held", "recovered"]
    assert "crawlpolicy prune shop" in json.loads(hook.hits[1].body)["message"]
    assert project.files_with(TOKEN) == []


def test_serve_tells_of_a_scheduled_failure_and_no_page_shows_the_url(
    serve, project, hook, start_serve
):
    url = project.env.pop("NOTIFY_URL")
    project.policy(serve(), schedule={"crawl_interval": "84h"}, notify=[{"url": url}])
    served = start_serve()
    wait_until(lambda: hook.hits)
    run = served.ended(1)
    paths = ["/", "/runs/1", "/api/runs/1", "/api/policies", "/api/policies/shop.yaml", "/metrics"]
    pages = [served.get(path) for path in paths]

    assert (run["status"], heard(hook)) == ("error", ["error"])
    assert [(each.status_code, TOKEN in each.text) for each in pages] == [(200, False)] * len(paths)
    assert project.files_with(TOKEN) == ["shop.yaml"]
    assert 'crawlpolicy_run_failed_seeds{policy="shop"} 1.0' in pages[-1].text


def test_serve_tells_of_the_recovery_once_a_held_removal_is_pruned(
    serve, project, hook, start_serve
):
    site = serve({f"/{n}": article(f"tea number {n}") for n in range(8)})
    site.routes["/"] = page(*site.routes)
    project.policy(site, sync={})
    project.crawl()
    site.routes = {"/": site.routes["/"]}
    project.crawl(expect=3)
    project.policy(site, sync={}, notify=NOTIFY)
    served = start_serve()
    wait_until(lambda: hook.hits)
    before = served.get("/metrics").text
    project.cli("prune", "shop")
    wait_until(lambda: len(hook.hits) == 2)

    assert heard(hook) == ["held", "recovered"]
    assert 'run_needs_attention{policy="shop"} 1.0' in before
    assert 'run_needs_attention{policy="shop"} 0.0' in served.get("/metrics").text
    assert 'last_completed_timestamp_seconds{policy="shop"}' in before


def test_a_run_that_was_killed_is_told_of_by_the_next(serve, project, hook):
    site = serve({"/": Reply(page(), hold=(release := threading.Event()))})
    project.policy(site, notify=NOTIFY, impact=[{"site": "*", "delay": 0}])
    first = project.start_crawl()
    wait_until(lambda: site.pages() and is_known(project))
    first.kill()
    release.set()
    project.crawl()

    assert heard(hook) == ["error", "recovered"]


def is_known(project):
    with closing(Store(project.store_address)) as store, store.read() as connection:
        return connection.scalar(select(receivers.c.told))


def test_a_policy_that_no_longer_loads_is_told_of_once(serve, project, hook):
    project.policy(serve(), notify=NOTIFY, fetch={"user_agent": "${UNSET}"})
    project.crawl(expect=2)
    project.crawl(expect=2)

    assert heard(hook) == ["error"]
    assert "UNSET is not set" in json.loads(hook.hits[0].body)["message"]


def test_a_failing_receiver_changes_no_exit_code_and_is_named_in_the_log(serve, project, hook):
    hook.routes[f"/{TOKEN}"] = Reply(f"no such hook: {TOKEN}", 500)
    site = serve({"/": page()})
    project.policy(site, site.url("/missing"), notify=NOTIFY)
    project.crawl()

    assert "notify: the receiver answered 500" in project.cli("logs", 1).stdout
    assert (project.runs()[0]["status"], project.files_with(TOKEN)) == ("completed", [])


def test_notify_sends_a_test_and_validate_finds_a_url_that_apprise_refuses(serve, project, hook):
    project.policy(serve(), notify=NOTIFY)
    project.cli("notify", "shop.yaml")
    project.env["NOTIFY_URL"] = f"jsno://127.0.0.1/{TOKEN}"

    assert heard(hook) == ["test"]
    assert "does not accept the URL" in project.cli("validate", "shop.yaml", expect=2).stderr
    assert project.files_with(TOKEN) == []


def test_a_quiet_run_prints_nothing_while_all_is_well(serve, project):
    release = threading.Event()
    site = serve({"/": Reply(page("/missing"), hold=release)})
    project.policy(site, schedule={"crawl_interval": "1d"})
    first = project.start_crawl("--quiet", "--if-due")
    wait_until(site.pages)
    overlapping = project.crawl("--quiet", "--if-due", expect=1)
    release.set()
    first.wait()
    not_due = project.crawl("--quiet", "--if-due")

    assert [each.output for each in (first, overlapping, not_due)] == ["", "", ""]
    assert "Starting run 1" in project.cli("logs", 1).stdout


@pytest.mark.parametrize(("routes", "code"), [({}, 1), ({"/": page()}, 0)])
def test_a_quiet_run_prints_its_report_if_it_or_a_seed_has_failed(serve, project, routes, code):
    site = serve(routes)
    project.policy(site, site.url("/missing"))

    assert project.crawl("--quiet", expect=code).output.startswith('Run 1 of "shop"')


def test_the_json_summary_is_what_show_prints(serve, project):
    project.policy(serve({"/": page()}))
    done = project.crawl("--quiet", "--summary", "json")

    assert (done.jsonl(), done.stderr) == ([project.show()], "")


def test_keep_warm_tells_of_a_cold_cache_and_its_recovery_while_it_runs(serve, project, hook):
    def cached(status):
        return Reply(page(), headers={"X-Cache": status, "Cache-Control": "max-age=3"})

    site = serve({"/": cached("MISS")})
    cache = {"keep_warm": {"check_every": "1s"}, "require": {"warm": "50%"}}
    project.policy(site, cache=cache, notify=NOTIFY)
    project.start_crawl()
    wait_until(lambda: hook.hits)
    site.routes["/"] = cached("HIT")
    wait_until(lambda: len(hook.hits) > 1)

    assert heard(hook)[:2] == ["cold", "recovered"]
