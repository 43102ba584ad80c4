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
class Result:
    """One crawler's page count, and its time in each round."""

    crawler: str
    pages: int
    seconds: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def measure(workload: Workload, rounds: int) -> list[Result]:
    """Crawlers alternate within a round, so that a busy spell hits them all alike."""
    seconds: dict[str, list[float]] = {crawler.name: [] for crawler in workload.crawlers}
    expected: set[str] = set()
    with workload.serve() as server:
        for crawler in list(workload.crawlers) * rounds:
            took = _time(crawler, server)
            pages = set(server.html_pages())
            expected = expected or pages
            _check_pages(crawler, pages, expected)
            seconds[crawler.name].append(took)
            print(f"{workload.name}: {crawler.name} took {took:.2f} s", file=sys.stderr)
    return [Result(name, len(expected), tuple(times)) for name, times in seconds.items()]


def _time(crawler: Crawler, server: Nginx) -> float:
    server.forget()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        start = time.perf_counter()
        done = subprocess.run(
            crawler.command(server.origin),
            cwd=folder,
            env=clean_environment(),
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
            check=False,
        )
        took = time.perf_counter() - start
    if done.returncode not in crawler.good_exits:
        raise BenchmarkError(f"{crawler.name} exited with {done.returncode}:\n{done.stderr}")
    return took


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
