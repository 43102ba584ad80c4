"""Times one worker against two on many hosts: `python -m benchmarks.workers [--db URL]`."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.crawlers import run_command
from benchmarks.measure import clean_environment
from benchmarks.nginx import Nginx, serve_folder
from benchmarks.sites import page

LINKS_A_PAGE = 20


@dataclass(frozen=True)
class Timing:
    """The wall-clock time and the processor time of one crawl."""

    seconds: float
    cpu_seconds: float


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__)
    parser.add_argument("--db", help="a PostgreSQL URL to fill; by default, a new SQLite store")
    parser.add_argument("--hosts", type=int, default=40, choices=range(2, 251), metavar="N")
    parser.add_argument("--pages", type=int, default=300, help="on each host")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    hosts = [f"127.0.1.{number + 1}" for number in range(options.hosts)]
    timings: dict[int, list[Timing]] = {1: [], 2: []}
    with tempfile.TemporaryDirectory(prefix="benchmark-") as root:
        _write_site(Path(root), options.pages)
        with serve_folder(Path(root), also_on=hosts) as server:
            for workers in list(timings) * options.rounds:
                timings[workers].append(_crawl(server, hosts, workers, options.db))
                if (served := len(server.html_pages())) != options.hosts * options.pages:
                    sys.exit(f"{workers} worker(s) fetched {served:,} pages")
    _report(timings, options.hosts * options.pages)


def _write_site(root: Path, pages: int) -> None:
    (root / "p").mkdir()
    for number in range(pages):
        targets = ((number * 7 + step) % pages for step in range(1, LINKS_A_PAGE + 1))
        (root / "p" / f"{number}.html").write_text(page([f"{each}.html" for each in targets]))


def _crawl(server: Nginx, hosts: list[str], workers: int, db: str | None) -> Timing:
    urls = [f"http://{host}:{server.port}/p/0.html" for host in hosts]
    seeds = [{"kind": "static_list", "params": {"urls": urls}}]
    command = run_command({"name": "benchmark", "seeds": seeds}, "--workers", str(workers))
    environment = clean_environment() | ({"CRAWLPOLICY_DB": db} if db else {})
    server.forget()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        start, cpu = time.perf_counter(), _cpu_of_children()
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
        return Timing(time.perf_counter() - start, _cpu_of_children() - cpu)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _report(timings: dict[int, list[Timing]], pages: int) -> None:
    medians = {n: statistics.median(each.seconds for each in runs) for n, runs in timings.items()}
    print("| Workers | Seconds | Pages a second | Against one | Workers' CPU seconds |")
    print("|--:|--:|--:|--:|--:|")
    for workers, seconds in medians.items():
        cpu = statistics.median(each.cpu_seconds for each in timings[workers])
        ratio = medians[1] / seconds
        print(f"| {workers} | {seconds:.1f} | {pages / seconds:,.0f} | {ratio:.2f}× | {cpu:.1f} |")


if __name__ == "__main__":
    main()
