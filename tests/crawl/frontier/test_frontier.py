"""What the frontier schedules, and when, on a fake clock."""

import asyncio
from contextlib import closing
from itertools import pairwise

import pytest

from crawlpolicy.crawl.frontier.frontier import MOST_UNCOMMITTED
from crawlpolicy.store.database import Store
from crawlpolicy.store.states import Status
from tests.support.fake_time import run_on_fake_time
from tests.support.simulation import Simulation

A, B = "https://a.test", "https://b.test"


@pytest.fixture
def simulate(tmp_path):
    async def run(urls, respond, kind=Simulation, **sections):
        return await kind(store, urls, respond, **sections).run()

    with closing(Store(str(tmp_path / "store.db"))) as store:
        yield lambda *arguments, **sections: run_on_fake_time(run(*arguments, **sections))


def times_of(crawl, prefix):
    return [time for time, url in crawl.requests if url.startswith(prefix)]


def test_each_host_is_crawled_at_its_own_pace_and_each_page_once(simulate):
    async def respond(url):
        return 200, [f"{url.rpartition('/')[0]}/{n}" for n in range(5)]

    impact = [{"site": "a.test", "concurrency": 1, "delay": "3s"}, {"site": "b.test", "delay": 0}]
    crawl = simulate([f"{A}/0", f"{B}/0"], respond, impact=impact)

    assert sorted(url for _, url in crawl.requests) == [
        f"{h}/{n}" for h in (A, B) for n in range(5)
    ]
    assert [b - a for a, b in pairwise(times_of(crawl, A))] == pytest.approx([3] * 4, abs=0.01)
    assert times_of(crawl, B)[-1] < times_of(crawl, A)[1]


def test_a_transient_failure_is_rescheduled_ever_later_and_then_done(simulate):
    async def respond(url):
        return 500

    crawl = simulate([f"{A}/"], respond, fetch={"retries": 2}, impact=[{"site": "*", "delay": 0}])

    assert [b - a for a, b in pairwise(times_of(crawl, A))] == pytest.approx([1, 2], abs=0.01)
    assert crawl.results[f"{A}/"].status is Status.FAILED


def test_the_redirect_that_closes_a_loop_is_returned_as_failed(simulate):
    async def respond(url):
        return 302, [f"{A}/1" if url.endswith("0") else f"{A}/0"]

    results = simulate([f"{A}/0"], respond).results

    assert results[f"{A}/0"].status is Status.REDIRECTED
    assert results[f"{A}/1"].status is Status.FAILED
    assert results[f"{A}/1"].reason.startswith("redirect loop")


def test_requests_wait_while_too_many_pages_are_uncommitted(simulate):
    class SlowPipelines(Simulation):
        async def finish(self, visit):
            await asyncio.sleep(5)
            await super().finish(visit)

    async def respond(url):
        await asyncio.sleep(0.01)
        return 200

    impact = [{"site": "*", "concurrency": 2, "delay": 0}]
    crawl = simulate([f"{A}/{n}" for n in range(120)], respond, SlowPipelines, impact=impact)

    times = times_of(crawl, A)
    assert len(crawl.results) == 120
    assert MOST_UNCOMMITTED <= sum(time < times[0] + 5 for time in times) <= MOST_UNCOMMITTED + 4
