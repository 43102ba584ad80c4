"""Several processes on one store: limits hold for the server, and no page is lost or doubled."""

import re
import resource
import signal
from contextlib import closing
from itertools import groupby
from threading import Event

import pytest

from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.workers import load_workers
from tests.support import hub, kind, page

on_both = pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
JOIN = ("scrapy", "crawl", "site", "-a", "policy=shop.yaml", "-a", "join=true")


class Brake:
    """Slows routes until it is released, so that a crawl outlasts however slow a start."""

    def __init__(self):
        self.released = Event()

    def on(self, routes):
        return routes | dict.fromkeys(list(routes)[1:], self._respond)

    def _respond(self, _hit):
        return page(delay=0.01 if self.released.is_set() else 1)


@pytest.fixture
def brake():
    return Brake()


def hosts(serve, count, routes, prefix="127.0.0.2"):
    return [serve(routes, host=f"{prefix}{number}") for number in range(count)]


@pytest.fixture
def workers(project, cleanup):
    """`workers()` are the rows of the processes at work, oldest first."""
    store = cleanup.enter_context(closing(Store(project.store_address)))

    def load():
        with store.read() as connection:
            return load_workers(connection)

    return load


def are_two_busy(workers):
    return sum(worker.in_flight > 0 for worker in workers()) == 2


@on_both
def test_two_policies_alternate_at_one_host(serve, project, brake):
    site = serve(brake.on(hub(150, "/a/")) | brake.on(hub(150, "/b/")))
    for name in "ab":
        impact = [{"site": "*", "concurrency": 2}]
        project.policy(site.url(f"/{name}/"), file=f"{name}.yaml", impact=impact)
    crawls = [project.start_crawl(policy=f"{name}.yaml") for name in "ab"]
    crawls[0].wait_until(lambda: len(list(groupby(path[1] for path in site.pages()))) >= 3)
    brake.released.set()
    for crawl in crawls:
        crawl.wait()

    assert sorted(site.pages()) == sorted(site.routes)
    assert site.peak_concurrency() == 2


@on_both
def test_two_workers_keep_limits_a_budget_and_the_order_of_variants(serve, project, brake, workers):
    sites = hosts(serve, 4, brake.on(hub(40)))
    shared = hosts(serve, 2, brake.on(hub(20)), "127.0.0.3")
    project.policy(
        *sites,
        *shared,
        simulation={"cookies": {"zone": ["a", "b"]}},
        filters=[kind("budget", by="run", limit=180)],
        impact=[
            {"site": "127.0.0.3?", "delay": "20ms", "shared": True},
            {"site": "127.0.0.2?", "concurrency": 1},
        ],
    )
    crawl = project.start_crawl("--workers", 2).wait_until(lambda: are_two_busy(workers))
    brake.released.set()
    crawl.wait()

    hits = [(hit, site) for site in sites + shared for hit in site.hits]
    hits.sort(key=lambda each: each[0].start)
    asked = [(h.headers["Cookie"], s.url(h.target)) for h, s in hits if h.target in s.routes]
    assert len(set(asked)) == len(asked)
    assert [zone for zone, _ in asked] == ["zone=a"] * 180 + ["zone=b"] * 180
    assert {site.peak_concurrency() for site in sites} == {1}
    assert shared[0].shortest_rest(shared[1]) >= 0.02
    assert workers() == []


@pytest.fixture
def pair(serve, project, brake, workers):
    """Four hosts, a crawl of them, and a worker that has joined it late. Both are at work."""
    sites = hosts(serve, 4, brake.on(hub(80)))
    project.policy(*sites, impact=[{"site": "*", "concurrency": 1}])
    first = project.start_crawl().wait_until(lambda: all(site.pages() for site in sites))
    return sites, first, project.start(*JOIN).wait_until(lambda: are_two_busy(workers))


def test_a_late_worker_is_assigned_hosts_and_each_page_is_fetched_once(project, brake, pair):
    sites, first, second = pair
    brake.released.set()
    first.wait()
    second.wait()

    for site in sites:
        assert sorted(site.pages()) == sorted(site.routes)
        assert site.peak_concurrency() == 1
    assert [(run["status"], run["visited"]) for run in project.runs()] == [("completed", 324)]


@on_both
def test_a_killed_workers_hosts_are_taken_over(project, brake, pair):
    sites, first, second = pair
    first.kill()
    brake.released.set()
    second.wait()

    for site in sites:
        assert set(site.pages()) == set(site.routes)
        assert site.peak_concurrency() == 1
    assert [(run["status"], run["visited"]) for run in project.runs()] == [("completed", 324)]


# On SQLite, a process that freezes inside a transaction holds up all others until it wakes.
@pytest.mark.parametrize("backend", ["postgresql"])
def test_a_frozen_worker_is_taken_over_and_then_leaves_hosts_and_map_alone(
    project, brake, pair, postgres
):
    sites, first, second = pair
    second.interrupt(signal.SIGSTOP)
    brake.released.set()
    first.wait()
    for site in sites:
        assert set(site.pages()) == set(site.routes)
        site.forget()

    def contents():
        tables = postgres.execute(
            "SELECT tablename FROM pg_tables"
            " WHERE schemaname = 'public' AND tablename NOT IN ('logs', 'runs')"
        )
        return {t: postgres.execute(f"SELECT t::text FROM {t} t ORDER BY 1") for [t] in tables}

    before = contents()
    second.interrupt(signal.SIGCONT).wait(expect=1)

    assert "others have taken over" in second.output
    assert [site.paths() for site in sites] == [[]] * 4
    assert contents() == before
    assert [(run["status"], run["visited"]) for run in project.runs()] == [("completed", 324)]


@on_both
def test_a_store_that_takes_no_more_ends_the_run_which_resumes(
    serve, project, brake, backend, request
):
    site = serve(brake.on(hub(100)))
    project.policy(site, impact=[{"site": "*", "concurrency": 2}])
    crawl = project.start_crawl().wait_until(lambda: len(site.pages()) > 3)
    if backend == "sqlite":
        # Room for what it prints, but not for the store.
        resource.prlimit(crawl.pid, resource.RLIMIT_FSIZE, (30_000, 30_000))
        crawl.wait(expect=1)
    else:
        postgres = request.getfixturevalue("postgres")
        setting = f"ALTER DATABASE {postgres.name} SET default_transaction_read_only"
        postgres.cluster.execute(f"{setting} = on")
        postgres.restart()
        crawl.wait(expect=1)
        postgres.cluster.execute(f"{setting} = off")
        postgres.wait_out_grace()
    assert re.search(r"the store .* failed: .*(disk|read-only)", crawl.output)
    assert len(site.pages()) < 100

    brake.released.set()
    project.crawl()
    assert set(site.pages()) == set(site.routes)
    assert [(run["status"], run["visited"]) for run in project.runs()] == [("completed", 101)]
