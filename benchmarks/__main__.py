"""Times whole crawls beside other crawlers, against nginx on loopback, and prints Markdown."""

import argparse
import os
import platform
import shutil
import statistics
import sys
from dataclasses import replace
from importlib.util import find_spec

from benchmarks import rate
from benchmarks.commits import Commit, add_against_option, installed
from benchmarks.crawlers import CONCURRENCY, CRAWLEE_PYTHON
from benchmarks.measure import BenchmarkError, measure
from benchmarks.workloads import MANUALS, WORKLOADS, Workload

RATE = "allowed-rate"


def main() -> None:
    options = _parse_options()
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    print(f"Medians of {options.rounds}; {machine}.")
    try:
        with installed(options.against) as commit:
            kept = [each for each in WORKLOADS if each.name in options.only]
            workloads = [_with_crawlers(each, commit, options.rivals) for each in kept]
            _require_programs({crawler.name for each in workloads for crawler in each.crawlers})
            if workloads:
                _report_times(workloads, options.rounds)
        if RATE in options.only:
            _report_rates(options.rounds)
    except BenchmarkError as error:
        sys.exit(str(error))


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    names = [*(each.name for each in WORKLOADS), RATE]
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the work to keep")
    parser.add_argument("--rounds", type=int, default=3, help="crawls of each kind (default: 3)")
    parser.add_argument("--rivals", nargs="*", metavar="NAME", help="the other crawlers to keep")
    add_against_option(parser)
    options = parser.parse_args()
    known = {crawler.name for each in WORKLOADS for crawler in each.crawlers[1:]}
    if not known.issuperset(options.rivals or ()):
        parser.error(f"--rivals takes {', '.join(sorted(known))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def _with_crawlers(workload: Workload, commit: Commit | None, rivals: list[str] | None) -> Workload:
    ours, *others = workload.crawlers
    earlier = [commit.crawler(ours)] if commit else []
    kept = [each for each in others if rivals is None or each.name in rivals]
    return replace(workload, crawlers=[ours, *earlier, *kept])


def _require_programs(crawlers: set[str]) -> None:
    missing = [each.debian_package for each in MANUALS if not (each.root / "index.html").is_file()]
    programs = {"nginx": "nginx-light", "wget": "wget"}
    missing += [package for program, package in programs.items() if not shutil.which(program)]
    if missing:
        sys.exit(f"The benchmark needs: apt-get install {' '.join(missing)}")
    if "trafilatura" in crawlers and not find_spec("trafilatura"):
        sys.exit("The benchmark needs: pip install trafilatura")
    if "Crawlee" in crawlers and not CRAWLEE_PYTHON.exists():
        sys.exit("The benchmark needs Crawlee: start it with `make bench`")


def _report_times(workloads: list[Workload], rounds: int) -> None:
    results = {workload.name: measure(workload, rounds) for workload in workloads}
    print(f"\nWhole processes, {CONCURRENCY} requests at once:\n")
    print("| Site | Pages | Crawler | Seconds | Range | Against crawlpolicy | CPU seconds |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name, rows in results.items():
        for row in rows:
            print(
                f"| {name} | {row.pages:,} | {row.crawler} | {row.median:.2f} "
                f"| {min(row.seconds):.2f} to {max(row.seconds):.2f} "
                f"| {row.median / rows[0].median:.2f}× | {row.cpu_median:.2f} |"
            )


def _report_rates(rounds: int) -> None:
    measured = [rate.measure_rates() for _ in range(rounds)]
    print(f"\nRequests a second, with {rate.LATENCY * 1000:.0f} ms of latency:\n")
    print("| Rule | Hosts | Allowed | Served | Share |\n|---|--:|--:|--:|--:|")
    for name, groups in (*((each.name, [each]) for each in rate.GROUPS), ("all", rate.GROUPS)):
        hosts, allowed = sum(g.hosts for g in groups), sum(g.allowed_rate for g in groups)
        served = statistics.median(sum(rates[g] for g in groups) for rates in measured)
        print(f"| {name} | {hosts} | {allowed:.1f} | {served:.1f} | {served / allowed:.1%} |")


if __name__ == "__main__":
    main()
