"""No new request starts while the load is over the limit, or unknown."""

import time

import pytest

from tests.support import Reply, hub
from tests.support.system import let_time_pass
from tests.support.trouble import REACTION, hosts_of, served, started

INTERVAL = 0.25
PACED = [{"site": "*", "delay": "50ms"}]


def watching(source, **load):
    return {"load": {"limit": 2, "source": source, "interval": INTERVAL, **load}}


def put(project, name, text):
    """Replace a file at once, so that it is never read half written."""
    project.write(f"{name}.new", text).replace(project.folder / name)


def prometheus(load):
    lines = ["# TYPE node_load1 gauge", "node_load15 9", f"node_load1 {load}", "node_load5 9", ""]
    return Reply("\n".join(lines), content_type="text/plain; version=0.0.4")


def wait_for_more(crawl, site):
    so_far = len(site.pages())
    crawl.wait_until(lambda: len(site.pages()) >= so_far + 3)


def assert_falls_silent(site):
    since = time.monotonic() + INTERVAL + REACTION
    let_time_pass(INTERVAL + REACTION + 1)
    assert len(served(site)) < len(site.routes)
    assert started(site, since) == []


def test_a_file_stops_the_crawl_while_it_is_high_or_unreadable(serve, project):
    site = serve(hub(80))
    put(project, "loadavg", "0.50 9.00 9.00 1/200 4242\n")
    project.policy(site, impact=PACED, breaker=watching("loadavg"))
    crawl = project.start_crawl()

    for bad in "2.50 0.10 0.10 1/200 4242\n", "no idea\n":
        wait_for_more(crawl, site)
        put(project, "loadavg", bad)
        assert_falls_silent(site)
        put(project, "loadavg", "0.5\n")
    crawl.wait()

    assert served(site) == sorted(site.routes)
    assert "load" in hosts_of(project)[site.host]["trips"][0]["cause"]


def test_a_url_with_prometheus_text_is_polled_while_its_own_host_is_held(serve, project):
    site = serve(hub(80))
    monitor = serve({"/metrics": prometheus(0.5)}, host=site.host)
    project.policy(site, impact=PACED, breaker=watching(monitor.url("/metrics")))
    crawl = project.start_crawl()

    for bad in prometheus("2.5e+00"), Reply("0", status=500):
        wait_for_more(crawl, site)
        monitor.routes["/metrics"] = bad
        assert_falls_silent(site)
        monitor.routes["/metrics"] = prometheus(0.5)
    crawl.wait()

    assert monitor.hits[0].end < site.hits[0].start
    assert set(monitor.paths()) == {"/metrics"}
    assert served(site) == sorted(site.routes)


def test_on_trip_stop_leaves_a_paused_run_that_the_same_command_finishes(serve, project):
    site = serve(hub(60))
    put(project, "load", "node_load1 7\nshop_load 0.5\n")
    breaker = watching("load", metric="shop_load") | {"on_trip": "stop"}
    project.policy(site, impact=PACED, breaker=breaker)
    crawl = project.start_crawl()
    wait_for_more(crawl, site)
    put(project, "load", "7")
    crawl.wait()

    [paused] = project.runs()
    assert paused["status"] == "paused"
    assert "load" in paused["reason"]
    assert len(served(site)) < len(site.routes)

    put(project, "load", "0.5")
    project.crawl()
    assert served(site) == sorted(site.routes)
    assert [(run["id"], run["status"]) for run in project.runs()] == [(paused["id"], "completed")]


@pytest.mark.parametrize("limit_is_the_operators", [False, True], ids=["policy", "operator"])
def test_nothing_is_asked_until_this_machine_is_calm(serve, project, limit_is_the_operators):
    site = serve(hub(3))
    project.env["TEST_LOAD_FILE"] = str(project.write("load", "3"))
    if limit_is_the_operators:
        project.env["CRAWLPOLICY_MAX_LOAD"] = "2"
    project.policy(site, breaker=watching("local", limit=50 if limit_is_the_operators else 2))
    crawl = project.start_crawl()
    crawl.wait_until(lambda: " load" in crawl.output.lower())
    let_time_pass(1.5)  # No request may start meanwhile.
    assert site.paths() == []

    put(project, "load", "0.5")
    crawl.wait()
    assert served(site) == sorted(site.routes)
    assert ("CRAWLPOLICY_MAX_LOAD" in crawl.output) == limit_is_the_operators
