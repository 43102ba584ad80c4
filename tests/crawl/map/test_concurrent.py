"""Workers whose batches overlap on PostgreSQL leave the map as if they had taken turns."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from random import Random

import pytest
from sqlalchemy import text

from crawlpolicy.content.html.links import Links
from crawlpolicy.crawl.cluster.liveness import WorkerFenced
from crawlpolicy.crawl.map.dequeue import DequeueRequest
from crawlpolicy.crawl.map.transaction import Access, MapTransaction, RunReset
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.fetch.robots import RobotsEntry, RobotsRules
from crawlpolicy.store.map.queues import assign_queues
from crawlpolicy.store.runs.runs import clear_position
from crawlpolicy.store.runs.workers import add_worker, remove_worker
from crawlpolicy.store.states import Status
from tests.support import kind, wait_until
from tests.support.paper import begin_on_paper

pytestmark = pytest.mark.parametrize("store", ["postgresql"], indirect=True)
ROBOTS = RobotsEntry(RobotsRules(b"", "crawlpolicy"), math.inf)
A, B = "https://h0.test", "https://h1.test"


class Worker:
    """A worker with one host."""

    def __init__(self, store, config, variant, queue):
        self.config, self.queue, self.tries = config, queue, []
        self.transaction = MapTransaction(store, config, variant)

    def commit(self, visits=(), size=0, meanwhile=lambda: None):
        """Return the next tasks. `meanwhile` runs once, when the batch has read all its rows."""
        requests = [DequeueRequest(self.queue.id, size, [], ROBOTS, size)] if size else []
        self.tries = []

        def work(batch):
            self.tries.append(batch.is_concurrent)
            _, results = self.transaction.commit_and_dequeue(batch, visits, requests)
            if len(self.tries) == 1:
                meanwhile()
            return [task for result in results for task in result.tasks]

        return self.transaction.run(work, Access.CONCURRENT).result


def start(store, count=2, **sections):
    first, queues = begin_on_paper(store, [f"https://h{n}.test/" for n in range(count)], **sections)
    workers = []
    with store.write() as connection:
        for queue in queues:
            config = copy(first.config)
            config.worker_id = add_worker(connection, config.run_id, "paper", None)
            assign_queues(connection, config.run_id, [queue.lease], config.worker_id)
            workers.append(Worker(store, config, first.variant, queue))
    for worker in workers:
        worker.commit()
    return workers


def read(task, *links):
    return Visit(task, Status.FETCHED, links=Links(links), fetched_at=1.0)


def moved(task, target, **more):
    return Visit(task, Status.REDIRECTED, http_status=302, redirect=target, **more)


def rows(store, query):
    with store.read() as connection:
        return connection.execute(text(query)).all()


def the_map(store):
    """Return each URL's status and depth, after a check of the counts and of `seq`."""
    found = rows(
        store,
        "SELECT origin || path, status, depth, seq FROM crawl_map"
        " JOIN urls ON urls.id = url_id JOIN origins ON origins.id = origin_id",
    )
    counts = rows(store, "SELECT status, sum(count) FROM tallies GROUP BY status")
    assert Counter(dict(counts)) == Counter(row.status for row in found)
    assert len({row.seq for row in found}) == len(found)
    return {url: (status, depth) for url, status, depth, _ in found}


def test_one_worker_commits_while_another_is_inside_its_batch(store):
    a, b = start(store)
    [ours], [theirs] = a.commit(size=1), b.commit(size=1)

    a.commit([read(ours, f"{A}/1")], 1, lambda: b.commit([read(theirs, f"{B}/1")], 1))

    assert (a.tries, b.tries) == ([True], [True])
    assert the_map(store)[f"{A}/1"] == the_map(store)[f"{B}/1"] == ("waiting", 1)


def test_a_shorter_path_found_meanwhile_is_not_overwritten(store):
    a, b = start(store)
    tasks = a.commit(size=1)
    for page in "12":
        tasks = a.commit([read(tasks[0], f"{A}/{page}")], 1)
    shortcut = read(b.commit(size=1)[0], f"{A}/2")

    a.commit([read(tasks[0], f"{A}/3")], meanwhile=lambda: b.commit([shortcut]))

    assert a.tries == [True, False]
    assert the_map(store)[f"{A}/2"] == ("fetched", 1)
    assert the_map(store)[f"{A}/3"] == ("waiting", 2)


def test_the_last_page_of_a_shared_budget_goes_to_one_worker(store):
    a, b = start(store, filters=[kind("budget", by="run", limit=1)])
    theirs = []

    ours = a.commit(size=1, meanwhile=lambda: theirs.extend(b.commit(size=1)))

    assert (len(ours), len(theirs)) == (0, 1)
    assert the_map(store)[f"{A}/"] == ("skipped", 0)


def test_a_redirect_loop_whose_halves_are_committed_together_is_seen(store):
    a, b = start(store)
    [ours], [theirs] = a.commit(size=1), b.commit(size=1)

    a.commit([moved(ours, f"{B}/")], meanwhile=lambda: b.commit([moved(theirs, f"{A}/")]))

    assert set(the_map(store).values()) == {("failed", 0)}


def test_a_cookie_still_counts_as_new_when_the_batch_is_done_again(store):
    a, _ = start(store)
    [task] = a.commit(size=1)

    def change_the_row():
        with store.write() as connection:
            connection.execute(text("UPDATE crawl_map SET rule = 'other'"))

    a.commit([moved(task, f"{A}/", cookies={"seen": "1"})], meanwhile=change_the_row)

    assert a.tries == [True, False]
    assert [each.cookies for each in a.commit(size=1)] == [{"seen": "1"}]


@pytest.mark.parametrize("error", [RunReset, WorkerFenced])
def test_a_reset_and_a_takeover_wait_for_the_batch_and_refuse_the_next(store, error):
    a, _ = start(store)
    [task] = a.commit(size=1)

    def interfere():
        with store.write() as connection:
            if error is RunReset:
                clear_position(connection, a.config.run_id)
            else:
                remove_worker(connection, a.config.worker_id)

    def begin_to_interfere():
        pool.submit(interfere)
        wait_until(lambda: rows(store, "SELECT 1 FROM pg_locks WHERE NOT granted"), timeout=10)

    with ThreadPoolExecutor(1) as pool:
        a.commit([read(task, f"{A}/1")], meanwhile=begin_to_interfere)

    assert len(the_map(store)) == (0 if error is RunReset else 3)
    with pytest.raises(error):
        a.commit(size=1)


def test_four_workers_fetch_each_page_once_and_find_its_shortest_depth(store):
    random, workers = Random(1), start(store, 4)
    seeds = [f"{worker.queue.origin}/" for worker in workers]
    urls = [f"{seed}{page}" for seed in seeds for page in range(25)]
    graph = {url: random.sample(urls, 3) for url in seeds + urls}
    depths = dict.fromkeys(seeds, 0)
    for url in (order := list(seeds)):
        order += (new := [link for link in graph[url] if link not in depths])
        depths |= dict.fromkeys(new, depths[url] + 1)
    fetched = []

    def crawl(worker):
        visits = []
        while tasks := worker.commit(visits, 3):
            fetched.extend(task.url for task in tasks)
            visits = [read(task, *graph[task.url]) for task in tasks]

    with ThreadPoolExecutor(4) as pool:
        while any(status == "waiting" for status, _ in the_map(store).values()):
            list(pool.map(crawl, workers))

    assert sorted(fetched) == sorted(depths)
    assert the_map(store) == {url: ("fetched", depth) for url, depth in depths.items()}
