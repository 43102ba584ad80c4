"""PageRank by power iteration."""

from array import array

from crawlpolicy.scope.rankers import PageRank


def page_rank(
    sources: "array[int]", targets: "array[int]", params: PageRank.Params
) -> dict[int, float]:
    """Rank the nodes of a graph, given as the two ends of each link. The ranks sum to 1.

    A link that is given twice counts once. A node without links leads to every node alike.
    """
    import numpy as np

    ends = np.concatenate([np.frombuffer(sources, np.int64), np.frombuffer(targets, np.int64)])
    nodes, indexes = np.unique(ends, return_inverse=True)
    count = len(nodes)
    if not count:
        return {}
    links = np.sort(indexes[: len(sources)] * count + indexes[len(sources) :])
    source, target = np.divmod(links[np.diff(links, prepend=-1) != 0], count)
    degree = np.bincount(source, minlength=count)
    damping, ranks = params.damping_factor, np.full(count, 1 / count)
    for _ in range(params.max_iterations):
        passed = np.bincount(target, (ranks / np.maximum(degree, 1))[source], count)
        spread = (damping * ranks[degree == 0].sum() + 1 - damping) / count
        before, ranks = ranks, damping * passed + spread
        # A bound on the distance to the true ranks, which the last change understates.
        if np.abs(ranks - before).sum() * damping / (1 - damping) < params.tolerance:
            break
    return dict(zip(nodes.tolist(), ranks.tolist(), strict=True))
