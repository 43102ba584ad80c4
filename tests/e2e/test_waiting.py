"""A run that sends nothing says what it waits for."""

import threading

from tests.support.server import Reply
from tests.support.system import wait_until


def waits_for(served, run_id):
    return served.get(f"/api/runs/{run_id}").json()["waiting_for"] or ""


def test_a_slow_response_is_named(served, serve, project, cleanup):
    hold = threading.Event()
    site = serve({"/": Reply(hold=hold)})
    cleanup.callback(hold.set)
    project.policy(site)
    run_id = served.start_run()

    wait_until(lambda: waits_for(served, run_id).startswith("a response from 127.0.0.1, asked "))
    assert "; waiting for a response from 127.0.0.1" in project.cli("show", "shop").output
    hold.set()
    assert served.ended(run_id)["waiting_for"] is None


def test_a_retry_is_named(served, serve, project):
    site = serve({"/": '<a href="/broken">x</a>', "/broken": Reply(status=500)})
    project.policy(site, fetch={"retries": 5})
    run_id = served.start_run()

    wait_until(lambda: waits_for(served, run_id).startswith("a retry at 127.0.0.1 in "))
    assert site.hits_on("/broken")


def test_a_run_says_that_it_waits_to_try_robots_txt_again(served, serve, project):
    site = serve({"/robots.txt": Reply(status=503), "/": "Tea"})
    project.policy(site)
    run_id = served.start_run()

    wait_until(lambda: "robots.txt, which failed (HTTP 503" in waits_for(served, run_id))
