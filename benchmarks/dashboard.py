"""Times the dashboard's pages, with a large map in the store and a crawl writing to it."""

import argparse
import json
import os
import platform
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import BenchmarkError
from benchmarks.nginx import HOST, comes_up, free_port, serve_folder
from crawlpolicy.reports.map import page_of_map
from crawlpolicy.reports.runs import list_runs
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.queries import MapFilter
from crawlpolicy.store.map.variants import begin_variants
from crawlpolicy.store.runs.runs import add_run, update_run
from crawlpolicy.store.states import RunStatus, Status

POLICY, LIVE = "large", "live"
VARIANT = "default"
BATCH = 100_000
PAGE_MS, SEARCH_MS = 300, 2000
TOKEN = secrets.token_urlsafe()

# Every page links to three new ones, so the crawl never runs out of work.
_LINKS = "".join(f'<a href="${{uri}}{n}">link</a>' for n in range(3))
ENDLESS_SITE = f"""
location = /robots.txt {{ return 404; }}
location / {{ default_type text/html; return 200 '{_LINKS}'; }}
"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dashboard", description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000, help="default: a million")
    parser.add_argument("--rounds", type=int, default=10, help="requests a page (default: 10)")
    options = parser.parse_args()
    if min(options.urls, options.rounds) < 1:
        parser.error("--urls and --rounds must be at least 1")
    if not shutil.which("nginx"):
        sys.exit("The benchmark needs: apt-get install nginx-light")
    try:
        measure(options.urls, options.rounds)
    except BenchmarkError as error:
        sys.exit(str(error))


def measure(urls: int, rounds: int) -> None:
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(TemporaryDirectory())), free_port()
        store = stack.enter_context(closing(Store(str(folder / "store.db"))))
        pages = _pages(store, fill(store, urls), urls)
        site = stack.enter_context(serve_folder(folder, ENDLESS_SITE))
        for name in (POLICY, LIVE):
            seed = {"kind": "static_list", "params": {"urls": [f"{site.origin}/p"]}}
            (folder / f"{name}.yaml").write_text(json.dumps({"seeds": [seed]}))
        start = partial(_started, folder, store)
        server = stack.enter_context(start("serve", "--port", str(port), "--policies", "."))
        crawl = stack.enter_context(start("run", f"{LIVE}.yaml"))
        visited = partial(_visited, store)
        if not (comes_up(server, port) and _comes_true(visited, crawl)):
            raise BenchmarkError("serve or the crawl did not start")

        before, began = visited(), time.monotonic()
        times = [{name: _time(port, path) for name, path in pages.items()} for _ in range(rounds)]
        rate = (visited() - before) / (time.monotonic() - began)
        if crawl.poll() is not None or not rate:
            raise BenchmarkError("the crawl did not write while the pages were timed")
    _report(urls, rate, {name: [each[name] for each in times] for name in pages})


def fill(store: Store, urls: int) -> int:
    """Store an ended run of so many URLs, by the code that a crawl writes with."""
    with store.write() as connection:
        # Rows arrive in no index's order, so the indexes had better stay in memory.
        connection.exec_driver_sql("PRAGMA cache_size = -400000")
        run_id = add_run(connection, POLICY, policy_text="", arguments={}, started_at=time.time())
        begin_variants(connection, run_id, [VARIANT])
        batch = MapBatch(connection, run_id, key_of(VARIANT), 0)
        for number in range(urls):
            url = f"https://shop.test/category-{number % 997}/product-{number}.html"
            _give_fate(batch.add(key_of(url), url, "link", 3, 1), number)
            if number % BATCH == 0:
                batch.flush()
        batch.flush()
        update_run(connection, run_id, status=RunStatus.COMPLETED, finished_at=time.time())
    return run_id


def _give_fate(row: MapRow, number: int) -> None:
    """Most are hits. Misses are common, skipped URLs are sparse, and failures are rare."""
    if number % 10_000 == 1:
        row.status, row.http_status, row.reason = Status.FAILED, 500, "HTTP 500"
    elif number % 90 == 2:
        row.reason = "robots.txt"
    else:
        row.status, row.http_status = Status.FETCHED, 200
        row.cache = "uncacheable" if number % 5000 == 3 else "hit" if number % 4 else "warmed"
        row.elapsed, row.fetched_at = row.url_id % 1000 / 1000, time.time()


def _pages(store: Store, run_id: int, urls: int) -> dict[str, str]:
    map_ = f"/map?policy={POLICY}"
    return {
        "Overview": "/",
        "History": "/runs",
        "The large run": f"/runs/{run_id}",
        "The running run": f"/runs/{run_id + 1}",
        "Map": map_,
        "Map, next page": f"{map_}&after={page_of_map(store, run_id, MapFilter()).next or ''}",
        "Map, a common status": f"{map_}&status=fetched",
        "Map, a sparse status": f"{map_}&status=skipped",
        "Map, a rare status": f"{map_}&status=failed",
        "Map, a rare cache status": f"{map_}&cache=uncacheable",
        "Map, a variant": f"{map_}&variant={VARIANT}",
        "Map of the running run": f"/map?policy={LIVE}",
        "Blocklist": f"/blocklist?policy={POLICY}",
        "Hosts": f"/hosts?policy={LIVE}",
        "Documents": f"/documents?policy={POLICY}",
        "Policies": "/policies",
        "Policy editor": f"/policies/edit?file={POLICY}.yaml",
        "Metrics": "/metrics",
        "Search, every URL": f"{map_}&search=product",
        "Search, one URL": f"{map_}&search=product-{urls // 2}.html",
        "Search, no URL": f"{map_}&search=nowhere",
    }


@contextmanager
def _started(folder: Path, store: Store, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    env = {name: value for name, value in os.environ.items() if "CRAWLPOLICY_" not in name}
    env |= {"CRAWLPOLICY_DB": store.address, "CRAWLPOLICY_TOKEN": TOKEN}
    command = [sys.executable, "-m", "crawlpolicy", *arguments]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def _visited(store: Store) -> int:
    return sum(run.visited for run in list_runs(store, LIVE))


def _comes_true(condition: Callable[[], object], process: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + 60
    while not condition() and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.1)
    return bool(condition())


def _time(port: int, path: str) -> float:
    began = time.perf_counter()
    with closing(HTTPConnection(HOST, port, timeout=60)) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        response.read()
    if response.status != 200:
        raise BenchmarkError(f"{path} returned {response.status}")
    return (time.perf_counter() - began) * 1000


def _report(urls: int, rate: float, times: dict[str, list[float]]) -> None:
    print(
        f"{urls:,} URLs in the map and a crawl writing {rate:.0f} pages a second; "
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.\n"
    )
    print("| Page | Median, ms | Worst, ms | Target, ms |\n|---|--:|--:|--:|")
    for name, each in times.items():
        target = SEARCH_MS if name.startswith("Search") else PAGE_MS
        print(f"| {name} | {median(each):.0f} | {max(each):.0f} | {target} |")


if __name__ == "__main__":
    main()
