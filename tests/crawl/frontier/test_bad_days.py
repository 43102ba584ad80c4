"""Whole crawls on a fake clock, of hosts that limit, fail, flap or have dead sections."""

import asyncio
import random
from collections import defaultdict
from contextlib import closing

import pytest

from crawlpolicy.store.database import Store
from crawlpolicy.store.states import Status
from tests.support.fake_time import run_on_fake_time
from tests.support.hosts import Limiter, now
from tests.support.simulation import Simulation

FAILURES = [500, 502, 503, 504, 0]


class Host:
    """A home page that links to all pages. It keeps the start and end of each request."""

    def __init__(self, name, pages=120, *, dead=(), failure=502, outages=(), limiter=None):
        self.home = f"https://{name}.test/"
        self.pages = [f"{self.home}{number}" for number in range(pages)]
        self.dead = {self.pages[number] for number in dead}
        self.hits = []
        self._failure, self._outages, self._limiter = failure, outages, limiter

    async def respond(self, url):
        started = now()
        is_down = any(start <= started - 1000 < end for start, end in self._outages)
        status = await self._limiter(url) if self._limiter else 200
        if status == 200:
            status = self._failure if is_down or url in self.dead else 200
            await asyncio.sleep(0.05 if status else 3)
        self.hits.append((started, now()))
        return status, self.pages if url == self.home else ()


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    # Idle commits and looking for other workers would take most of a long hold's real time.
    monkeypatch.setattr("crawlpolicy.crawl.frontier.writer.BATCH_SECONDS", 20)
    monkeypatch.setattr("crawlpolicy.crawl.frontier.frontier.REBALANCE_SECONDS", 10)

    async def run(hosts, seeds, sections):
        by_home = {host.home: host for host in hosts}

        def respond(url):
            return by_home[url[: url.rindex("/") + 1]].respond(url)

        crawl = Simulation(store, seeds or list(by_home), respond, **sections)
        await asyncio.wait_for(crawl.run(), 100_000)
        by_status = defaultdict(set)
        for url, visit in crawl.results.items():
            by_status[visit.status].add(url)
        return by_status, now() - 1000

    with closing(Store(str(tmp_path / "store.db"))) as store:
        yield lambda *hosts, seeds=None, **sections: run_on_fake_time(run(hosts, seeds, sections))


@pytest.mark.parametrize("is_listed", [False, True], ids=["linked", "listed"])
@pytest.mark.parametrize("failure", FAILURES)
def test_twenty_broken_pages_cost_only_themselves(simulate, failure, is_listed):
    host = Host("a", dead=range(20), failure=failure)

    results, seconds = simulate(host, seeds=host.pages if is_listed else None)

    assert results[Status.FAILED] == host.dead
    assert len(results[Status.FETCHED] - {host.home}) == 100
    assert seconds < (25 if failure else 200)
    assert len(host.hits) < 100 + 20 * 4 + 10


@pytest.mark.parametrize("failure", FAILURES)
def test_a_host_that_dies_gets_few_requests_and_is_given_up(simulate, failure):
    host = Host("a", failure=failure, outages=[(0.5, 10**6)])

    _, seconds = simulate(host, breaker={"give_up_after": "10m"})

    assert sum(start > 1000.5 for start, _ in host.hits) < 30
    assert 600 < seconds < 700


def bad_day(chance, name):
    outages, moment = [], chance.uniform(0.1, 2)
    length, pause = chance.choice([((1, 3), (1, 5)), ((20, 200), (30, 60))])
    for _ in range(chance.choice([0, 1, 12])):
        outages.append((moment, moment := moment + chance.uniform(*length)))
        moment += chance.uniform(*pause)
    first_dead = chance.randrange(60)
    limiter = Limiter(chance.choice([2, 10, 50]), chance.choice([0, 10]), chance.choice([429, 503]))
    return Host(
        name,
        dead=range(first_dead, first_dead + chance.choice([0, 1, 20])),
        failure=chance.choice(FAILURES),
        outages=outages,
        limiter=chance.choice([None, limiter]),
    )


@pytest.mark.parametrize("seed", [*range(22), 48, 87, 91])
def test_no_limit_is_broken_no_good_page_fails_and_every_run_ends(simulate, seed):
    chance = random.Random(seed)
    hosts = [bad_day(chance, name) for name in "abc"]
    concurrency, delay = chance.choice([(1, 0.1), (3, 0), (8, 0), (4, 0.2)])

    results, seconds = simulate(
        *hosts, impact=[{"site": "*", "concurrency": concurrency, "delay": delay}]
    )

    assert results[Status.FAILED] == set().union(*(host.dead for host in hosts))
    assert len(results[Status.FETCHED]) + len(results[Status.FAILED]) == 3 * 121
    assert seconds < 3600
    for host in hosts:
        for moment, _ in host.hits:
            counted = sum(start <= moment < end + delay - 1e-6 for start, end in host.hits)
            assert counted <= concurrency


def test_hosts_that_never_answer_do_not_starve_the_good_ones(simulate):
    silent = [Host(f"s{n}", 0, failure=0, outages=[(0, 10**6)]) for n in range(640)]
    good = [Host(f"g{n}", 10) for n in range(20)]

    results, _ = simulate(*silent, *good)

    assert len(results[Status.FETCHED]) == 20 * 11
    assert max(end for host in good for _, end in host.hits) < 1000 + 4 * 3
