"""Times workers on many hosts, on SQLite and PostgreSQL: `python -m benchmarks.workers`."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import psycopg

from benchmarks.crawlers import run_command
from benchmarks.measure import BenchmarkError, clean_environment
from benchmarks.nginx import Nginx, serve_folder
from benchmarks.postgres import Cluster
from benchmarks.sites import page

LINKS_A_PAGE = 20
STORES = ("SQLite", "PostgreSQL")
SAMPLE_SECONDS = 0.03

_LOCKS = """
    SELECT count(*) FILTER (
               WHERE relation IN (to_regclass('runs'), to_regclass('tallies'))
               AND mode = 'RowExclusiveLock') > 0,
           count(*) FILTER (WHERE NOT granted),
           count(*) FILTER (WHERE locktype = 'advisory' AND mode = 'ShareLock' AND objid < 1000)
    FROM pg_locks
"""
_SIZE = "SELECT sum(pg_total_relation_size(t)) FROM unnest('{crawl_map,urls,pages}'::regclass[]) t"


@dataclass(frozen=True)
class Timing:
    """What one crawl took. The last four are known on PostgreSQL only."""

    seconds: float
    cpu_seconds: float
    server_cpu_seconds: float | None = None
    locked: float | None = None
    """The share of the time in which a worker had locked the run's row or its counts."""
    waiting: float | None = None
    """The share of the time in which a worker waited for a lock."""
    stored_bytes: float | None = None
    """The size of the tables that grow with each page, with their indexes."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--workers", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--hosts", type=int, default=40, choices=range(2, 251), metavar="N")
    parser.add_argument("--pages", type=int, default=300, help="on each host")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    hosts = [f"127.0.1.{number + 1}" for number in range(options.hosts)]
    timings: dict[tuple[str, int], list[Timing]] = {
        case: [] for case in product(options.stores, options.workers)
    }
    with tempfile.TemporaryDirectory(prefix="benchmark-") as root:
        _write_site(Path(root), options.pages)
        with serve_folder(Path(root), also_on=hosts) as server:
            for store, workers in list(timings) * options.rounds:
                crawl = _crawl if store == "SQLite" else _crawl_on_postgres
                timings[store, workers].append(crawl(server, hosts, workers))
                if (served := len(server.html_pages())) != options.hosts * options.pages:
                    sys.exit(f"{workers} worker(s) on {store} fetched {served:,} pages")
    _report(timings, options.hosts * options.pages)


def _write_site(root: Path, pages: int) -> None:
    (root / "p").mkdir()
    for number in range(pages):
        targets = ((number * 7 + step) % pages for step in range(1, LINKS_A_PAGE + 1))
        (root / "p" / f"{number}.html").write_text(page([f"{each}.html" for each in targets]))


def _crawl_on_postgres(server: Nginx, hosts: list[str], workers: int) -> Timing:
    with closing(Cluster()) as cluster:
        url, before = cluster.url(cluster.create_database()), cluster.cpu_seconds()
        with psycopg.connect(url, autocommit=True) as observer:
            timing = _crawl(server, hosts, workers, observer, CRAWLPOLICY_DB=url)
            [(size,)] = observer.execute(_SIZE).fetchall()
            cpu = cluster.cpu_seconds() - before
            return replace(timing, server_cpu_seconds=cpu, stored_bytes=float(size))


def _crawl(
    server: Nginx,
    hosts: list[str],
    workers: int,
    observer: psycopg.Connection | None = None,
    **environment: str,
) -> Timing:
    urls = [f"http://{host}:{server.port}/p/0.html" for host in hosts]
    seeds = [{"kind": "static_list", "params": {"urls": urls}}]
    command = run_command({"name": "benchmark", "seeds": seeds}, "--workers", str(workers))
    server.forget()
    samples = []
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        start, cpu, log = time.perf_counter(), _cpu_of_children(), Path(folder, "log")
        with log.open("w") as out:
            environment = clean_environment() | environment
            crawl = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=out)
        while crawl.poll() is None:
            time.sleep(SAMPLE_SECONDS)
            # Only while all the workers are registered, so that start-up does not count.
            samples += [r for r in observer.execute(_LOCKS) if r[2] == workers] if observer else []
        if crawl.returncode:
            raise BenchmarkError(f"the crawl exited with {crawl.returncode}:\n{log.read_text()}")
        timing = Timing(time.perf_counter() - start, _cpu_of_children() - cpu)
    if not samples:
        return timing
    locked, waiting, _ = map(statistics.fmean, zip(*samples, strict=True))
    return replace(timing, locked=locked, waiting=waiting / workers)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _report(timings: dict[tuple[str, int], list[Timing]], pages: int) -> None:
    def median(runs: list[Timing], field: str, style: str, per: int = 1) -> str:
        known = [value for each in runs if (value := getattr(each, field)) is not None]
        return format(statistics.median(known) / per, style) if known else ""

    print(
        "| Store | Workers | Seconds | Pages a second | Against the first | Workers' CPU seconds"
        " | Server's CPU seconds | Run locked | A worker waits | Bytes a page |\n|---|" + "--:|" * 9
    )
    first = None
    for (store, workers), runs in timings.items():
        seconds = statistics.median(each.seconds for each in runs)
        first = first or seconds
        cells = [store, str(workers), f"{seconds:.1f}", f"{pages / seconds:,.0f}"]
        cells += [f"{first / seconds:.2f}×"]
        cells += [median(runs, field, ".1f") for field in ("cpu_seconds", "server_cpu_seconds")]
        cells += [median(runs, field, ".0%") for field in ("locked", "waiting")]
        cells += [median(runs, "stored_bytes", ",.0f", per=pages)]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
