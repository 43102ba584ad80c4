"""Times crawlers on one site, one after another, and checks that they did the same work."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.crawlers import Crawler
from benchmarks.nginx import Nginx
from benchmarks.workloads import Workload

_TIMEOUT = 900


class BenchmarkError(Exception):
    """A crawl went wrong, so its times would mean nothing."""


@dataclass(frozen=True)
class Timing:
    """What one crawl took. CPU time includes the processes that it started and waited for."""

    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Result:
    """One crawler's page count, and its time in each round."""

    crawler: str
    pages: int
    timings: tuple[Timing, ...]

    @property
    def seconds(self) -> list[float]:
        return [each.seconds for each in self.timings]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def cpu_median(self) -> float:
        return statistics.median(each.cpu_seconds for each in self.timings)


def measure(workload: Workload, rounds: int) -> list[Result]:
    """Crawlers alternate within a round, so that a busy spell hits them all alike."""
    timings: dict[str, list[Timing]] = {crawler.name: [] for crawler in workload.crawlers}
    expected: set[str] = set()
    with workload.serve() as server:
        for crawler in list(workload.crawlers) * rounds:
            with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
                took = _time(crawler, server, folder)
                pages = set(server.html_pages())
                if workload.is_repeated:
                    took = _time(crawler, server, folder)
                    pages &= {each.target for each in server.accesses() if each.status == 304}
            expected = expected or pages
            _check_pages(crawler, pages, expected)
            timings[crawler.name].append(took)
            print(f"{workload.name}: {crawler.name} took {took.seconds:.2f} s", file=sys.stderr)
    return [Result(name, len(expected), tuple(each)) for name, each in timings.items()]


def _time(crawler: Crawler, server: Nginx, folder: str) -> Timing:
    server.forget()
    start, cpu_before = time.perf_counter(), _children_cpu_seconds()
    done = subprocess.run(
        crawler.command(server.origin),
        cwd=folder,
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=_TIMEOUT,
        check=False,
    )
    took = Timing(time.perf_counter() - start, _children_cpu_seconds() - cpu_before)
    if done.returncode not in crawler.good_exits:
        raise BenchmarkError(f"{crawler.name} exited with {done.returncode}:\n{done.stderr}")
    return took


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


@contextmanager
def running(command: Sequence[str], folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Run a crawl whose store is in `folder`, and kill it when the block ends."""
    with subprocess.Popen(
        command, cwd=folder, env=clean_environment(), stderr=subprocess.DEVNULL
    ) as crawl:
        try:
            yield crawl
        finally:
            crawl.kill()


def clean_environment() -> dict[str, str]:
    """Without the operator's store and limits, and without a proxy."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("CRAWLPOLICY_", "SCRAPY_")) and not name.lower().endswith("_proxy")
    }


def _check_pages(crawler: Crawler, pages: set[str], expected: set[str]) -> None:
    if not pages:
        raise BenchmarkError(f"{crawler.name} fetched no page")
    if pages != expected:
        raise BenchmarkError(
            f"{crawler.name} fetched other pages than the first crawl did: "
            f"missing {sorted(expected - pages)[:10]}, extra {sorted(pages - expected)[:10]}"
        )
