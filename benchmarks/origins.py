"""Crawls an origin with two workers beside a visitor, and origins whose pages merely vary."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from benchmarks.measure import BenchmarkError, running

WORKERS, PAGE_SECONDS = 2, 0.15
SECONDS = 60
START_UP_SECONDS = 60
PAGES = 3000
VISITOR = "/visitor"

PageTime = Callable[[random.Random], float]

# Page times from 20 ms to 2 s.
SPREADS: dict[str, PageTime] = {
    "Even": lambda chance: chance.uniform(0.02, 2),
    "Log-uniform": lambda chance: 0.02 * 100 ** chance.random(),
    "Either end": lambda chance: chance.choice((0.02, 2)),
}


@dataclass(frozen=True)
class Answer:
    """One request in an origin's record. It waited for a worker until `start`."""

    target: str
    arrival: float
    start: float
    end: float


@dataclass(frozen=True)
class Outcome:
    """What the origins saw of a crawler in its first minute."""

    unloaded_wait: float
    wait: float
    busy: float
    """The share of the workers' time that went to the crawler's pages."""
    rates: dict[str, float]
    """Pages a second, by spread."""


class Origin(ThreadingHTTPServer):
    """A server whose workers take requests in order of arrival. A page's time is fixed."""

    request_queue_size = 64

    def __init__(self, host: str, workers: int, page_time: PageTime) -> None:
        super().__init__((host, 0), _Handler)
        self.host = host
        self.answers: list[Answer] = []
        self.crawled_at = float("inf")
        self.workers = ThreadPoolExecutor(workers)
        self._page_time = page_time

    def render(self, target: str, arrival: float) -> None:
        start = time.monotonic()
        if target != VISITOR:
            self.crawled_at = min(self.crawled_at, arrival)
        time.sleep(self._page_time(random.Random(target)))
        self.answers.append(Answer(target, arrival, start, time.monotonic()))

    def visit(self) -> None:
        with closing(HTTPConnection(self.host, self.server_port, timeout=60)) as connection:
            connection.request("GET", VISITOR)
            connection.getresponse().read()

    def first_minute(self) -> list[Answer]:
        return [each for each in self.answers if 0 <= each.end - self.crawled_at < SECONDS]


class _Handler(BaseHTTPRequestHandler):
    """Hands a page to a worker. robots.txt needs none."""

    server: Origin
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # The crawl is killed with requests in flight.
            super().handle()

    def do_GET(self) -> None:
        if is_page := self.path != "/robots.txt":
            self.server.workers.submit(self.server.render, self.path, time.monotonic()).result()
        body = f"<p>{self.path}</p>".encode()
        self.send_response_only(200 if is_page else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def measure_origins(command: Callable[[Path], list[str]], folder: Path) -> Outcome:
    with ExitStack() as stack:
        small = stack.enter_context(_serve("127.0.0.2", WORKERS, lambda _: PAGE_SECONDS))
        roomy = {
            name: stack.enter_context(_serve(f"127.0.0.{number}", 64, page_time))
            for number, (name, page_time) in enumerate(SPREADS.items(), start=3)
        }
        origins = [small, *roomy.values()]
        sites = [f"http://{each.host}:{each.server_port}" for each in origins]
        urls = folder / "urls.txt"
        urls.write_text("\n".join(f"{site}/p/{n}" for n in range(PAGES) for site in sites))
        for _ in range(5):
            small.visit()
        unloaded_wait = _median_wait(small.answers)
        with running(command(urls), folder):
            _visit_meanwhile(small, origins)
    pages = [each for each in small.first_minute() if each.target != VISITOR]
    return Outcome(
        unloaded_wait,
        wait=_median_wait(small.first_minute()),
        busy=sum(each.end - each.start for each in pages) / (WORKERS * SECONDS),
        rates={name: len(origin.first_minute()) / SECONDS for name, origin in roomy.items()},
    )


@contextmanager
def _serve(host: str, workers: int, page_time: PageTime) -> Iterator[Origin]:
    with Origin(host, workers, page_time) as origin:
        threading.Thread(target=origin.serve_forever).start()
        try:
            yield origin
        finally:
            origin.shutdown()


def _visit_meanwhile(visited: Origin, origins: list[Origin]) -> None:
    chance, deadline = random.Random(0), time.monotonic() + START_UP_SECONDS + SECONDS
    while time.monotonic() < max(each.crawled_at for each in origins) + SECONDS:
        if time.monotonic() > deadline:
            raise BenchmarkError("a crawl did not reach every origin")
        visited.visit()
        time.sleep(chance.uniform(0.5, 1.5))


def _median_wait(answers: list[Answer]) -> float:
    return median(each.end - each.arrival for each in answers if each.target == VISITOR)
