"""The heartbeat on a fake clock, with a real store. Times are seconds since the test began."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest

from crawlpolicy.crawl.cluster.liveness import WorkerFenced
from crawlpolicy.crawl.frontier.writer import RunEnded
from crawlpolicy.errors import CannotGoOn
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.operations.runs import cancel
from crawlpolicy.runs import lifecycle, transitions
from crawlpolicy.runs.lifecycle import RunOutcome, begin_session, end_session
from crawlpolicy.runs.options import read_options
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs import runs, workers
from crawlpolicy.store.runs.runs import load_run, update_run
from crawlpolicy.store.runs.workers import load_workers, remove_worker
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.worker import heartbeat
from crawlpolicy.worker.heartbeat import BEAT_SECONDS, Heartbeat, Resting
from tests.support.fake_time import run_on_fake_time

START = 3600 - 10
"""Ten seconds before 01:00 UTC."""


def now():
    # The fake loop's clock begins at 1000.
    return START + asyncio.get_running_loop().time() - 1000


class InlineThread(StoreThread):
    """Works on the event loop, as the fake clock would not wait for a thread."""

    async def run(self, work):
        return work()


class BeatingWorker:
    """A worker with a heartbeat and no crawl."""

    def __init__(self, store, options):
        self.store, self.said = store, []
        self.session = begin_session(store, options)
        rules = ImpactRules([], options.operator)
        self.throttle = Throttle(rules, options.policy.breaker, 1, now)
        thread = InlineThread(store)
        self.heartbeat = Heartbeat(options, self.session, thread, self.throttle, self.said.append)
        self.task = asyncio.create_task(self.heartbeat.run())

    @property
    def run(self):
        with self.store.read() as connection:
            return load_run(connection, self.session.run_id)

    async def state_at(self, seconds):
        """Return the run's status then, and whether requests may be sent."""
        await asyncio.sleep(START + seconds - now())
        return self.run.status, not self.throttle.limits.is_resting


WORKING, DRAINING = ("processing", True), ("processing", False)
PENDING, PAUSED = ("pending", False), ("paused", False)


@pytest.fixture
def start_worker(tmp_path, cleanup, monkeypatch):
    def start(schedule="", name="shop", **arguments):
        path = tmp_path / f"{name}.yaml"
        seeds = "seeds: {kind: sitemap, params: {urls: a.test}}"
        path.write_text(f"{seeds}\nschedule: {{{schedule}}}\n")
        options = read_options({"policy": path, **arguments}, {"CRAWLPOLICY_MAX_PARALLEL_RUNS": 1})
        store = cleanup.enter_context(closing(Store(str(tmp_path / "store.db"))))
        # Only the product's modules: pytest needs the real time.
        for module in (heartbeat, lifecycle, transitions, runs, workers):
            monkeypatch.setattr(module, "time", SimpleNamespace(time=now))
        return BeatingWorker(store, options)

    return start


@pytest.mark.parametrize(
    ("schedule", "is_scheduled", "timeline"),
    [
        ("", False, {0.1: WORKING, 20: WORKING}),
        (
            "run_duration: 5s, rest: 10s",
            False,
            {4.9: WORKING, 5.1: PAUSED, 14.9: PAUSED, 15.5: WORKING, 19.9: WORKING, 20.5: PAUSED},
        ),
        ("window: 01:00-02:00, timezone: UTC", True, {0.1: PAUSED, 9.9: PAUSED, 10.5: WORKING}),
        ("window: 00:00-01:00, timezone: UTC", True, {0.1: WORKING, 9.9: WORKING, 10.5: PAUSED}),
        ("window: 01:00-02:00, timezone: UTC", False, {0.1: WORKING}),
    ],
)
def test_a_run_works_and_rests_by_its_schedule(start_worker, schedule, is_scheduled, timeline):
    async def scenario():
        worker = start_worker(schedule)
        with worker.store.write() as connection:
            update_run(connection, worker.session.run_id, is_scheduled=is_scheduled)
        assert {at: await worker.state_at(at) for at in timeline} == timeline

    run_on_fake_time(scenario())


