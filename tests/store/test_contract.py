"""What the crawl relies on in any store."""

import pytest

from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.queries import MapFilter, load_status_counts, map_entries
from crawlpolicy.store.map.variants import begin_variants
from crawlpolicy.store.runs.runs import add_run, load_runs
from crawlpolicy.store.runs.workers import add_worker, load_workers
from crawlpolicy.store.site.pages import Outlinks, Pages
from crawlpolicy.store.site.robots import load_robots, save_robots
from tests.support import wait_until

GUEST = key_of("guest")
AWKWARD = "https://shop.test/'\";--%_\\" + "x" * 8000


@pytest.fixture
def batch(store):
    with store.write() as connection:
        run_id = add_run(connection, "shop", policy_text="", arguments={})
        begin_variants(connection, run_id, ["guest"])
        yield MapBatch(connection, run_id, GUEST, 0)


def waiting(batch, url, priority=0.0):
    row = batch.add(key_of(url), url, "link", 1, 1)
    row.status, row.queue_id, row.priority, row.reason = "waiting", 7, priority, "größer: ✓"
    return row


def test_a_row_comes_back_as_it_was_written(batch):
    row = waiting(batch, AWKWARD, priority=-0.25)
    row.follow, row.redirect_id, row.fetched_at = True, -(2**63), 1790000000.125
    batch.save()

    again = MapBatch(batch.connection, batch.run_id, GUEST, 1)
    again.load([row.url_id, 5])
    assert again.get(row.url_id) == row
    assert again.get(5) is None


def test_the_best_waiting_rows_leave_out_those_that_are_taken(batch):
    rows = [waiting(batch, f"https://shop.test/{n}", n % 3) for n in range(9)]
    rows[3].status = "fetched"
    batch.save()

    best = batch.best_waiting(7, [rows[0].url_id], 3)
    assert sorted(row.url[-1] for row in best) == ["1", "4", "6"]
    assert batch.best_waiting(8, [], 3) == []


def test_status_counts_follow_the_rows(batch):
    rows = [waiting(batch, f"https://shop.test/{n}") for n in range(3)]
    batch.save()
    rows[0].status, rows[0].reason, rows[0].rule = "skipped", "budget: spent", "shop.yaml:3"
    batch.save()
    batch.save()

    status_counts = load_status_counts(batch.connection, batch.run_id)
    assert {(t.status, t.cause, t.rule, t.count) for t in status_counts} == {
        ("waiting", "", "", 2),
        ("skipped", "budget", "shop.yaml:3", 1),
    }


@pytest.mark.parametrize("text", ["%_", "';", "X" * 20])
def test_a_search_is_plain_text_in_any_case(batch, text):
    waiting(batch, AWKWARD + "';")
    waiting(batch, "https://shop.test/other")
    batch.save()

    found = map_entries(batch.connection, batch.run_id, MapFilter(search=text))
    assert [entry.url for entry in found] == [AWKWARD + "';"]


def test_links_come_back_in_their_groups_and_only_for_their_policy(store):
    links = Outlinks((AWKWARD, "mailto:a@shop.test"), (), ("https://cdn.test:8/a.png",))
    with store.write() as connection:
        Pages("shop", "guest").save(connection, {1: (links, 5.0)})

        assert Pages("shop", "guest").links_of(connection, [1, 2]) == {1: links}
        assert Pages("other", "guest").links_of(connection, [1]) == {}


def test_a_new_robots_txt_replaces_the_old(store):
    with store.write() as connection:
        save_robots(connection, "https://shop.test", b"old", 1.0)
        save_robots(connection, "https://shop.test", b"\x00\xff", 2.0)

        assert load_robots(connection, "https://shop.test") == (b"\x00\xff", 2.0)
        assert load_robots(connection, "http://shop.test") is None


def test_a_transaction_that_raises_leaves_nothing(store):
    def fail():
        with store.write() as connection:
            add_run(connection, "shop", policy_text="", arguments={})
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with store.read() as connection:
        assert load_runs(connection) == []


def test_a_worker_is_alive_just_while_it_holds_its_lock(store):
    with store.write() as connection:
        add_worker(connection, 1, "here", None)
        [worker] = load_workers(connection)
        assert not store.locks.is_held(connection, worker.id)
        store.locks.hold(worker.id)
        assert store.locks.is_held(connection, worker.id)
        store.locks.release()
        # A server takes a moment to see that the connection has closed.
        wait_until(lambda: not store.locks.is_held(connection, worker.id), timeout=10)
