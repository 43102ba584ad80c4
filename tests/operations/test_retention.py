"""What deleting and trimming runs frees, what it must not, and what becomes of the schedule."""

import time
from contextlib import closing

import pytest
from sqlalchemy import func, select

from crawlpolicy.errors import NothingToDo
from crawlpolicy.operations import retention
from crawlpolicy.operations.runs import delete, reset
from crawlpolicy.policy.operator import Operator
from crawlpolicy.runs.lifecycle import RunOutcome, begin_session, due_at, end_session
from crawlpolicy.runs.options import read_options
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.store import tables
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.runs.runs import load_runs
from crawlpolicy.store.runs.schedule import last_run
from crawlpolicy.store.site import unused
from crawlpolicy.store.site.blocklist import FailureStreak, save_streaks
from crawlpolicy.store.site.page_dates import PageDate, PageDates
from crawlpolicy.store.site.pages import Outlinks, Pages
from crawlpolicy.store.site.urls import URL_TEXT, save_urls
from tests.support import Reply, page

SEEDS = "seeds: [{kind: static_list, params: {urls: 'http://shop.test/'}}]\n"
TWICE_A_WEEK = "schedule: {crawl_interval: 84h}"
HOME, OLD, LINK = "http://shop.test/", "http://shop.test/old", "http://other.test/link"


def options(text="", name="shop", **arguments):
    return read_options({"policy": f"name: {name}\n{SEEDS}{text}", **arguments}, {})


def run(store, event=RunEvent.COMPLETE, text="", **arguments):
    session = begin_session(store, options(text, **arguments))
    end_session(store, session, RunOutcome(event))
    return session.run_id


def remember(store, url, *links, pages=None):
    with store.write(is_exclusive=False) as connection:
        save_urls(connection, {key_of(url): url})
        fetched = {key_of(url): (Outlinks(links), time.time() - 60)}
        (pages or Pages("shop", "guest")).save(connection, fetched)


def stored_urls(store):
    with store.read() as connection:
        same_origin = tables.urls.c.origin_id == tables.origins.c.id
        return set(connection.scalars(select(URL_TEXT).where(same_origin)))


def count(store, table):
    with store.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def wait_of(store):
    with store.read() as connection:
        now, schedule = time.time(), options(TWICE_A_WEEK).policy.schedule
        return round((due_at(schedule, last_run(connection, "shop"), now) - now) / 60)


def test_failed_runs_are_retried_ever_more_slowly_until_one_completes(store):
    waits = []
    for event in [RunEvent.FAIL] * 3 + [RunEvent.COMPLETE, RunEvent.FAIL]:
        delete(store, run(store, event))
        waits.append(wait_of(store))

    assert waits == [1, 2, 4, 84 * 60, 1]


@pytest.mark.parametrize("event", [RunEvent.COMPLETE, RunEvent.INTERRUPT])
def test_deleting_the_latest_run_leaves_the_schedule_until_a_reset(store, event):
    delete(store, run(store, event, TWICE_A_WEEK))

    with pytest.raises(NothingToDo):
        run(store, text=TWICE_A_WEEK, if_due="true")
    reset(store, "shop")
    assert run(store, text=TWICE_A_WEEK, if_due="true") == 2


def test_keep_runs_keeps_the_newest_and_the_last_completed_of_that_policy(store):
    run(store, name="other")
    for event in [RunEvent.COMPLETE] * 2 + [RunEvent.FAIL] * 3:
        run(store, event)
    retention.trim_history(store, "shop", Operator(keep_runs=2))

    with store.read() as connection:
        assert [each.id for each in load_runs(connection)] == [6, 5, 3, 1]


def test_a_page_on_no_map_goes_with_its_links_date_and_streak_but_no_blocklist_entry(store):
    run(store)
    remember(store, OLD, LINK, HOME)
    with store.write() as connection:
        PageDates(connection, "shop", 1).save([PageDate(key_of(OLD), "2020-01-01")])
        streak = FailureStreak(key_of(OLD), 1, "guest", "404", 1)
        entry = FailureStreak(key_of(HOME), 0, None, "by hand", added_at=1.0)
        save_streaks(connection, "shop", [streak, entry])
    retention.sweep(store)

    assert stored_urls(store) == {HOME}
    kept = (tables.pages, tables.page_dates, tables.blocklist, tables.origins, tables.spared_ids)
    assert [count(store, table) for table in kept] == [0, 0, 1, 1, 0]


