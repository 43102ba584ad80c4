"""The queue, and what an operator does to runs from another process."""

import time
from datetime import UTC, datetime
from itertools import accumulate
from threading import Event

import pytest

from crawlpolicy.store.runs.logs import KEPT_LINES, KEPT_WARNINGS, LogLine, append_log
from tests.support import Reply, hub, page, wait_until

LIMIT = "CRAWLPOLICY_MAX_PARALLEL_RUNS"


@pytest.fixture
def shops(serve, project):
    """`shops(names, hold)` gives each name a policy, and a site that waits for `hold`."""

    def make(names, hold=None):
        sites = {}
        for number, name in enumerate(names, 2):
            routes = hub(3) | {"/": page("/1", "/2", "/3", hold=hold)}
            sites[name] = serve(routes, host=f"127.0.0.{number}", delay=0.1)
            project.policy(sites[name], file=f"{name}.yaml")
        return sites

    return make


def most_at_once(sites):
    """A run lasts from its site's first request to the end of its last."""
    steps = [(site.hits[0].start, 1) for site in sites]
    steps += [(max(hit.end for hit in site.hits), -1) for site in sites]
    return max(accumulate(step for _, step in sorted(steps)))


def test_five_runs_started_together_keep_to_a_limit_of_two(project, runs, shops):
    project.env[LIMIT] = "2"
    sites = shops("abcde", go := Event())
    crawls = [project.start_crawl(policy=f"{name}.yaml") for name in sites]
    runs.wait_for(*["processing"] * 2, *["pending"] * 3)
    wait_until(lambda: sum(bool(site.pages()) for site in sites.values()) == 2)

    shown = project.runs()[::-1]
    assert [run["queue_position"] for run in shown] == [None, None, 1, 2, 3]
    assert [run["queue"] for run in shown[2:]] == [{"waiting": 3, "running": 2, "limit": 2}] * 3
    assert [bool(sites[run["policy"]].hits) for run in shown] == [True] * 2 + [False] * 3

    go.set()
    for crawl in crawls:
        crawl.wait()
    assert most_at_once(sites.values()) == 2
    assert all(sorted(site.pages()) == sorted(hub(3)) for site in sites.values())
    assert runs.statuses() == ["completed"] * 5
    starts = [run.started_at for run in runs.all()[2:]]
    assert starts[2] >= max(starts[:2])


def test_after_a_run_is_killed_the_highest_priority_starts(project, runs, shops):
    project.env[LIMIT] = "1"
    sites = shops("abc", go := Event())
    first = project.start_crawl(policy="a.yaml").wait_until(sites["a"].pages)
    older = project.start_crawl(policy="b.yaml")
    runs.wait_for("processing", "pending")
    urgent = project.start_crawl("--priority", "5", policy="c.yaml")
    runs.wait_for("processing", "pending", "pending")
    assert [run.queue_position for run in runs.all()] == [None, 2, 1]

    first.kill()
    urgent.wait_until(sites["c"].pages)
    assert runs.statuses() == ["paused", "pending", "processing"]

    project.cli("cancel", 2)
    older.wait(expect=1)
    go.set()
    urgent.wait()
    assert runs.statuses() == ["paused", "cancelled", "completed"]
    assert sites["b"].hits == []


def test_a_cancelled_run_falls_silent_and_only_then_can_be_deleted(serve, project, runs):
    site = serve(hub(1500))
    project.policy(site, impact=[{"site": "*", "delay": "100ms"}])
    crawl = project.start_crawl().wait_until(lambda: len(site.pages()) > 2)
    assert "cancel it first" in project.cli("delete", 1, expect=1).stderr

    cancel = project.start("crawlpolicy", "cancel", 1)
    runs.wait_for("cancelled")
    cancelled_at = time.monotonic()
    cancel.wait()
    crawl.wait(expect=1)
    assert site.hits[-1].start < cancelled_at + 2
    assert [run["status"] for run in project.runs()] == ["cancelled"]
    assert "already ended" in project.cli("cancel", 1, expect=1).stderr

    project.cli("delete", 1)
    assert runs.all() == []
    for command in ("logs", "cancel", "delete"):
        assert "run 1" in project.cli(command, 1, expect=2).stderr