def test_the_rest_begins_after_the_last_response(start_worker):
    async def scenario():
        worker = start_worker("run_duration: 5s, rest: 10s")
        worker.throttle.in_flight = 1
        assert await worker.state_at(8.1) == DRAINING
        worker.throttle.in_flight = 0
        assert await worker.state_at(8.5) == PAUSED
        assert worker.run.resume_at - START == pytest.approx(18.1, abs=BEAT_SECONDS)

    run_on_fake_time(scenario())


def test_a_pending_run_says_so_once_and_starts_when_the_other_ends(start_worker):
    async def scenario():
        first, second = start_worker(), start_worker(name="blog")
        assert await second.state_at(3) == PENDING
        assert not second.heartbeat.has_begun.is_set()
        first.task.cancel()
        end_session(first.store, first.session, RunOutcome(RunEvent.COMPLETE))
        assert await second.state_at(3.5) == WORKING
        assert second.heartbeat.has_begun.is_set()
        assert second.said == ["Run 2 is pending: position 1 of 1 waiting; 1 running, limit 1"]

    run_on_fake_time(scenario())


def test_a_scheduled_worker_exits_instead_of_waiting_out_the_rest(start_worker):
    async def scenario():
        worker = start_worker("run_duration: 5s, rest: 10s", if_due="true")
        with pytest.raises(Resting) as caught:
            await asyncio.wait_for(worker.task, 6)
        assert caught.value.outcome.event is RunEvent.REST
        assert caught.value.outcome.resume_at - START == pytest.approx(15, abs=0.01)

    run_on_fake_time(scenario())


def cancel_run(worker):
    cancel(worker.store, worker.session.run_id)


def take_for_dead(worker):
    with worker.store.write() as connection:
        remove_worker(connection, worker.session.worker_id)


@pytest.mark.parametrize(("act", "error"), [(cancel_run, RunEnded), (take_for_dead, WorkerFenced)])
def test_a_worker_learns_within_a_beat_that_it_must_stop(start_worker, act, error):
    async def scenario():
        worker = start_worker()
        assert await worker.state_at(1.1) == WORKING
        act(worker)
        with pytest.raises(error):
            await asyncio.wait_for(worker.task, BEAT_SECONDS)

    run_on_fake_time(scenario())


def test_a_worker_shows_that_it_is_alive_during_and_after_the_crawl(start_worker):
    async def silence_at(worker, seconds):
        await worker.state_at(seconds)
        with worker.store.read() as connection:
            return now() - load_workers(connection)[0].seen_at

    async def scenario():
        worker = start_worker()
        assert await silence_at(worker, 2.1) <= BEAT_SECONDS
        worker.task.cancel()
        assert await silence_at(worker, 4.1) > 2
        worker.task = asyncio.create_task(worker.heartbeat.keep_alive())
        assert await silence_at(worker, 6.2) <= BEAT_SECONDS

    run_on_fake_time(scenario())


def test_the_deadline_counts_work_across_sessions_but_no_rest_or_pause(start_worker):
    schedule = "run_duration: 5s, rest: 10s, deadline: 9s"

    async def scenario():
        first = start_worker(schedule)
        assert await first.state_at(17) == WORKING
        first.task.cancel()
        end_session(first.store, first.session, RunOutcome(RunEvent.INTERRUPT))
        await first.state_at(100)
        with pytest.raises(CannotGoOn, match=r"schedule\.deadline of 9 s"):
            await asyncio.wait_for(start_worker(schedule).task, 10)
        assert now() - START == pytest.approx(102, abs=0.6)

    run_on_fake_time(scenario())


def test_two_workers_do_not_reach_the_deadline_sooner(start_worker):
    async def scenario():
        both = [start_worker("deadline: 4s"), start_worker("deadline: 4s", join="true")]
        ends = await asyncio.gather(*(worker.task for worker in both), return_exceptions=True)
        assert [type(end) for end in ends] == [CannotGoOn] * 2
        assert now() - START == pytest.approx(4, abs=0.3)

    run_on_fake_time(scenario())
