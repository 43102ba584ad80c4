"""Crawls hosts behind nginx's `limit_req`, all at once, and reads the outcome from its log."""

import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import BenchmarkError, running
from benchmarks.nginx import ECHO_MODULE, Access, Nginx, serve_folder

LATENCY = 0.02
MINUTE = 60
# A host has as many pages as its limiter allows in this time.
WORK_SECONDS = 120
TIMEOUT = 190
SECOND_RUN_SECONDS = 10
START_UP_SECONDS = 60


@dataclass(frozen=True)
class Limiter:
    """One host and its limit."""

    host: str
    rate: int
    burst: int
    status: int

    @property
    def name(self) -> str:
        return f"rate{self.rate}-burst{self.burst}-{self.status}"

    @property
    def targets(self) -> list[str]:
        return [f"/{self.name}/{number}" for number in range(self.rate * WORK_SECONDS)]

    @property
    def zone(self) -> str:
        return f"limit_req_zone $server_addr zone={self.name}:64k rate={self.rate}r/s;"

    @property
    def location(self) -> str:
        burst = f"burst={self.burst} nodelay" if self.burst else ""
        return f"""location /{self.name}/ {{
            limit_req zone={self.name} {burst}; limit_req_status {self.status};
            default_type text/html; echo_sleep {LATENCY}; echo "<p>$uri</p>";
        }}"""


# The statuses alternate, as all combinations at once would measure the processor.
LIMITERS = (
    Limiter("127.0.0.2", 2, 0, 429),
    Limiter("127.0.0.3", 2, 4, 503),
    Limiter("127.0.0.4", 5, 0, 503),
    Limiter("127.0.0.5", 5, 10, 429),
    Limiter("127.0.0.6", 20, 0, 429),
    Limiter("127.0.0.7", 20, 40, 503),
    Limiter("127.0.0.8", 50, 0, 503),
    Limiter("127.0.0.9", 50, 100, 429),
)


@dataclass(frozen=True)
class Outcome:
    """What one limiter saw of a crawler. A share is None if there was no request to count."""

    used: float
    """The share of the allowed rate that was served in the first minute."""
    refused: float | None
    refused_later: float | None
    unserved: int
    used_again: float
    """The same share at the start of a second run."""
    refused_again: float | None


def measure_limiters(command: Callable[[Path], list[str]], folder: Path) -> dict[Limiter, Outcome]:
    """Crawl to the end, then start again. The log of each run is left in `folder`."""
    with serve_folder(
        folder,
        "\n".join(each.location for each in LIMITERS),
        http="\n".join(each.zone for each in LIMITERS),
        also_on=[each.host for each in LIMITERS],
        module=ECHO_MODULE,
    ) as server:
        urls = folder / "urls.txt"
        urls.write_text(_urls(server.port))
        with running(command(urls), folder) as crawl, suppress(subprocess.TimeoutExpired):
            crawl.wait(TIMEOUT)
        first = _take_log(server, folder / "first.log")
        with running(command(urls), folder):
            deadline = time.monotonic() + START_UP_SECONDS
            while not server.html_pages() and time.monotonic() < deadline:
                time.sleep(0.2)
            time.sleep(SECOND_RUN_SECONDS + 2)
        second = _take_log(server, folder / "second.log")
    if not (first and second):
        raise BenchmarkError(f"a crawl in {folder} requested no page")
    return {each: _outcome(each, first, second) for each in LIMITERS}


def _urls(port: int) -> str:
    """The hosts alternate, so that all have work from the start."""
    numbered = sorted(
        (number, f"http://{each.host}:{port}{target}")
        for each in LIMITERS
        for number, target in enumerate(each.targets)
    )
    return "\n".join(url for _, url in numbered)


def _take_log(server: Nginx, copy: Path) -> list[Access]:
    shutil.copy(server.access_log, copy)
    pages = [each for each in server.accesses() if each.target != "/robots.txt"]
    server.forget()
    return sorted(pages, key=lambda each: each.start)


def _outcome(limiter: Limiter, first: Sequence[Access], second: Sequence[Access]) -> Outcome:
    first, second = ([each for each in run if each.host == limiter.host] for run in (first, second))
    minute, again = _beginning(first, MINUTE), _beginning(second, SECOND_RUN_SECONDS)
    later = first[len(minute) :]
    return Outcome(
        used=len(_served(minute)) / (limiter.rate * MINUTE),
        refused=_refused(minute),
        refused_later=_refused(later),
        unserved=len(set(limiter.targets) - set(_served(first))),
        used_again=len(_served(again)) / (limiter.rate * SECOND_RUN_SECONDS),
        refused_again=_refused(again),
    )


def _beginning(accesses: Sequence[Access], seconds: float) -> list[Access]:
    return [each for each in accesses if each.start < accesses[0].start + seconds]


def _served(accesses: Sequence[Access]) -> list[str]:
    return [each.target for each in accesses if each.status == 200]


def _refused(accesses: Sequence[Access]) -> float | None:
    refusals = sum(each.status in (429, 503) for each in accesses)
    return refusals / len(accesses) if accesses else None
