"""Work and rest, `--if-due`, and what `serve` starts unasked."""

import signal
from datetime import UTC, datetime, timedelta
from threading import Event

from crawlpolicy.scheduler.scheduler import TICK_SECONDS
from tests.support import hub, page, wait_until
from tests.support.system import let_time_pass

UNHURRIED = [{"site": "*", "delay": "100ms"}]
HOURLY = {"crawl_interval": "1h"}


def work_periods(site, rest):
    """The requests, split wherever there was silence for as long as a rest."""
    groups = [site.hits[:1]]
    for hit in site.hits[1:]:
        if hit.start - groups[-1][-1].end >= rest:
            groups.append([])
        groups[-1].append(hit)
    return groups


def test_work_and_silence_alternate_and_each_page_once(serve, project, runs):
    site = serve(hub(45))
    project.policy(site, impact=UNHURRIED, schedule={"run_duration": "2s", "rest": "2s"})
    project.crawl()

    assert sorted(site.pages()) == sorted(hub(45))
    lengths = [hits[-1].start - hits[0].start for hits in work_periods(site, rest=2)]
    assert len(lengths) >= 2
    assert 1 < max(lengths) < 2.5
    assert runs.statuses() == ["completed"]


def test_if_due_waits_for_the_interval_unless_the_policy_is_reset(serve, project, runs):
    site = serve(hub(1))
    project.policy(site, schedule=HOURLY)
    project.crawl("--if-due")
    assert site.pages() == ["/", "/1"]

    site.forget()
    assert "not due until" in project.crawl("--if-due").output
    assert (site.hits, runs.statuses()) == ([], ["completed"])

    project.cli("reset", "shop")
    project.crawl("--if-due")
    assert (site.pages(), runs.statuses()) == (["/", "/1"], ["completed"] * 2)


def test_if_due_works_one_run_duration_and_does_not_cut_the_rest_short(serve, project, runs):
    site = serve(hub(100))
    project.policy(site, impact=UNHURRIED, schedule={"run_duration": "3s", "rest": "1h"})
    project.crawl("--if-due")

    [run] = runs.all()
    assert (run.status, run.visited) == ("paused", len(site.pages()))
    assert 0 < run.visited < 100
    left = datetime.fromisoformat(run.resume_at) - datetime.now(UTC)
    assert timedelta(minutes=55) < left <= timedelta(hours=1)

    site.forget()
    assert "not due until" in project.crawl("--if-due").output
    assert site.hits == []


def test_a_closed_window_stops_cron_and_not_a_person(serve, project, runs):
    site = serve(hub(1))
    opens, closes = (datetime.now(UTC) + timedelta(hours=hours) for hours in (2, 3))
    project.policy(site, schedule={"window": f"{opens:%H:%M}-{closes:%H:%M}", "timezone": "UTC"})

    assert (
        f"not due until {opens.day} {opens:%b %Y %H:%M}:00 UTC, in "
        in project.crawl("--if-due").output
    )
    assert (site.hits, runs.all()) == ([], [])
    project.crawl()
    assert site.pages() == ["/", "/1"]


def test_serve_starts_a_due_policy_and_resumes_it_after_a_rest(serve, project, runs, start_serve):
    # The last page cannot come within the first run_duration. The next has only it to fetch.
    site = serve({"/": page("/last", delay=3.2), "/last": page()})
    project.policy(site, schedule={"run_duration": "3s", "rest": "2s", **HOURLY})
    start_serve()
    runs.wait_for("completed")

    assert site.pages() == ["/", "/last"]
    assert site.hits_on("/last")[0].start - site.hits_on("/")[0].end >= 2


def test_serve_resumes_a_crash_but_not_a_persons_pause(serve, project, runs, start_serve):
    site = serve(hub(1500))
    project.policy(site, impact=UNHURRIED, schedule=HOURLY)
    start_serve()
    wait_until(lambda: len(site.pages()) > 2)

    runs.signal(1, signal.SIGKILL)
    before = len(site.pages())
    wait_until(lambda: len(site.pages()) > before + 5)
    assert runs.statuses() == ["processing"]

    runs.signal(1, signal.SIGINT)
    runs.wait_for_no_process()
    site.forget()
    let_time_pass(6 * TICK_SECONDS)  # `serve` must start nothing meanwhile.
    assert [(run.status, run.will_be_started) for run in runs.all()] == [("paused", False)]
    assert site.hits == []


def test_a_new_serve_picks_up_where_a_killed_one_stopped(serve, project, runs, start_serve):
    project.env["CRAWLPOLICY_MAX_PARALLEL_RUNS"] = "1"
    go = Event()
    first, second = serve({"/": page(hold=go)}), serve({"/": page()}, host="127.0.0.2")
    project.policy(first, file="a.yaml", schedule=HOURLY)
    project.policy(second, file="b.yaml", schedule=HOURLY)
    server = start_serve()
    wait_until(first.pages)

    server.process.kill()
    start_serve()
    assert runs.statuses() == ["processing", "pending"]
    go.set()
    runs.wait_for("completed", "completed")
    assert (first.pages(), second.pages()) == (["/"], ["/"])
    assert first.hits[-1].end < second.hits[0].start


def test_refreshing_the_map_leaves_the_due_time_alone(serve, project):
    project.policy(serve({"/": ""}), schedule={"crawl_interval": "84h"})
    project.crawl()
    project.map("--refresh")

    refreshed, first = project.runs()
    due, began = map(datetime.fromisoformat, (refreshed["resume_at"], first["started_at"]))
    assert abs(due - began - timedelta(hours=84)) < timedelta(seconds=1)
