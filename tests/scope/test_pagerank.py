"""PageRank, with networkx as the judge."""

from array import array

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlpolicy.scope.pagerank import page_rank
from crawlpolicy.scope.rankers import PageRank

NODES = st.integers(-8, 8).map(lambda number: number * 2**59)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(links=st.lists(st.tuples(NODES, NODES), max_size=60), damping=st.sampled_from([0.5, 0.85]))
def test_ranks_agree_with_networkx(links, damping):
    ends = [array("q", [link[side] for link in links]) for side in (0, 1)]
    expected = networkx.pagerank(networkx.DiGraph(links), damping, max_iter=999, tol=1e-12)

    assert page_rank(*ends, PageRank.Params(damping_factor=damping)) == pytest.approx(
        expected, abs=1e-6
    )
