"""How often visitors miss under `keep_warm`, and what an idle process costs.

python -m benchmarks.keep_warm [--only visitors|idle] [--pages N] [--seconds N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.measure import BenchmarkError, clean_environment, running
from benchmarks.nginx import HOST, serve_folder
from benchmarks.varnish import serve_varnish

SECRET = "a-long-random-word"
VARNISH_REFRESH = f"""\
sub vcl_recv {{
    if (req.http.X-Refresh == "{SECRET}") {{
        set req.hash_always_miss = true;
    }}
    unset req.http.X-Refresh;
}}
"""
VARNISH_PURGE = """
sub vcl_recv { if (req.method == "BAN") { ban("obj.status != 0"); return (synth(200)); } }
sub vcl_backend_response { set beresp.grace = 0s; }
"""
NGINX_MAP = f"""\
map $http_x_refresh $refresh {{
    default 0;
    "{SECRET}" 1;
}}
"""
NGINX_REFRESH = """\
proxy_cache_bypass $refresh;
proxy_set_header X-Refresh "";
add_header X-Cache-Status $upstream_cache_status always;
"""

LIFETIMES = {f"/{number}": 12 + number * 7 % 9 for number in range(150)}
RENDER_SECONDS = 0.02
VISITS_A_SECOND = 20
SETTLE_SECONDS, STEADY_SECONDS, RECOVERY_SECONDS, AFTER_SECONDS = 10, 60, 8, 15
WGET_PAUSES = {"wget every 10 s": 10.0, "wget every second": 1.0}
WARMERS = ("keep_warm with refresh", "keep_warm", *WGET_PAUSES)


class _Origin(ThreadingHTTPServer):
    """A site that counts its renders."""

    renders = 0
    request_queue_size = 128


class _Render(BaseHTTPRequestHandler):
    """Answers with a page and its lifetime."""

    server: _Origin

    def do_GET(self) -> None:
        time.sleep(RENDER_SECONDS)
        self.server.renders += self.path in LIFETIMES
        self.send_response(200 if self.path in LIFETIMES else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", "0")
        self.send_header("Cache-Control", f"s-maxage={LIFETIMES.get(self.path, 60)}")
        self.end_headers()

    def log_message(self, *_details: Any, **_more: Any) -> None:
        """Keep the terminal for the results."""


@dataclass(frozen=True)
class Figures:
    """What visitors and the origin got in one case."""

    missed: float
    renders: float
    """Against one render for each page and lifetime."""
    missed_after_purge: float


@contextmanager
def _cache(name: str, backend: int) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield the cache's origin, and a function that empties it."""
    if name == "Varnish":
        with serve_varnish(HOST, backend, VARNISH_REFRESH + VARNISH_PURGE) as origin:
            yield origin, lambda: _is_hit(origin, "/", "BAN")
        return
    location = (
        f"location / {{ proxy_pass http://{HOST}:{backend}; proxy_cache pages; {NGINX_REFRESH} }}"
    )
    http = f"proxy_cache_path cache keys_zone=pages:1m; {NGINX_MAP}"
    with serve_folder(Path("unused"), location, http) as nginx:

        def purge() -> None:
            for file in nginx.access_log.with_name("cache").glob("?" * 32):
                file.unlink()

        yield nginx.origin, purge


def _is_hit(origin: str, path: str, method: str = "GET") -> bool:
    with closing(HTTPConnection(origin.removeprefix("http://"), timeout=30)) as connection:
        connection.request(method, path)
        headers = connection.getresponse().headers
    return headers["X-Cache-Status"] == "HIT" or " " in headers.get("X-Varnish", "")


def _visit(origin: str, seconds: float) -> float:
    """Return the share of visits that miss. The nth page gets 1/n of the first one's visits."""
    weights = [1 / rank for rank in range(1, len(LIFETIMES) + 1)]
    paths = Random(seconds).choices(list(LIFETIMES), weights, k=int(seconds * VISITS_A_SECOND))
    start, misses = time.monotonic(), 0
    for number, path in enumerate(paths):
        time.sleep(max(start + number / VISITS_A_SECOND - time.monotonic(), 0))
        misses += not _is_hit(origin, path)
    return misses / len(paths)


def _command(folder: Path, seed: dict[str, Any], cache: dict[str, Any], at_once: int) -> list[str]:
    policy = {
        "seeds": [seed],
        "cache": cache,
        "impact": [{"site": "*", "concurrency": at_once, "delay": 0}],
    }
    (folder / "site.yaml").write_text(json.dumps(policy))
    return [sys.executable, "-m", "crawlpolicy", "run", "site.yaml"]


def _repeat_wget(urls: list[str], pause: float, stop: threading.Event) -> None:
    while not stop.is_set():
        began = time.monotonic()
        subprocess.run(["wget", "-q", "-O", os.devnull, *urls], env=clean_environment(), check=True)
        stop.wait(began + pause - time.monotonic())


