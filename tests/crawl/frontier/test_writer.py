"""When the batch writer commits, on a fake clock."""

import asyncio

import pytest

from crawlpolicy.crawl.frontier.writer import BATCH_PAGES, BATCH_SECONDS, BatchWriter, RunEnded
from crawlpolicy.crawl.map.transaction import CommitResult
from crawlpolicy.store.states import RunStatus
from tests.support.fake_time import run_on_fake_time
from tests.support.simulation import InlineThread


class Recorder:
    """Stands for the map's transaction and for the frontier."""

    def __init__(self):
        self.status = RunStatus.PROCESSING
        self.commits = []
        self._started = asyncio.get_running_loop().time()

    def run(self, work, access):
        return CommitResult(work(None), [], self.status, 1)

    def commit_and_dequeue(self, batch, visits, requests, requeued):
        return [f"stored {visit}" for visit in visits], [f"for {each}" for each in requests]

    def on_committed(self, visits):
        if visits:
            seconds = asyncio.get_running_loop().time() - self._started
            self.commits.append((round(seconds, 3), len(visits)))

    def on_enqueued(self, queues):
        pass


def commits_after(act):
    async def scenario():
        recorder = Recorder()
        writer = BatchWriter(InlineThread(), recorder)
        writer.begin(recorder)
        writing = asyncio.create_task(writer.keep_writing())
        await asyncio.sleep(0)
        await act(writer, recorder)
        await asyncio.wait([writing], timeout=1)
        if writing.done():
            writing.result()
        assert writer.uncommitted == 0
        return recorder.commits

    return run_on_fake_time(scenario())


@pytest.mark.parametrize(("pages", "at"), [(BATCH_PAGES - 1, BATCH_SECONDS), (BATCH_PAGES, 0)])
def test_a_batch_is_committed_when_it_is_full_or_old(pages, at):
    async def act(writer, _):
        for page in range(pages):
            writer.add(page)

    assert commits_after(act) == [(at, pages)]


def test_a_dequeue_is_served_at_once_in_one_commit_with_the_visits():
    async def act(writer, _):
        writer.add("a")
        assert await writer.dequeue("a queue") == "for a queue"

    assert commits_after(act) == [(0, 1)]


def test_whoever_waits_for_a_commit_gets_the_visit_as_it_was_stored():
    async def act(writer, _):
        writer.add("a")
        assert await writer.add_and_wait("b") == "stored b"

    assert commits_after(act) == [(0, 2)]


def test_an_idle_writer_notices_that_another_process_has_ended_the_run():
    async def act(_, recorder):
        recorder.status = RunStatus.CANCELLED

    with pytest.raises(RunEnded):
        commits_after(act)


def test_room_is_made_by_the_commit_under_way_and_not_only_by_the_one_after_it():
    async def act(writer, _):
        transact = writer.transact

        async def slowly(*arguments):
            await asyncio.sleep(0.1)
            return await transact(*arguments)

        writer.transact = slowly
        for page in range(BATCH_PAGES):
            writer.add(page)
        await asyncio.sleep(0.05)
        writer.add("later")
        await writer.first_commit()
        assert writer.uncommitted == 1
        await writer.first_commit()
        assert writer.uncommitted == 0
        writer.transact = transact

    assert [pages for _, pages in commits_after(act)] == [BATCH_PAGES, 1]
