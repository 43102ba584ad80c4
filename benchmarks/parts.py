"""Checks that time and memory grow in line with size: `python -m benchmarks.parts`."""

import argparse
import gzip
import json
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks import search
from benchmarks.measure import BenchmarkError
from benchmarks.postgres import Cluster
from crawlpolicy.crawl.seeding.top_pages import read_top_pages
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.reports.feed import read_feed
from crawlpolicy.scope.seeds import AccessLog
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.runs import add_run
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.merging import merge_duplicates
from crawlpolicy.warming.schedule import Found, Observation, RenewalSchedule

TIMES = 10
MOST_GROWTH = 15
NOISE_SECONDS, NOISE_MEGABYTES = 0.05, 5
SITE = "https://example.com"


def _renew(_place: str, pages: int) -> None:
    """Take in the pages, and renew each three times, once after a purge."""
    schedule, answer = (
        RenewalSchedule(3600, 30, can_refresh=True),
        Observation(Found.FILLED, None, 3600),
    )
    for number in range(pages):
        schedule.add(f"{SITE}/pages/{number}", 0.0, number, answer, number / pages * 600)
    renewed = 0
    for now in (5000, 6000, 10_000):
        if now == 6000:
            schedule.note_purge([], now)
        while page := schedule.take(now):
            schedule.record(page, answer, now)
            renewed += 1
    _expect(renewed, 3 * pages)


def _store_documents(address: str, count: int) -> None:
    with closing(Store(address)) as store:
        search.fill(store, count, np.random.default_rng(0))


def _read_feed(address: str, count: int) -> None:
    """Read it in one go, and then in pages, as a destination does."""
    with closing(Store(address)) as store:
        _expect(sum(1 for _ in read_feed(store, search.POLICY)), count)
        cursor = 0
        while events := list(read_feed(store, search.POLICY, cursor, 25)):
            cursor = events[-1].cursor
        _expect(cursor, count)


def _search(address: str, _count: int) -> None:
    with closing(Store(address)) as store:
        search.time_questions(store, np.random.default_rng(1))


def _store_copies(address: str, count: int) -> None:
    """Of every ten pages, one has the first one's hash, and one names it as canonical."""
    with closing(Store(address)) as store:
        search.fill(store, count, np.random.default_rng(0))
        with store.write() as connection:
            documents = Documents(connection, search.POLICY)
            rows = list(documents.all())
            for first, copy, near in zip(rows[::10], rows[1::10], rows[2::10], strict=False):
                first.text_hash = copy.text_hash = near.canonical = first.url
                copy.title = near.title = first.title
                content = documents.content(first.url_id)
                documents.save_contents({copy.url_id: content, near.url_id: content})
            documents.save(rows)


def _merge(address: str, count: int) -> None:
    with closing(Store(address)) as store, store.write() as connection:
        run_id = add_run(connection, search.POLICY, policy_text="", arguments={})
        files = DocumentStore(store, search.POLICY, None)
        merge_duplicates(connection, files, search.POLICY, run_id, merges=True)
        _expect(Documents(connection, search.POLICY).count(), count * 8 // 10)


def _write_log(path: str, lines: int) -> None:
    """By Zipf's law, over as many pages as there are lines."""
    pages = (lines ** np.random.default_rng(0).random(lines)).astype(int)
    line = '192.0.2.1 - - [01/May/2024:10:00:00 +0000] "GET /p/{} HTTP/1.1" 200 5 "-" "Mozilla"\n'
    with gzip.open(path, "wt", compresslevel=1) as log:
        log.writelines(map(line.format, pages.tolist()))


def _read_log(path: str, _lines: int) -> None:
    seed = {"kind": "access_log", "params": {"file": path, "site": SITE, "top": 10}}
    params = parse_policy(json.dumps({"seeds": [seed]})).seeds[0].params
    assert isinstance(params, AccessLog.Params)
    _expect(read_top_pages(params, "crawlpolicy").urls[0], f"{SITE}/p/1")


def _expect(got: object, expected: object) -> None:
    if got != expected:
        raise BenchmarkError(f"expected {expected}, but got {got}")


Step = Callable[[str, int], None]


@dataclass(frozen=True)
class Part:
    """Steps that share a file or a database. Those with a name are measured."""

    usual: int
    unit: str
    steps: tuple[tuple[str, Step], ...]
    is_on_postgres: bool = False


def _document_steps(store: str) -> tuple[tuple[str, Step], ...]:
    steps = {"Indexing": _store_documents, "100 searches": _search, "The feed": _read_feed}
    return tuple((f"{name}, {store}", step) for name, step in steps.items())


PARTS = {
    "keep-warm": Part(100_000, "pages", (("keep_warm's schedule", _renew),)),
    "sqlite": Part(2000, "documents", _document_steps("SQLite")),
    "postgresql": Part(2000, "documents", _document_steps("PostgreSQL"), is_on_postgres=True),
    "duplicates": Part(2000, "documents", (("", _store_copies), ("Merging duplicates", _merge))),
    "access-log": Part(200_000, "lines", (("", _write_log), ("An access log", _read_log))),
}


def _megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[1]) / 1000 if found else 0.0


def _usage_of(step: Step, place: str, size: int) -> tuple[float, float]:
    seconds, megabytes = time.process_time(), _megabytes("VmRSS")
    step(place, size)
    return time.process_time() - seconds, _megabytes("VmHWM") - megabytes


def _in_new_process(step: Step, place: str, size: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(_usage_of, step, place, size).result()


def _measure(part: Part, size: int, server: Cluster | None) -> list[tuple[float, float]]:
    """Return each step's processor seconds, with the server's, and the memory that it adds."""
    figures = []
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        place = server.url(server.create_database()) if server else str(Path(folder, "data"))
        for _, step in part.steps:
            before = server.cpu_seconds() if server else 0.0
            seconds, megabytes = _in_new_process(step, place, size)
            figures.append((seconds + (server.cpu_seconds() - before if server else 0), megabytes))
    return figures


def _report(part: Part, size: int, server: Cluster | None) -> bool:
    usual, large = (_measure(part, each, server) for each in (size, size * TIMES))
    is_met = True
    for (name, _), (cpu, memory), (cpu10, memory10) in zip(part.steps, usual, large, strict=True):
        if name:
            times = f"{cpu:.2f} | {cpu10:.2f} | {cpu10 / cpu:.1f}×"
            print(f"| {name} | {size:,} {part.unit} | {times} | {memory:.0f} | {memory10:.0f} |")
            is_met &= cpu10 <= max(cpu, NOISE_SECONDS) * MOST_GROWTH
            is_met &= memory10 <= max(memory, NOISE_MEGABYTES) * MOST_GROWTH
    sys.stdout.flush()
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.parts", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=float, default=1.0, help="a factor for the usual sizes")
    options = parser.parse_args()
    print("| Work | Usual size | CPU seconds | At ten times | Growth | MB | At ten times |")
    print("|---|---|" + "--:|" * 5, flush=True)
    is_met = True
    for part in map(PARTS.__getitem__, options.only):
        size = round(part.usual * options.scale / 10) * 10
        with closing(Cluster()) if part.is_on_postgres else nullcontext() as server:
            is_met &= _report(part, size, server)
    if not is_met:
        print(f"Something grew more than {MOST_GROWTH} times", file=sys.stderr)
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