def recrawl(params):
    return f"filters: [{{kind: recrawl, params: {{{params}}}}}]"


@pytest.mark.parametrize(
    ("event", "ours", "theirs", "is_kept"),
    [
        (RunEvent.COMPLETE, recrawl("minimum_delay: never"), "", True),
        (RunEvent.COMPLETE, recrawl("minimum_delay: 1h"), "", True),
        (RunEvent.COMPLETE, recrawl("minimum_delay: 10s"), "", False),
        (RunEvent.COMPLETE, "", recrawl("minimum_delay: 1h, scope: global"), True),
        (RunEvent.COMPLETE, "", recrawl("minimum_delay: 1h"), False),
        (RunEvent.FAIL, "", "", True),
        (RunEvent.INTERRUPT, "", "", True),
    ],
)
def test_a_page_stays_while_a_recrawl_filter_or_a_run_may_need_it(
    store, event, ours, theirs, is_kept
):
    run(store, event, ours)
    run(store, text=theirs, name="other")
    remember(store, OLD, LINK)
    retention.sweep(store)

    assert stored_urls(store) == ({OLD, LINK} if is_kept else set())


@pytest.mark.parametrize("moment", ["during", "after"])
def test_a_running_crawl_may_link_again_to_what_a_sweep_found_unused(store, monkeypatch, moment):
    run(store, RunEvent.INTERRUPT)
    pages, find = Pages("shop", "guest"), unused.unused_urls
    remember(store, HOME, LINK, OLD, pages=pages)
    remember(store, HOME, pages=pages)

    def find_and_crawl(connection):
        found = find(connection)
        remember(store, HOME, LINK, pages=pages)
        return found

    if moment == "during":
        monkeypatch.setattr(unused, "unused_urls", find_and_crawl)
    retention.sweep(store)
    if moment == "after":
        remember(store, HOME, LINK, pages=pages)

    assert stored_urls(store) == {HOME, LINK}


def test_links_that_change_each_run_are_freed_with_their_runs(serve, project):
    site = serve()
    project.policy(site)
    project.env["CRAWLPOLICY_KEEP_RUNS"] = "1"
    for number in range(2):
        site.routes = {"/": page(f"/{number}"), f"/{number}": page(f"/gone/{number}")}
        project.crawl()

    with closing(Store(project.store_address)) as store:
        assert stored_urls(store) == {site.url(path) for path in ("/", "/1", "/gone/1")}
        delete(store, 2)
        left = {name for name, table in tables.metadata.tables.items() if count(store, table)}
    assert left == {"deleted_runs", "gates", "recrawl_delays", "sweeps"}


def test_a_sync_still_follows_the_links_of_unchanged_pages_after_its_runs_are_deleted(
    serve, project
):
    def home(hit):
        is_known = hit.headers.get("If-None-Match")
        text = "<h1>Teas</h1><p>All our teas are here.</p><a href=/new>new</a>"
        return Reply("" if is_known else text, 304 if is_known else 200, {"ETag": '"1"'})

    site = serve({"/": home})
    project.policy(site, sync={})
    project.crawl()
    project.cli("delete", "1")
    site.forget()
    project.crawl()

    assert [(hit.target, hit.status) for hit in site.hits[-2:]] == [("/", 304), ("/new", 404)]


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_sweeps_beside_a_real_crawl_take_none_of_its_urls(serve, project):
    paths = [f"/{n}" for n in range(40)]
    site = serve({"/": page(*paths)})
    site.fallback = lambda hit: page(*(f"http://other.test/{hit.target[1]}/{n}" for n in range(20)))
    project.policy(site, impact=[{"site": "*", "concurrency": 1, "delay": "20ms"}])
    links = {f"http://other.test/{digit}/{n}" for digit in range(10) for n in range(20)}
    with closing(Store(project.store_address)) as store:
        crawl = project.start_crawl()
        for seen in range(0, len(paths), 2):
            crawl.wait_until(lambda seen=seen: len(site.pages()) > seen)
            with store.write() as connection:  # Unused until the crawl comes to link to them.
                save_urls(connection, {key_of(url): url for url in links})
            retention.sweep(store)
        crawl.wait()

        assert stored_urls(store) == {*links, *map(site.url, ["/", *paths])}
