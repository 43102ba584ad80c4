"""Times whole crawls of real sites, served by nginx on loopback, and prints a Markdown table."""

import argparse
import os
import platform
import shutil
import sys

from benchmarks.crawlers import CONCURRENCY, OURS, RIVALS
from benchmarks.measure import BenchmarkError, Result, measure
from benchmarks.workloads import WORKLOADS, Workload


def main() -> None:
    options = _parse_options()
    workloads = [each for each in WORKLOADS if each.name in options.only] or list(WORKLOADS)
    named = [each for each in (OURS, *RIVALS) if each.name in options.only]
    crawlers = [OURS, *(each for each in named or RIVALS if each is not OURS)]
    _require(workloads)
    try:
        results = {each: measure(each, crawlers, options.rounds) for each in workloads}
    except BenchmarkError as error:
        sys.exit(str(error))
    _report(results, options.rounds)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        choices=[each.name for each in WORKLOADS] + [each.name for each in (OURS, *RIVALS)],
        help="the workloads and crawlers to keep; crawlpolicy always runs",
    )
    parser.add_argument("--rounds", type=int, default=3, help="crawls of each kind (default: 3)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def _require(workloads: list[Workload]) -> None:
    missing = [each.debian_package for each in workloads if not each.installed]
    if not shutil.which("nginx"):
        missing.append("nginx-light")
    if missing:
        sys.exit(f"The benchmark needs: apt-get install {' '.join(missing)}")


def _report(results: dict[Workload, list[Result]], rounds: int) -> None:
    print(
        f"Whole process, median of {rounds}, {CONCURRENCY} requests at once; {os.cpu_count()} "
        f"cores, {platform.machine()}, Python {platform.python_version()}.\n"
    )
    print(f"| Site | Pages | Crawler | Seconds | Range | Against {OURS.name} |")
    print("|---|--:|---|--:|--:|--:|")
    for workload, rows in results.items():
        for row in rows:
            print(
                f"| {workload.name} | {row.pages:,} | {row.crawler} | {row.median:.2f} "
                f"| {min(row.seconds):.2f} to {max(row.seconds):.2f} "
                f"| {row.median / rows[0].median:.1f}× |"
            )


if __name__ == "__main__":
    main()