def _wait_until(is_done: Callable[[], object], seconds: float) -> None:
    end = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > end:
            raise BenchmarkError("the first pass has not ended")
        time.sleep(0.5)


def measure_visitors(cache: str, warmer: str) -> Figures:
    with ExitStack() as stack:
        site = stack.enter_context(_Origin((HOST, 0), _Render))
        threading.Thread(target=site.serve_forever, daemon=True).start()
        stack.callback(site.shutdown)
        origin, purge = stack.enter_context(_cache(cache, site.server_port))
        urls = [origin + path for path in LIFETIMES]
        if warmer in WGET_PAUSES:
            stop, pool = threading.Event(), stack.enter_context(ThreadPoolExecutor(1))
            stack.callback(pool.submit(_repeat_wget, urls, WGET_PAUSES[warmer], stop).result)
            stack.callback(stop.set)
        else:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
            settings: dict[str, Any] = {"keep_warm": {"check_every": "2s"}}
            if warmer == WARMERS[0]:
                settings["refresh"] = {"headers": {"X-Refresh": SECRET}}
            seed = {"kind": "static_list", "params": {"urls": urls}}
            stack.enter_context(running(_command(folder, seed, settings, 4), folder))
        _wait_until(lambda: site.renders >= len(urls), 120)
        _visit(origin, SETTLE_SECONDS)
        before, began = site.renders, time.monotonic()
        missed = _visit(origin, STEADY_SECONDS)
        demanded = sum((time.monotonic() - began) / each for each in LIFETIMES.values())
        renders = (site.renders - before) / demanded
        purge()
        _visit(origin, RECOVERY_SECONDS)
        return Figures(missed, renders, _visit(origin, AFTER_SECONDS))


def report_visitors() -> bool:
    cases = list(product(("Varnish", "nginx"), WARMERS))
    with ThreadPoolExecutor(len(cases)) as pool:
        results = list(pool.map(lambda case: measure_visitors(*case), cases))
    print("| Cache | Warmer | Missed | Renders | Missed after a purge |\n|---|---|--:|--:|--:|")
    is_met = True
    for (cache, warmer), got in zip(cases, results, strict=True):
        after = got.missed_after_purge
        print(f"| {cache} | {warmer} | {got.missed:.1%} | {got.renders:.2f}× | {after:.1%} |")
        if warmer == WARMERS[0]:
            is_met &= got.missed < 0.01 and got.renders <= 1.3 and after < 0.02
    return is_met


def _usage(folder: Path) -> tuple[float, float]:
    """Return the processor seconds and the resident megabytes of the processes in a folder."""
    seconds = megabytes = 0.0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() != folder:
                continue
            fields = (process / "stat").read_text().rpartition(")")[2].split()
        except OSError:
            continue
        seconds += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        megabytes += int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    return seconds, megabytes


def report_idle(pages: int, duration: float) -> bool:
    page = """location /page/ {
        default_type text/html; add_header X-Cache-Status HIT; expires 1d; return 200 "Page"; }"""
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder = Path(name).resolve()
        with serve_folder(folder, page) as nginx:
            urls = [f"{nginx.origin}/page/{number}" for number in range(pages)]
            for half in (0, 1):
                (folder / f"{half}.txt").write_text("\n".join(urls[half::2]))
            sitemaps = [f"{nginx.origin}/{half}.txt" for half in (0, 1)]
            seed = {"kind": "sitemap", "params": {"urls": sitemaps}}
            command = _command(folder, seed, {"keep_warm": True}, 16)
            with subprocess.Popen(
                command, cwd=folder, env=clean_environment(), stderr=subprocess.PIPE, text=True
            ) as crawl:
                try:
                    if not any(f"Keeping {pages:,}" in line for line in crawl.stderr or ()):
                        raise BenchmarkError("the first pass has failed")
                    time.sleep(5)
                    before, _ = _usage(folder)
                    time.sleep(duration)
                    seconds, megabytes = _usage(folder)
                finally:
                    crawl.terminate()
                    crawl.communicate()
    share = (seconds - before) / duration
    print(f"Idle with {pages:,} pages: {share:.1%} of a core, {megabytes:.0f} MB")
    return share < 0.02 and megabytes < 250


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("visitors", "idle"))
    parser.add_argument("--pages", type=int, default=100_000, help="that the idle process keeps")
    parser.add_argument("--seconds", type=float, default=60, help="for which it is measured")
    options = parser.parse_args()
    idle = partial(report_idle, options.pages, options.seconds)
    reports: dict[str, Callable[[], bool]] = {"visitors": report_visitors, "idle": idle}
    only = options.only
    if all([report() for name, report in reports.items() if only in (None, name)]):  # noqa: C419
        return 0
    print("A bound was missed", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
