"""A ranker changes the order, never the set."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawlpolicy.policy.kinds import BUILT_IN
from tests.support import kind
from tests.support.paper import crawl_on_paper

PAGES = st.integers(0, 11)
GRAPHS = st.lists(st.lists(PAGES, min_size=1, max_size=3, unique=True), min_size=12, max_size=12)


def within(graph, depth):
    reached = {0}
    for _ in range(depth):
        reached |= {to for page in reached for to in graph[page]}
    return sorted(reached)


@settings(
    max_examples=15,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(links=GRAPHS, depth=st.integers(1, 5), at_once=st.integers(1, 3))
def test_every_ranker_fetches_each_page_within_max_depth_once(store, links, depth, at_once):
    graph = dict(enumerate(links))
    filters = [kind("max_depth", max_depth=depth)]
    for ranker in BUILT_IN["rankers"]:
        fetched = crawl_on_paper(store, graph, at_once, ranker=kind(ranker), filters=filters)
        assert sorted(fetched) == within(graph, depth), ranker


def test_the_ranker_decides_who_gets_a_budget(store):
    graph = {0: [1, 2], 1: [3], 3: [4]}
    filters = [kind("budget", by="run", limit=3)]

    assert crawl_on_paper(store, graph, ranker=kind("breadth"), filters=filters) == [0, 1, 2]
    assert crawl_on_paper(store, graph, ranker=kind("depth"), filters=filters) == [0, 1, 3]
