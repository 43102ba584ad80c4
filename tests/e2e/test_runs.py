"""A run's life: pause, resume, restart, reset, and one process at a time."""

import json
import signal
from threading import Event

import pytest

from tests.support import chain, hub, kind, page

ONE_AT_A_TIME = [{"site": "*", "concurrency": 1}]


@pytest.fixture
def site(serve, project):
    """Slow enough to be stopped half way."""
    site = serve(hub(30), delay=0.2)
    project.policy(site, impact=ONE_AT_A_TIME)
    return site


def pause(project, site, number=signal.SIGINT):
    """Pause a crawl after a few pages and return them. The site then forgets, and speeds up."""
    project.start_crawl().wait_until(lambda: len(site.pages()) >= 4).interrupt(number).wait()
    fetched = site.pages()
    assert len(fetched) < len(site.routes)
    site.forget()
    site.delay = 0
    return fetched


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_a_signal_pauses_and_the_same_command_goes_on_without_a_repeat(project, site, number):
    before = pause(project, site, number)
    [paused] = project.runs()
    assert (paused["status"], paused["finished_at"]) == ("paused", None)
    assert paused["reason"]
    assert (paused["visited"], paused["queued"]) == (len(before), 31 - len(before))

    project.crawl()
    assert sorted(before + site.pages()) == sorted(site.routes)
    [run] = project.runs()
    assert (run["id"], run["status"], run["visited"]) == (paused["id"], "completed", 31)


def test_a_changed_policy_judges_what_waits_again_and_merges_its_seeds(project, site):
    before = pause(project, site)
    waiting = sorted(set(site.routes) - set(before))
    denied = waiting.pop()
    site.routes["/new"] = page()
    project.policy(site, site.url("/new"), filters=[kind("exclude", urls=[site.url(denied)])])
    project.crawl()

    assert sorted(site.pages()) == [*waiting, "/new"]
    assert project.rows(site)[denied]["reason"].startswith("exclude")


def test_restart_begins_at_the_top_and_leaves_no_run_to_resume(project, site):
    pause(project, site)
    project.crawl("--restart")

    assert sorted(site.pages()) == sorted(site.routes)
    statuses = [run["status"] for run in project.runs()]
    assert statuses[0] == "completed"
    assert "paused" not in statuses


def test_reset_sends_a_paused_run_back_to_the_start(project, site):
    pause(project, site)
    project.cli("reset", "shop")
    project.crawl()

    assert sorted(site.pages()) == sorted(site.routes)


def test_reset_sends_a_live_run_back_to_the_start(serve, project):
    started_again = Event()
    site = serve(chain("/", "/a", "/held") | {"/held": page("/last", hold=started_again)})
    site.routes["/last"] = page()
    project.policy(site)
    crawl = project.start_crawl().wait_until(lambda: "/held" in site.pages())
    site.forget()
    project.cli("reset", "shop")
    started_again.set()
    crawl.wait()

    assert set(site.pages()) == set(site.routes)
    assert project.runs()[0]["status"] == "completed"


def test_a_second_start_is_refused_but_another_policy_runs(serve, project):
    finish = Event()
    site, other = serve({"/": page(hold=finish)}), serve(hub(2), host="127.0.0.2")
    project.policy(site)
    first = project.start_crawl().wait_until(site.pages)

    assert "already running" in project.crawl(expect=1).output
    project.crawl(policy=project.policy(other, file="other.yaml"))
    runs = [(run["policy"], run["status"]) for run in project.runs()]
    finish.set()
    first.wait()

    assert runs == [("other", "completed"), ("shop", "processing")]
    assert site.paths() == ["/robots.txt", "/"]
    assert len(other.pages()) == 3


@pytest.mark.parametrize("signals", [1, 2])
def test_a_request_that_hangs_does_not_hold_up_a_pause(serve, project, signals):
    site = serve({"/": page("/hangs"), "/hangs": page(hold=Event())})
    project.policy(site, fetch={"timeout": "10m"})
    crawl = project.start_crawl().wait_until(lambda: "/hangs" in site.pages())
    crawl.interrupt().wait_until(lambda: "Pausing" in crawl.output)
    if signals == 2:
        crawl.interrupt()

    assert "paused" in crawl.wait().output
    assert "signal" in project.runs()[0]["reason"]
    assert project.rows(site)["/hangs"]["status"] == "waiting"


def test_a_budget_that_is_added_on_resume_counts_the_pages_already_fetched(serve, project):
    site = serve(hub(30), delay=0.05)
    project.policy(site, impact=[{"site": "*", "delay": "100ms"}])
    project.start_crawl().wait_until(lambda: len(site.pages()) > 3).interrupt().wait()
    project.policy(site, filters=[kind("budget", by="host", limit=20)])
    project.crawl()

    assert len(site.pages()) == 20


SIGNALLING = """
import asyncio, os, signal, sys
from pathlib import Path
from crawlpolicy.spiders.site import SiteSpider

def has_announced_the_signal():
    output = Path("/proc/self/fd/1").read_text() + Path("/proc/self/fd/2").read_text()
    return "Pausing once" in output or "Received SIGTERM" in output

async def terminate(self):
    os.kill(os.getpid(), signal.SIGTERM)
    while True:  # The loop runs at least once, so that the handler's callback does too.
        await asyncio.sleep(0.01)
        if has_announced_the_signal():
            return

class Early:
    open_spider = terminate

class Late:
    close_spider = terminate

class Farewell:
    def __del__(self, kill=os.kill, write=os.write, pid=os.getpid(), number=int(signal.SIGTERM)):
        write(1, b"farewell")
        kill(pid, number)

class Last:
    def open_spider(self):
        sys.farewell = Farewell()  # Dropped as the interpreter ends, when it has no handlers left.

class Own(SiteSpider):
    name = "own"
"""


@pytest.fixture
def signal_from(project):
    """`signal_from(name)` are the options that make one of these pipelines send the signal."""
    project.write("signalling.py", SIGNALLING)
    project.env["PYTHONPATH"] += f":{project.folder}"
    return lambda name: ("-s", f'ITEM_PIPELINES={{"signalling.{name}": 500}}')


def test_a_signal_while_the_engine_is_opening_pauses_the_run(serve, project, signal_from):
    project.policy(serve(hub(3)), impact=[{"site": "*", "delay": "1s"}])
    project.crawl(*signal_from("Early"), timeout=60)

    assert [run["status"] for run in project.runs()] == ["paused"]


@pytest.mark.parametrize(
    "command", [("crawl", "site"), ("runspider", "signalling.py")], ids=lambda words: words[0]
)
def test_a_signal_while_the_engine_is_closing_loses_neither_the_ending_nor_the_feed(
    serve, project, signal_from, command
):
    project.policy(serve(hub(3)))
    options = ("-a", "policy=shop.yaml", "-o", "items.json", *signal_from("Late"))
    project.start("scrapy", *command, *options).wait()

    assert [run["status"] for run in project.runs()] == ["completed"]
    assert len(json.loads((project.folder / "items.json").read_text())) == 4


def test_a_signal_after_the_summary_leaves_the_exit_code_alone(serve, project, signal_from):
    project.policy(serve(hub(1)))

    assert project.scrapy_crawl(*signal_from("Last"), expect=0).stdout.endswith("farewell")
