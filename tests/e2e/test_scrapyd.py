"""The egg crawls under a real Scrapyd, on one node and on two."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from threading import Event
from urllib.parse import urlsplit

import pytest

from tests.support import chain, hub, kind, robots, wait_until
from tests.support.operation import Runs
from tests.support.scrapyd import Scrapyd, scrapyd_deploy

HOSTS = 50
CONCURRENCY = 2


@pytest.fixture(scope="module")
def egg(tmp_path_factory):
    folder = tmp_path_factory.mktemp("egg")
    scrapyd_deploy(folder / "checkout", "--build-egg", folder / "project.egg")
    return folder / "project.egg"


@pytest.fixture
def start_node(cleanup, tmp_path):
    return lambda name, **env: cleanup.enter_context(closing(Scrapyd(tmp_path / name, **env)))


def wait_for_jobs(*nodes, count=1):
    def have_ended():
        return all(len(node.jobs("finished")) == count for node in nodes)

    wait_until(have_ended, timeout=120, interval=0.2)


def test_a_deployed_policy_crawls_and_scrapyds_cancel_pauses_it(
    serve, project, start_node, tmp_path
):
    go_on = Event()
    routes = chain("/", "/a", "/b", "/c")
    site = serve(routes | {"/a": replace(routes["/a"], hold=go_on)})
    project.env["CRAWLPOLICY_DB"] = f"sqlite:///{tmp_path}/store.db"
    node = start_node("node", CRAWLPOLICY_DB=project.env["CRAWLPOLICY_DB"])
    deployed = scrapyd_deploy(tmp_path / "checkout", "node", url=node.url)
    assert '"status": "ok"' in deployed.stdout
    arguments = {"policy": "policies/prod.yaml", "site": site.origin}

    first = node.schedule(**arguments)
    wait_until(lambda: site.hits_on("/a"))
    node.post("cancel.json", job=first)
    wait_until(lambda: "Pausing" in node.logs())
    go_on.set()
    wait_for_jobs(node)

    paused = project.show(1)
    assert (paused["status"], paused["job"]) == ("paused", first)
    assert "signal" in paused["reason"]
    assert site.pages() == ["/", "/a"]

    second = node.schedule(**arguments)
    wait_for_jobs(node, count=2)

    assert f'Run 1 of "prod:{site.origin}": completed' in node.logs()
    assert second in project.cli("show", 1).stdout
    assert site.pages() == list(routes)
    rows = project.rows(site, name=f"prod:{site.origin}")
    assert {path: row["status"] for path, row in rows.items()} == dict.fromkeys(routes, "fetched")
    assert "Traceback" not in node.logs()


def test_serve_sends_a_queued_run_with_its_store(serve, project, start_serve, start_node, egg):
    site = serve(hub(3))
    project.policy(site)
    node = start_node("node")
    node.add(egg)
    project.env["CRAWLPOLICY_SCRAPYD"] = node.url
    served = start_serve()

    run = served.ended(served.start_run())
    wait_for_jobs(node)

    assert run["status"] == "completed"
    assert [job["id"] for job in node.jobs("finished")] == [run["job"]]
    assert sorted(site.pages()) == sorted(hub(3))


@pytest.mark.parametrize("trouble", [None, "a worker is killed"])
def test_two_nodes_crawl_fifty_hosts_as_one_run(serve, project, postgres, start_node, egg, trouble):
    # A host's next pages are in flight until `go_on`, so trouble comes in the middle.
    go_on, pages = Event(), hub(5)
    held = {path: replace(reply, hold=go_on) for path, reply in pages.items() if path != "/"}
    sites = [serve(pages | held, host=f"127.0.1.{n + 1}", delay=0.02) for n in range(HOSTS)]
    project.policy(
        kind("static_list", urls=[site.url() for site in sites]),
        impact=[{"site": "*", "concurrency": CONCURRENCY}],
        fetch={"timeout": "120s"},
    )
    nodes = [start_node(name, CRAWLPOLICY_DB=postgres.url) for name in ("one", "two")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: node.add(egg), nodes))
    project.env["CRAWLPOLICY_DB"] = postgres.url
    project.env["CRAWLPOLICY_SCRAPYD"] = ",".join(node.url for node in nodes)

    # Until both workers are there, robots.txt is held, so that the first cannot do it all.
    both_are_there = Event()
    for site in sites:
        site.routes["/robots.txt"] = robots(hold=both_are_there)
    project.cli("enqueue", "shop.yaml", "--workers", "2")
    wait_until(lambda: all('run 1 of "shop"' in node.logs() for node in nodes))
    with closing(Runs(project)) as runs:
        wait_until(lambda: len(runs.workers_with_hosts(1)) == 2)
    both_are_there.set()
    wait_until(lambda: all(site.hits_on("/1") for site in sites))
    if trouble:
        [job] = nodes[0].jobs("running")
        os.kill(job["pid"], signal.SIGKILL)
    go_on.set()
    wait_for_jobs(*nodes)

    run = project.show(1)
    assert (run["status"], run["pages"]["fetched"]) == ("completed", HOSTS * len(pages))
    for site in sites:
        assert {hit.target for hit in site.hits if hit.status == 200} == {"/robots.txt", *pages}
        assert site.peak_concurrency() <= CONCURRENCY
        if not trouble:
            assert sorted(site.pages()) == sorted(pages)
    # Scrapy logs this figure at a job's end, unless it is zero.
    did_work = ["item_scraped_count" in node.logs() for node in nodes]
    assert did_work == [not trouble, True]
    assert not any("Traceback" in node.logs() for node in nodes)
    password = urlsplit(postgres.url).password
    assert [node.files_with(password) for node in nodes] == [[], []]
