"""Fits the extraction model: `python -m benchmarks.extraction_training PATH`. Needs lightgbm.

It never sees the held-out third of the sites, which `benchmarks.extraction` scores.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborHTMLParser

from benchmarks.extraction_pages import Sample, read_samples, words
from crawlpolicy.content.documents.extraction.features import Features, Numbers
from crawlpolicy.content.documents.extraction.layout import Layout
from crawlpolicy.content.documents.extraction.model import DEPTH, WEIGHTS, Trees
from crawlpolicy.content.documents.main_content import candidates

FOLDS = 5
TREES = 120
ROWS_A_PAGE = 150
SETTINGS = {
    "objective": "cross_entropy",
    "max_depth": DEPTH,
    "num_leaves": 2**DEPTH,
    "learning_rate": 0.06,
    "feature_fraction": 0.2,
    "min_data_in_leaf": 150,
    "lambda_l2": 100,
    "max_bin": 31,
    "use_missing": False,
    "num_threads": 1,
    "force_col_wise": True,
    "extra_trees": True,
    "seed": 0,
    "verbose": -1,
}
Arrays = tuple[NDArray[np.int16], NDArray[np.float32]]


@dataclass(frozen=True, slots=True)
class Example:
    """A page's features, the share of each block that is in the answer, and the rows drawn."""

    features: Features
    labels: Numbers
    drawn: NDArray[np.int64]
    weights: Numbers
    fold: int


def example_of(sample: Sample) -> Example | None:
    tree = LexborHTMLParser(sample.html)
    if tree.body is None:
        return None
    page, declared = candidates(tree, tree.body)
    if not page.blocks:
        return None
    texts = [words(block.text) for block in page.blocks]
    answer = words(sample.answer)
    # A block counts as far as it moves the page's F1.
    sizes = np.array([len(text) + 1 for text in texts], float)
    weights = sizes / (len(answer) + 100)
    weights /= max(1, weights.sum() / 3)
    chance = np.minimum(1, ROWS_A_PAGE * np.sqrt(sizes) / np.sqrt(sizes).sum())
    drawn = np.flatnonzero(np.random.default_rng(sample.site).random(len(sizes)) < chance)
    features = Features(Layout(page, declared.is_forum), declared.kinds)
    fold = sample.site // 3 % FOLDS
    return Example(features, _labels(texts, answer), drawn, (weights / chance)[drawn], fold)


def train(examples: Sequence[Example]) -> tuple[list[Arrays], list[NDArray[np.float32]]]:
    """Return both sets of trees, and the rows from which the second was fitted."""
    rows = [example.features.rows for example in examples]
    # The second set must learn from first scores as wrong as those of unseen sites.
    unseen = [Trees(*fit(examples, rows, TREES, without=fold)) for fold in range(FOLDS)]
    wider = [e.features.with_context(unseen[e.fold].score(e.features.rows)) for e in examples]
    return [fit(examples, rows, TREES), fit(examples, wider, TREES)], wider


def fit(
    examples: Sequence[Example], rows: Sequence[NDArray[np.float32]], trees: int, without: int = -1
) -> Arrays:
    lightgbm = import_module("lightgbm")
    used = [(e, r) for e, r in zip(examples, rows, strict=True) if e.fold != without]
    weights = np.concatenate([e.weights for e, _ in used])
    data = lightgbm.Dataset(
        np.concatenate([r[e.drawn] for e, r in used]),
        np.concatenate([e.labels[e.drawn] for e, _ in used]),
        weight=weights / weights.mean(),
    )
    fitted = lightgbm.train(SETTINGS, data, trees).dump_model()["tree_info"]
    shape = (len(fitted), 2 ** (DEPTH + 1))
    columns, values = np.zeros(shape, np.int16), np.full(shape, np.inf, np.float32)
    for n, tree in enumerate(fitted):
        pending: list[tuple[int, dict[str, Any]]] = [(1, tree["tree_structure"])]
        for at, node in pending:
            if "threshold" in node:
                columns[n, at], values[n, at] = node["split_feature"], node["threshold"]
                pending += [(2 * at, node["left_child"]), (2 * at + 1, node["right_child"])]
            else:
                # No value is above infinity, so a short branch goes on to the left.
                values[n, at << (DEPTH + 1 - at.bit_length())] = node["leaf_value"]
    return columns, values


def save(fitted: Sequence[Arrays]) -> None:
    (columns0, values0), (columns1, values1) = fitted
    np.savez_compressed(
        str(WEIGHTS), columns0=columns0, values0=values0, columns1=columns1, values1=values1
    )


def _labels(texts: list[list[str]], answer: list[str]) -> Numbers:
    """Match runs of three words. Copies of a text share as many matches as the answer has."""
    wanted = Counter(run for length in (1, 2, 3) for run in _runs(answer, length))
    copies = Counter(map(tuple, texts))
    labels = []
    for text in texts:
        found = [wanted[run] for run in _runs(text, min(3, len(text)))]
        shares = [min(1, count / copies[tuple(text)]) for count in found]
        labels.append(sum(shares) / len(shares) if shares else 0)
    return np.array(labels, float)


def _runs(text: list[str], length: int) -> Iterable[tuple[str, ...]]:
    return zip(*(text[n:] for n in range(length)), strict=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="pages.jsonl.xz, or its folder")
    samples = (s for s in read_samples(parser.parse_args().path) if not s.is_held_out)
    save(train([example for example in map(example_of, samples) if example])[0])


if __name__ == "__main__":
    main()
