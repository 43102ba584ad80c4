"""Queues a million URLs from sitemaps, then kills and resumes: `python -m benchmarks.size`."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.measure import clean_environment
from benchmarks.nginx import Nginx, serve_folder
from crawlpolicy.runs.reports import list_runs
from crawlpolicy.store.database import Store

SITEMAP_ENTRIES = 50_000
RATE_SECONDS = 8
TIMEOUT = 900
_ONE_PAGE_FOR_ALL = "location /p/ { default_type text/html; try_files /page.html =404; }"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.size", description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    urls = parser.parse_args().urls
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder = Path(name)
        _write_site(folder, urls)
        with (
            serve_folder(folder, _ONE_PAGE_FOR_ALL) as server,
            closing(Store(str(folder / "store.db"))) as store,
        ):
            figures = dict(_measure(server, store, urls))
        figures["Store"] = f"{(folder / 'store.db').stat().st_size / 1e6:,.0f} MB"
    print(f"| With {urls:,} URLs | |\n|---|--:|")
    for what, figure in figures.items():
        print(f"| {what} | {figure} |")


def _measure(server: Nginx, store: Store, urls: int) -> Iterator[tuple[str, str]]:
    def has_fetched() -> bool:
        return "/p/" in server.access_log.read_text()

    def is_all_queued() -> bool:
        return any(run.total >= urls for run in list_runs(store))

    with _crawling(server, store) as crawl:
        first = _seconds_until(has_fetched, crawl)
        yield "First page fetched after", f"{first:.1f} s"
        yield "All queued after", f"{first + _seconds_until(is_all_queued, crawl):.0f} s"
        yield "Peak memory", f"{_peak_megabytes(crawl.pid):.0f} MB"
    with _crawling(server, store) as crawl:
        yield "First page after a kill and a resume", f"{_seconds_until(has_fetched, crawl):.1f} s"
        time.sleep(RATE_SECONDS / 2)
        server.forget()
        time.sleep(RATE_SECONDS)
        yield (
            "Pages a second, with the rest waiting",
            f"{len(server.html_pages()) / RATE_SECONDS:.0f}",
        )


@contextmanager
def _crawling(server: Nginx, store: Store) -> Iterator[subprocess.Popen[bytes]]:
    seed = {"kind": "sitemap", "params": {"urls": f"{server.origin}/index.xml"}}
    policy = json.dumps({"seeds": [seed], "impact": [{"site": "*", "concurrency": 16}]})
    command = [sys.executable, "-m", "crawlpolicy", "run", policy]
    environment = clean_environment() | {"CRAWLPOLICY_DB": store.address}
    server.forget()
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as crawl:
        try:
            yield crawl
        finally:
            crawl.kill()


def _seconds_until(condition: Callable[[], bool], crawl: subprocess.Popen[bytes]) -> float:
    start = time.monotonic()
    while not condition():
        if crawl.poll() is not None or time.monotonic() - start > TIMEOUT:
            sys.exit("the crawl has ended or stalled too early")
        time.sleep(0.2)
    return time.monotonic() - start


def _peak_megabytes(pid: int) -> float:
    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[0]) * 1024 / 1e6


def _write_site(folder: Path, urls: int) -> None:
    (folder / "page.html").write_text("<p>".ljust(12_000, "x"))
    starts = range(0, urls, SITEMAP_ENTRIES)
    for start in starts:
        numbers = range(start, min(start + SITEMAP_ENTRIES, urls))
        entries = "".join(f"<url><loc>/p/some-product-{n}</loc></url>" for n in numbers)
        (folder / f"{start}.xml").write_text(f"<urlset>{entries}</urlset>")
    children = "".join(f"<sitemap><loc>/{start}.xml</loc></sitemap>" for start in starts)
    (folder / "index.xml").write_text(f"<sitemapindex>{children}</sitemapindex>")


if __name__ == "__main__":
    main()
