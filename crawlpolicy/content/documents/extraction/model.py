"""Scores blocks with the boosted trees that `benchmarks.extraction_training` fits."""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from crawlpolicy.content.documents.extraction.features import Features, Numbers

WEIGHTS = files(__package__) / "weights.npz"
DEPTH = 5
_BATCH = 256


class Trees:
    """Full binary trees of one depth, a row each. The children of node n are 2n and 2n + 1."""

    def __init__(self, columns: NDArray[np.int16], values: NDArray[np.float32]) -> None:
        self._first = np.arange(len(columns)) * columns.shape[1]
        self._columns = columns.ravel().astype(np.intp)
        # An inner node's value is its threshold, and a leaf's is its vote.
        self._values = values.ravel()

    def score(self, rows: NDArray[np.float32]) -> Numbers:
        votes = [self._vote(rows[n : n + _BATCH]) for n in range(0, len(rows), _BATCH)]
        scores: Numbers = 1 / (1 + np.exp(-np.concatenate(votes)))
        return scores

    def _vote(self, rows: NDArray[np.float32]) -> Numbers:
        cells, row = rows.ravel(), np.arange(len(rows))[:, None] * rows.shape[1]
        at = self._first + 1
        for _ in range(DEPTH):
            right = cells.take(row + self._columns.take(at)) > self._values.take(at)
            at = 2 * at - self._first + right
        votes: Numbers = self._values.take(at).sum(axis=1, dtype=np.float64)
        return votes


def score(features: Features) -> Numbers:
    """Return the probability that each block is content."""
    alone, in_context = _load()
    return in_context.score(features.with_context(alone.score(features.rows)))


@cache
def _load() -> list[Trees]:
    with WEIGHTS.open("rb") as file, np.load(file) as saved:
        return [Trees(saved[f"columns{n}"], saved[f"values{n}"]) for n in (0, 1)]
