"""A crawl on paper: the real transaction and store, fed from a graph instead of a network."""

import json
import math
from functools import partial
from itertools import count

from crawlpolicy.content.html.links import Links
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.admission import Discovery
from crawlpolicy.crawl.map.dequeue import DequeueRequest
from crawlpolicy.crawl.map.transaction import MapTransaction
from crawlpolicy.crawl.seeds import register_seeds
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.fetch.robots import RobotsEntry
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.variants import Variant
from crawlpolicy.scope.robots import RobotsRules
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.runs.runs import add_run, load_run
from crawlpolicy.store.runs.workers import add_worker
from crawlpolicy.store.states import Status
from tests.support.project import kind

ORIGIN = "https://paper.test"
_names = count()


def begin_on_paper(store, urls, **sections):
    """Queue these seeds in a new run. Return its transaction, and the queues that now have work."""
    seeds = [kind("static_list", urls=urls)]
    policy = parse_policy(json.dumps({"name": f"p{next(_names)}", "seeds": seeds, **sections}))
    with store.write() as connection:
        run_id = add_run(connection, policy.name, policy_text="", arguments={})
        config = CrawlConfig(
            load_run(connection, run_id),
            add_worker(connection, run_id, "paper", None),
            policy,
            Operator(),
            register_seeds(connection, run_id, policy),
            Scope(policy),
        )
    transaction = MapTransaction(store, config, Variant())
    discoveries = [
        Discovery(url, Source.LISTED, 0, number, True) for number, url in enumerate(urls, 1)
    ]
    return transaction, transaction.run(
        lambda batch: transaction.admission.admit(batch, discoveries)
    ).enqueued_in


def crawl_on_paper(store, graph, at_once=1, **sections):
    """Crawl `{page: [linked pages]}` from page 0, and return the pages in the order fetched."""
    transaction, [queue] = begin_on_paper(store, [f"{ORIGIN}/0"], **sections)
    robots = RobotsEntry(RobotsRules(b"", "crawlpolicy"), math.inf)
    request = DequeueRequest(queue.id, at_once, [], robots, 1000)
    fetched, visits = [], []
    while True:
        _, [result] = transaction.run(
            partial(transaction.commit_and_dequeue, visits=visits, requests=[request])
        ).result
        if not result.tasks:
            return fetched
        pages = [int(task.url.rpartition("/")[2]) for task in result.tasks]
        links = [Links(tuple(f"{ORIGIN}/{to}" for to in graph.get(page, ()))) for page in pages]
        visits = [
            Visit(task, Status.FETCHED, links=found, fetched_at=1.0)
            for task, found in zip(result.tasks, links, strict=True)
        ]
        fetched += pages
