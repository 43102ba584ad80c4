"""`crawlpolicy.api`, called by scripts of a user's, and the examples of its page in the manual."""

import os
import re
import signal
import sys
from pathlib import Path
from textwrap import dedent
from threading import Event

import pytest

from crawlpolicy import api
from tests.support import CHECKOUT, Reply, page, wait_until

MANUAL = (CHECKOUT / "docs/python.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", MANUAL, re.DOTALL)
SECRET = "hunter2-of-the-shop"
URL = "https://example.com/a/"


def start(project, code):
    return project.start(sys.executable, project.write("script.py", dedent(code)))


def child_of(script):
    lists = Path(f"/proc/{script.pid}/task").glob("*/children")
    [pid] = [pid for each in lists for pid in each.read_text().split()]
    return Path("/proc", pid)


@pytest.fixture
def stalled(serve, project, cleanup):
    """The site of shop.yaml. Its page /slow sets `arrived`, and waits for `release`."""

    def stall(hit):
        site.arrived.set()
        return page("/last", hold=site.release)

    site = serve({"/": page("/slow"), "/slow": stall, "/last": page()})
    site.arrived, site.release = Event(), Event()
    cleanup.callback(site.release.set)
    project.policy(site)
    return site


def test_every_example_in_the_manual_shows_its_output():
    assert len(EXAMPLES) == MANUAL.count("```python") > 0


@pytest.mark.parametrize(("code", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_the_manual_says(serve, project, code, output):
    site = serve(
        {
            "/": page("/prices", head="<title>Welcome</title>", body="<p>Hello</p>"),
            "/prices": page(head="<title>Prices</title>", body="<p>Cheap</p>"),
        }
    )

    script = start(project, code.replace("https://example.com", site.origin)).wait()

    assert script.stdout == output.replace("https://example.com", site.origin)


def test_runs_in_an_event_loop_and_then_in_a_daemonic_process(serve, project):
    site = serve({"/": page(body="<p>Ça coûte 19 €</p>")})
    project.policy(site, sync={"dir": "out"})
    project.policy(serve({"/": Reply("Forbidden", 403)}), file="closed.yaml")
    code = """
        import asyncio, dataclasses, json, multiprocessing, pathlib
        from crawlpolicy import api

        async def cell():
            return api.run(pathlib.Path("shop.yaml"))

        results = [asyncio.run(cell())]
        with multiprocessing.get_context("fork").Pool(1) as pool:
            results.append(pool.apply(api.run, ["closed.yaml"]))
        for result in results:
            print(json.dumps(dataclasses.asdict(result)))
        print(json.dumps({each.path: each.content.decode() for each in api.documents("shop")}))
    """

    good, failed, contents = start(project, code).wait().jsonl()

    assert good == project.show(1) | {"status": "completed", "exit_code": 0}
    assert (failed["id"], failed["status"], failed["exit_code"]) == (2, "error", 1)
    [(path, text)] = contents.items()
    assert "Ça coûte 19 €" in text
    assert (project.folder / "out" / path).read_text() == text


def test_ctrl_c_pauses_the_run_and_a_secret_shows_nowhere(project, stalled):
    project.policy(stalled, fetch={"headers": {"Authorization": "Bearer ${word}"}})
    code = f"""
        import os, signal
        from crawlpolicy import api

        signal.signal(signal.SIGINT, signal.default_int_handler)
        word = "{SECRET[::-1]}"[::-1]
        try:
            api.run("shop.yaml", word=word)
        except KeyboardInterrupt:
            print(repr(open(f"/proc/self/task/{{os.getpid()}}/children").read()))
        result = api.run("shop.yaml", word=word)
        print(result.id, result.status)
    """
    script = start(project, code).wait_until(stalled.arrived.is_set)
    child = child_of(script)
    visible = (child / "cmdline").read_bytes() + (child / "environ").read_bytes()

    script.interrupt()
    os.kill(int(child.name), signal.SIGINT)  # A terminal signals both.
    script.wait_until(lambda: "Pausing" in script.stderr)
    stalled.release.set()

    assert script.wait().stdout == "''\n1 completed\n"
    assert "Resuming run 1" in script.stderr
    assert stalled.pages() == ["/", "/slow", "/last"]
    assert stalled.hits_on("/last")[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert SECRET.encode() not in visible
    assert project.files_with(SECRET) == []


def test_a_second_ctrl_c_drops_the_requests_in_flight(project, stalled):
    code = """
        import signal
        from crawlpolicy import api

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            api.run("shop.yaml")
        except KeyboardInterrupt:
            print("interrupted")
    """
    script = start(project, code).wait_until(stalled.arrived.is_set)
    child = child_of(script)

    script.interrupt().wait_until(lambda: "Pausing" in script.stderr)

    assert script.interrupt().wait(timeout=20).stdout == "interrupted\n"
    assert not child.exists()
    assert "stopped by a signal" in project.show()["reason"]


def test_the_run_pauses_when_its_caller_is_killed(project, stalled):
    script = start(project, "from crawlpolicy import api; api.run('shop.yaml')")
    script.wait_until(stalled.arrived.is_set).kill()
    wait_until(lambda: "Pausing" in script.stderr)
    stalled.release.set()

    wait_until(lambda: project.show()["status"] == "paused")
    assert stalled.pages() == ["/", "/slow"]


def test_a_crawl_that_is_killed_raises(project, stalled):
    code = """
        from crawlpolicy import api

        try:
            api.run("shop.yaml")
        except api.ExpectedError as error:
            print(error)
    """
    script = start(project, code).wait_until(stalled.arrived.is_set)

    os.kill(int(child_of(script).name), signal.SIGKILL)

    assert "ended with code -9" in script.wait().stdout


def test_a_variable_of_the_wrong_type_is_refused():
    with pytest.raises(TypeError, match=r"site must be text.*not list"):
        api.run("prod", site=[])


def test_the_documents_of_an_unknown_policy_raise_at_once(monkeypatch, tmp_path):
    monkeypatch.setenv("CRAWLPOLICY_DB", str(tmp_path / "store.db"))

    with pytest.raises(api.ExpectedError, match="no policy is named"):
        api.documents("nothing")


@pytest.mark.parametrize("encode", [str, lambda text: text.encode("cp1252")])
def test_a_declared_charset_counts_for_bytes_and_not_for_text(encode):
    html = '<meta charset="windows-1252"><p>Ça coûte <a href="b">19 €</a></p>'

    assert api.to_markdown(encode(html), URL) == f"Ça coûte [19 €]({URL}b)"


def test_a_page_past_the_limits_raises():
    with pytest.raises(api.ExpectedError, match="too deeply nested"):
        api.to_markdown("<div>" * 20_000, URL)
