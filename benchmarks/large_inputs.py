"""Huge sitemaps, URL lists, pattern lists and many hosts: `python -m benchmarks.large_inputs`."""

import argparse
import os
import resource
import signal
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks.commits import Commit, add_against_option, installed
from benchmarks.crawlers import CONCURRENCY, list_command, run_command, sitemap_command
from benchmarks.measure import running
from benchmarks.nginx import HOST, Nginx
from benchmarks.sites import serve_https, serve_sitemaps, serve_tree

URLS = 1_000_000
PATTERNS, DIGITS_OF_PAGES = 2000, 3
HOSTS, PAGES_A_HOST = 1000, 5
TIMEOUT = 1800


@dataclass(frozen=True)
class Cost:
    """What one process took."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    checked: str = ""
    """The work that it was seen to do."""


@dataclass(frozen=True)
class Case:
    """Commands that do the same work. The first is ours."""

    name: str
    commands: Mapping[str, list[str]]
    measure: Callable[[list[str]], Cost]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_inputs", description=__doc__)
    parser.add_argument("--only", choices=_CASES)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="0.1 for a tenth of each size")
    add_against_option(parser)
    options = parser.parse_args()
    print("| Work | Crawler | Seconds | CPU seconds | Peak memory | Time | CPU | Checked |")
    print("|---|---|--:|--:|--:|--:|--:|---|")
    with installed(options.against) as commit:
        for name in [options.only] if options.only else _CASES:
            with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
                for case in _CASES[name](Path(folder), options.scale, commit):
                    _report(case, options.rounds)


def _report(case: Case, rounds: int) -> None:
    costs: dict[str, list[Cost]] = {name: [] for name in case.commands}
    for name in list(costs) * rounds:
        costs[name].append(case.measure(case.commands[name]))
    seconds = {name: statistics.median(c.seconds for c in costs[name]) for name in costs}
    cpu = {name: statistics.median(c.cpu_seconds for c in costs[name]) for name in costs}
    ours = next(iter(costs))
    for name, taken in costs.items():
        print(
            f"| {case.name if name == ours else ''} | {name} | {seconds[name]:.1f} "
            f"| {cpu[name]:.1f} | {max(cost.megabytes for cost in taken):.0f} MB "
            f"| {seconds[name] / seconds[ours]:.2f}× | {cpu[name] / cpu[ours]:.2f}× "
            f"| {taken[-1].checked} |",
            flush=True,
        )


def _beside(commit: Commit | None, command: list[str]) -> dict[str, list[str]]:
    return {"crawlpolicy": command} | ({commit.name: commit.command(command)} if commit else {})


def _sitemaps(_folder: Path, scale: float, commit: Commit | None) -> Iterator[Case]:
    urls = round(URLS * scale)
    with serve_sitemaps(urls) as server:
        commands = _beside(commit, sitemap_command(server.origin))
        yield Case(f"{urls:,} sitemap URLs", commands, partial(_queue, server, urls))


def _list_file(folder: Path, scale: float, commit: Commit | None) -> Iterator[Case]:
    urls, file = round(URLS * scale), folder / "urls.txt"
    with serve_sitemaps(0) as server:
        with file.open("w") as lines:
            lines.writelines(f"{server.origin}/p/{os.urandom(16).hex()}\n" for _ in range(urls))
        commands = _beside(commit, list_command(file))
        yield Case(f"{urls:,} URLs in a list", commands, partial(_queue, server, urls))


def _patterns(_folder: Path, scale: float, commit: Commit | None) -> Iterator[Case]:
    count = round(PATTERNS * scale)
    with serve_tree(DIGITS_OF_PAGES) as server:

        def command(kind: str, entry: str) -> list[str]:
            seed = {"kind": "static_list", "params": {"urls": f"{server.origin}/p/0"}}
            deny = {"kind": kind, "params": {"deny": [entry.format(n) for n in range(count)]}}
            rule = {"site": "*", "concurrency": CONCURRENCY}
            return run_command({"seeds": [seed], "filters": [deny], "impact": [rule]})

        commands = _beside(commit, command("url_patterns", "/section-{}/*"))
        commands["As regexes"] = command("regex_patterns", "/section-{}/")
        crawl = partial(_crawl, server, 10**DIGITS_OF_PAGES)
        yield Case(f"{count:,} `url_patterns` entries", commands, crawl)


def _https(folder: Path, scale: float, commit: Commit | None) -> Iterator[Case]:
    hosts, log = round(HOSTS * scale), folder / "connections.log"
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))  # For nginx.
    with serve_https(folder, PAGES_A_HOST) as (server, port):
        urls = [f"https://h{number}.hosts.test:{port}/p/0" for number in range(hosts)]
        policy: dict[str, object] = {
            "seeds": [{"kind": "static_list", "params": {"urls": urls}}],
            "impact": [{"site": "*", "delay": "5s"}],
            "fetch": {"server_ip": {"*": HOST}},
        }

        def crawl(command: list[str]) -> Cost:
            log.write_text("")
            trusting = ["env", f"SSL_CERT_FILE={folder}/authority.pem", *command]
            cost = _crawl(server, hosts * PAGES_A_HOST, trusting)
            connections = len(set(log.read_text().split()))
            return replace(cost, checked=f"{cost.checked}, {connections:,} connections")

        yield Case(f"{hosts:,} HTTPS hosts", _beside(commit, run_command(policy)), crawl)


_CASES = {"sitemaps": _sitemaps, "list": _list_file, "patterns": _patterns, "https": _https}


def _queue(server: Nginx, urls: int, command: list[str]) -> Cost:
    """Measure a crawl until all its URLs are on the map. It fetches pages meanwhile."""
    server.forget()
    cost = _run(command, until=lambda folder: _on_map(folder) >= urls)
    return replace(cost, checked=f"{len(server.html_pages()):,} pages meanwhile")


def _crawl(server: Nginx, pages: int, command: list[str]) -> Cost:
    server.forget()
    cost = _run(command)
    if (served := len(server.html_pages())) != pages:
        sys.exit(f"the crawl fetched {served:,} pages, not {pages:,}")
    return replace(cost, checked=f"{pages:,} pages")


def _run(command: list[str], until: Callable[[Path], bool] | None = None) -> Cost:
    """Run a crawl to its end, or kill it as soon as `until` holds for its folder."""
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        started, was_killed = time.monotonic(), False
        with running(command, Path(name)) as crawl:
            while not (ended := os.wait4(crawl.pid, 0 if was_killed else os.WNOHANG))[0]:
                time.sleep(0.05)
                if time.monotonic() - started > TIMEOUT:
                    sys.exit("the crawl has stalled")
                if was_killed := bool(until and until(Path(name))):
                    os.kill(crawl.pid, signal.SIGKILL)
        seconds, (_, status, usage) = time.monotonic() - started, ended
        if not (until(Path(name)) if until else status == 0):
            sys.exit(f"the crawl has ended early, with {os.waitstatus_to_exitcode(status)}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def _on_map(folder: Path) -> int:
    """Read the store directly: opening it as a `Store` would upgrade an earlier commit's."""
    address = f"file:{folder}/.crawlpolicy/store.db?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(address, uri=True)) as store:
        return int(store.execute("SELECT total(count) FROM tallies").fetchone()[0])
    return 0


if __name__ == "__main__":
    main()
