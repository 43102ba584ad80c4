"""Whatever is stuck, a crawl says so, and a signal ends it."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from threading import Event

import pytest

from tests.support import chain, hub, kind, page
from tests.support.system import wait_until

RUN = [sys.executable, "-m", "crawlpolicy", "run", "shop.yaml"]


def test_a_stuck_write_is_named_and_a_signal_obeyed_at_work_and_at_the_start(
    serve, project, start_serve
):
    site = serve(hub(500), delay=0.2)
    project.env.pop("CRAWLPOLICY_DB", None)
    project.policy(site)
    working = project.start_crawl().wait_until(lambda: len(site.pages()) > 2)
    with closing(sqlite3.connect(project.store_address, timeout=30)) as stuck:
        stuck.execute("BEGIN IMMEDIATE")
        starting = project.start_crawl("-a", "join=true")
        served, cancel = start_serve(), project.start("crawlpolicy", "cancel", "1")
        cancel.wait_until(lambda: "waiting for the store" in cancel.output)
        cancel.interrupt().wait(expect=(-signal.SIGINT, 130), timeout=20)
        for crawl in working, starting, served.process:
            crawl.wait_until(lambda c=crawl: f"process {os.getpid()} is writing" in c.output)
            crawl.interrupt(signal.SIGTERM)
        for crawl in working, starting, served.process:
            assert "the store does not answer" in crawl.wait(expect=1, timeout=20).output
    assert project.runs()[0]["status"] == "paused"


@pytest.mark.parametrize("backend", ["postgresql"])
def test_a_stopped_postgresql_is_reported_and_a_signal_obeyed(serve, project, postgres, cleanup):
    site = serve(hub(500), delay=0.2)
    project.policy(site)
    crawl = project.start_crawl().wait_until(lambda: len(site.pages()) > 2)
    ours = "datname = current_database() AND application_name = 'crawlpolicy'"
    for [pid] in postgres.execute(f"SELECT pid FROM pg_stat_activity WHERE {ours}"):
        os.kill(pid, signal.SIGSTOP)
        cleanup.callback(os.kill, pid, signal.SIGCONT)
    crawl.wait_until(lambda: "waiting for the store" in crawl.output)
    crawl.interrupt().wait(expect=1, timeout=20)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_pauses_a_run_whose_reader_has_ended(serve, project, cleanup, number):
    site = serve(hub(500), delay=0.2)
    project.policy(site)
    crawl = subprocess.Popen(
        ["env", "--default-signal=HUP", *RUN],
        cwd=project.folder,
        env=project.env,
        stderr=subprocess.PIPE,
    )
    cleanup.callback(crawl.kill)
    crawl.stderr.close()
    wait_until(lambda: len(site.pages()) > 2)
    crawl.send_signal(number)
    assert crawl.wait(30) == 0
    assert "stopped by a signal" in project.runs()[0]["reason"]


def test_600_hosts_fit_256_open_files(serve, project):
    site = serve(chain("/"))
    project.hosts = {f"h{n}.test": site.host for n in range(600)}
    urls = [f"http://{name}:{site.port}/" for name in project.hosts]
    project.policy(kind("static_list", urls=urls), fetch={"concurrency": 300})
    crawl = project.start("sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *RUN).wait()
    assert "lowered from 300 to 96" in crawl.output
    assert len({hit.headers["Host"] for hit in site.hits_on("/")}) == 600


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_the_deadline_ends_a_run_that_waits_on_a_host(serve, project, cleanup):
    release = Event()
    site = serve({"/": page(hold=release)})
    cleanup.callback(release.set)
    project.policy(site, schedule={"deadline": "1s"})
    crawl = project.start_crawl()
    assert "schedule.deadline of 1 s" in crawl.wait(expect=1).output
    assert project.runs()[0]["status"] == "error"
