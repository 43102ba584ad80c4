"""Nothing is lost to `kill -9`."""

import random
from dataclasses import replace
from itertools import pairwise
from threading import Event

from tests.support import hub, kind, page
from tests.support.system import let_time_pass

PAGES = 1000
CONCURRENCY = 8
UNWRITTEN_BATCH = 100
STALLING_PIPELINE = """
import asyncio

class Stall:
    async def process_item(self, item):
        await asyncio.Event().wait()
"""


def test_ten_kills_lose_no_page_and_repeat_only_what_was_unwritten(serve, project):
    # A tree: each page has one way in, so a link that is lost is a page that is never fetched.
    paths = [f"/{number}" for number in range(PAGES)]
    routes = {path: page(*paths[3 * n + 1 : 3 * n + 4]) for n, path in enumerate(paths)}
    kills_are_over = Event()
    routes[paths[-1]] = replace(routes[paths[-1]], hold=kills_are_over)
    site = serve(routes, delay=0.02)
    project.policy(site.url("/0"), impact=[{"site": "*", "concurrency": CONCURRENCY}])

    chance = random.Random(1)
    lives = [0]
    for number, progress in enumerate(sorted(chance.sample(range(1, PAGES - 50), 10))):
        crawl = project.start_crawl()
        if number % 5 == 0:  # while it starts, makes its store or recovers
            let_time_pass(chance.uniform(0.05, 0.5))
        else:
            crawl.wait_until(lambda: len(site.pages()) > lives[-1])
            crawl.wait_until(lambda progress=progress: len(set(site.pages())) >= progress)
            let_time_pass(chance.uniform(0, 0.05))  # The kill comes at a random moment.
        assert crawl.running, crawl.output
        crawl.kill()
        lives.append(len(site.pages()))
    kills_are_over.set()
    project.crawl()

    asked = site.pages()
    assert set(asked) == set(paths)
    for birth, death in pairwise(lives):
        assert len(set(asked[birth:death]) & set(asked[death:])) <= CONCURRENCY + UNWRITTEN_BATCH
    assert [row["status"] for row in project.map()] == ["fetched"] * PAGES
    assert [(run["status"], run["visited"]) for run in project.runs()] == [("completed", PAGES)]


def test_a_killed_run_shows_as_paused_and_its_resume_waits_out_the_delay(serve, project):
    site = serve(hub(1))
    project.policy(site, impact=[{"site": "*", "delay": "3s"}])
    project.start_crawl().wait_until(site.pages).kill()
    project.start_crawl().wait_until(lambda: len(site.pages()) > 1).kill()

    assert site.shortest_rest() >= 3
    assert [run["status"] for run in project.runs()] == ["paused"]


def test_a_pipeline_that_stalls_does_not_widen_what_a_crash_would_repeat(serve, project):
    site = serve(hub(PAGES))
    urls = [site.url(path) for path in site.routes]
    project.policy(
        kind("static_list", urls=urls), impact=[{"site": "*", "concurrency": CONCURRENCY}]
    )
    project.write("stall.py", STALLING_PIPELINE)
    project.env["PYTHONPATH"] += f":{project.folder}"
    crawl = project.start_crawl("-s", 'ITEM_PIPELINES={"stall.Stall": 1}')
    crawl.wait_until(lambda: len(site.pages()) >= UNWRITTEN_BATCH / 2)
    let_time_pass(1.5)  # The crawl must not run ahead meanwhile.

    assert len(site.pages()) <= CONCURRENCY + UNWRITTEN_BATCH
