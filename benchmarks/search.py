"""Times searches of a large store: `python -m benchmarks.search [--documents N] [--db URL]`."""

import argparse
import sys
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from crawlpolicy.reports.search import search_chunks
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.documents import DocumentRow, Documents

POLICY = "search-benchmark"
VOCABULARY = 50_000
WORDS_IN_A_SECTION = 60
BATCH = 500
TARGET_SECONDS = 0.2


def words(random: np.random.Generator, *shape: int) -> list[list[str]]:
    """Draw by Zipf's law, so that the commonest words are in nearly every document."""
    ranks = (VOCABULARY ** random.random(shape)).astype(int)
    return [[f"w{rank}" for rank in row] for row in ranks.tolist()]


def fill(store: Store, count: int, random: np.random.Generator) -> None:
    for start in range(0, count, BATCH):
        rows, contents = [], {}
        drawn = words(random, min(BATCH, count - start), 2 * WORDS_IN_A_SECTION)
        for n, text in enumerate(drawn, start):
            url, title = f"https://example.com/{n}", " ".join(text[:3])
            first, second = " ".join(text[:WORDS_IN_A_SECTION]), " ".join(text[WORDS_IN_A_SECTION:])
            content = f"# {title}\n\n{first}\n\n## {text[-1]}\n\n{second}\n".encode()
            rows.append(DocumentRow(key_of(url), url, f"{n}.md", title, "", len(content), 0))
            contents[key_of(url)] = content
        with store.write(is_long=True) as connection:
            documents = Documents(connection, POLICY)
            documents.save(rows)
            documents.save_contents(contents)
            documents.publish(rows, contents)


def time_questions(store: Store, random: np.random.Generator) -> list[float]:
    """Return the times of 100 searches, shortest first."""
    seconds = []
    for question in words(random, 100, 5):
        began = perf_counter()
        if not search_chunks(store, POLICY, " ".join(question)):
            sys.exit(f"nothing was found for {question}")
        seconds.append(perf_counter() - began)
    return sorted(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--db", help="an empty store; by default a temporary SQLite file")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    with (
        TemporaryDirectory() as folder,
        closing(Store(options.db or str(Path(folder, "store.db")))) as store,
    ):
        began = perf_counter()
        fill(store, options.documents, random)
        print(f"Stored {options.documents:,} documents in {perf_counter() - began:.0f} s.")
        seconds = time_questions(store, random)
    figures = {"median": median(seconds), "95th percentile": seconds[94], "slowest": seconds[-1]}
    print(", ".join(f"{name} {value * 1000:.0f} ms" for name, value in figures.items()))
    return int(seconds[94] > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