def test_serve_starts_what_was_enqueued_by_priority(project, runs, shops, start_serve):
    project.env[LIMIT] = "1"
    sites = shops("ab")
    assert "once crawlpolicy serve runs" in project.cli("enqueue", "a.yaml").stdout
    project.cli("enqueue", "b.yaml", "--priority", "1")
    assert [run.queue_position for run in runs.all()] == [2, 1]

    start_serve()
    runs.wait_for("completed", "completed")
    assert max(hit.end for hit in sites["b"].hits) < sites["a"].hits[0].start
    assert all(sorted(site.pages()) == sorted(hub(3)) for site in sites.values())


def test_a_run_that_serve_cannot_start_says_why_and_holds_up_no_other(
    project, runs, shops, start_serve
):
    project.env[LIMIT] = "1"
    sites = shops("ab")
    for name in sites:
        project.cli("enqueue", f"{name}.yaml")
    project.policy(sites["a"], file="a.yaml", impakt=[])

    start_serve()
    runs.wait_for("error", "completed")
    assert "could not be started" in runs.all()[0].reason
    assert "impakt" in runs.all()[0].reason
    assert sites["a"].hits == []


def test_watch_and_logs_follow_a_run_to_its_end(serve, project, runs):
    go = Event()
    links = ("/slow", "/gone", serve(host="127.0.0.2").url())
    site = serve({"/": page(*links), "/slow": page(hold=go), "/gone": Reply(status=404)})
    project.policy(site)
    began = datetime.now(UTC).replace(microsecond=0)
    crawl = project.start_crawl().wait_until(lambda: site.hits_on("/slow"))
    wait_until(lambda: runs.all()[0].threads and runs.all()[0].visited)
    watch = project.start("crawlpolicy", "watch", "--format", "jsonl")
    logs = project.start("crawlpolicy", "logs", 1, "--follow", "--format", "jsonl")
    watch.wait_until(lambda: watch.stdout)
    logs.wait_until(lambda: logs.stdout)
    go.set()
    crawl.wait()

    first, *_, last = watch.wait().jsonl()
    assert (first["status"], first["total"], first["workers"]) == ("processing", 3, 1)
    assert first["threads"] >= 1
    assert (last["status"], last["visited"], last["threads"]) == ("completed", 3, 0)
    lines = logs.wait().jsonl()
    messages = [line["message"] for line in lines]
    assert messages.count(f"fetched {site.url()} (3 links found, 2 admitted)") == 1
    assert messages[-1].startswith("completed")
    assert all(began <= datetime.fromisoformat(line["at"]) <= datetime.now(UTC) for line in lines)
    [warning] = project.listing("logs", 1, "--warnings")
    assert site.url("/gone") in warning["message"]


def test_a_log_keeps_its_newest_lines_and_routine_pushes_out_no_warning(serve, project, runs):
    project.policy(serve(hub(1)))
    project.cli("enqueue", "shop.yaml")
    with runs.store.write() as connection:
        for level, kept in (("WARNING", KEPT_WARNINGS), ("INFO", KEPT_LINES)):
            append_log(connection, 1, (LogLine(1.0, level, str(n)) for n in range(kept + 7)))
    project.crawl()

    lines = project.listing("logs", 1)
    warnings = [line["message"] for line in lines if line["level"] == "WARNING"]
    assert warnings == [str(n + 7) for n in range(KEPT_WARNINGS)]
    assert len(lines) == KEPT_LINES + KEPT_WARNINGS
    assert lines[-1]["message"].startswith("completed")


def test_old_runs_lose_their_maps_and_keep_their_summaries(serve, project):
    project.env["CRAWLPOLICY_KEEP_MAPS"] = "1"
    project.policy(serve(hub(2)))
    project.crawl()
    project.crawl()

    assert [(run["has_map"], run["visited"]) for run in project.runs()] == [(True, 3), (False, 3)]
    assert len(project.map()) == 3
