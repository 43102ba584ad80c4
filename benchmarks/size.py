"""Large queues, many hosts and long crawls: `python -m benchmarks.size`."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.crawlers import CONCURRENCY, run_command, sitemap_command
from benchmarks.measure import running
from benchmarks.nginx import Nginx
from benchmarks.sites import serve_sitemaps, serve_tree
from crawlpolicy.reports.runs import list_runs
from crawlpolicy.store.database import Store

# URLs and hosts. About 10,000 of the first are waiting while the rate is taken.
QUEUES = ((22_000, 1), (1_000_000, 1), (1_000_000, 10_000))
WARM_UP_PAGES, TIMED_PAGES = 5000, 12_000
TIMEOUT = 900

Crawl = subprocess.Popen[bytes]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.size", description=__doc__)
    parser.add_argument("--only", choices=("queues", "growth"))
    parser.add_argument("--rounds", type=int, default=3, help="resumes of each queue (default: 3)")
    options = parser.parse_args()
    if options.only != "growth":
        _report_queues(options.rounds)
    if options.only != "queues":
        _report_growth()


class Queue:
    """A run whose sitemaps are read, and that was then killed."""

    def __init__(self, server: Nginx, folder: Path, urls: int) -> None:
        self._server, self._folder = server, folder
        self._command = sitemap_command(server.origin)
        self.resumed_after: list[float] = []
        self.rates: list[float] = []
        started = time.time()
        with closing(Store(str(_store_in(folder)))) as store, running(self._command, folder) as run:
            _wait(run, lambda: any(each.total >= urls for each in list_runs(store)))
            self.queued_after = time.time() - started
            self.megabytes = _peak_megabytes(run)
        accesses = server.accesses()
        self.first_page_after = next(a.end for a in accesses if "/p/" in a.target) - started
        self.last_sitemap_after = max(a.start for a in accesses if ".xml" in a.target) - started
        self.store_megabytes = _store_in(folder).stat().st_size / 1e6

    def resume(self) -> None:
        """Resume a copy of the store, so that each round starts from the same state."""
        log, last = self._server.access_log, WARM_UP_PAGES + TIMED_PAGES
        with tempfile.TemporaryDirectory(prefix="benchmark-") as copy:
            shutil.copytree(self._folder, copy, dirs_exist_ok=True)
            os.sync()  # Or the crawl's first checkpoint would wait for the whole copy.
            self._server.forget()
            started = time.time()
            with running(self._command, Path(copy)) as run:
                _wait(run, lambda: log.read_bytes().count(b'"/p/') > last)
        ends = [each.end for each in self._server.accesses() if "/p/" in each.target]
        self.resumed_after.append(ends[0] - started)
        self.rates.append(TIMED_PAGES / (ends[last] - ends[WARM_UP_PAGES]))


def _report_queues(rounds: int) -> None:
    with ExitStack() as stack:
        queues = []
        for urls, hosts in QUEUES:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
            queues.append(Queue(stack.enter_context(serve_sitemaps(urls, hosts)), folder, urls))
        for queue in queues * rounds:
            queue.resume()
    median, first_rate = statistics.median, statistics.median(queues[0].rates)
    rows: dict[str, Callable[[Queue], str]] = {
        "First page fetched after": lambda q: f"{q.first_page_after:.1f} s",
        "Last sitemap asked for after": lambda q: f"{q.last_sitemap_after:.1f} s",
        "All queued after": lambda q: f"{q.queued_after:.0f} s",
        "Peak memory": lambda q: f"{q.megabytes:.0f} MB",
        "Store": lambda q: f"{q.store_megabytes:.0f} MB",
        "First page after a kill and a resume": lambda q: f"{median(q.resumed_after):.1f} s",
        "Pages a second after the resume": lambda q: f"{median(q.rates):,.0f}",
        "Range": lambda q: f"{min(q.rates):,.0f} to {max(q.rates):,.0f}",
        "Against the first column": lambda q: f"{median(q.rates) / first_rate:.0%}",
    }
    print("| URLs, hosts |", " | ".join(f"{urls:,} on {hosts:,}" for urls, hosts in QUEUES), "|")
    print("|---|" + "--:|" * len(QUEUES))
    for what, figure in rows.items():
        print(f"| {what} |", " | ".join(map(figure, queues)), "|")


def _report_growth() -> None:
    print("\n| Pages | Seconds | Store | Peak memory |\n|--:|--:|--:|--:|")
    for digits in (4, 5):
        with serve_tree(digits) as server, tempfile.TemporaryDirectory(prefix="benchmark-") as name:
            seed = {"kind": "static_list", "params": {"urls": f"{server.origin}/p/0"}}
            rule = {"site": "*", "concurrency": CONCURRENCY}
            started, peak = time.monotonic(), 0.0
            with running(run_command({"seeds": [seed], "impact": [rule]}), Path(name)) as run:
                while run.poll() is None:
                    peak = max(peak, _peak_megabytes(run))
                    time.sleep(0.05)
            seconds, pages = time.monotonic() - started, len(server.html_pages())
            if run.returncode or pages != 10**digits:
                sys.exit(f"the crawl fetched {pages:,} pages, and exited with {run.returncode}")
            store = _store_in(Path(name)).stat().st_size / 1e6
        print(f"| {pages:,} | {seconds:.1f} | {store:.1f} MB | {peak:.0f} MB |")


def _store_in(folder: Path) -> Path:
    return folder / ".crawlpolicy" / "store.db"


def _wait(crawl: Crawl, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if crawl.poll() is not None or time.monotonic() > deadline:
            sys.exit("the crawl has ended or stalled too early")
        time.sleep(0.25)


def _peak_megabytes(crawl: Crawl) -> float:
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{crawl.pid}/status").read_text())
    return int(peak[1]) * 1024 / 1e6 if peak else 0.0


if __name__ == "__main__":
    main()
