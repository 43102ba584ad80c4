"""How much of the rate that the impact rules allow a crawl uses, as the server's log has it."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from benchmarks.crawlers import run_command
from benchmarks.measure import BenchmarkError, running
from benchmarks.nginx import ECHO_MODULE, HOST, Access, serve_folder
from benchmarks.sites import page

LATENCY = 0.1
WARM_UP_SECONDS = 6
SECONDS = 22
# nginx logs whole milliseconds, at both ends of a request.
_CLOCK_STEP = 0.002


@dataclass(frozen=True)
class Group:
    """Hosts under one kind of rule."""

    name: str
    hosts: int
    concurrency: int = 1
    delay: float = 0.0
    is_shared: bool = False
    is_in_robots: bool = False

    @property
    def allowed_rate(self) -> float:
        return (1 if self.is_shared else self.hosts) * self.concurrency / (LATENCY + self.delay)


GROUPS = (
    Group("slow", 30, delay=1),
    Group("robots", 20, delay=1, is_in_robots=True),
    Group("gentle", 20, delay=0.25),
    Group("single", 10),
    Group("triple", 4, concurrency=3),
    Group("shared", 16, concurrency=4, is_shared=True),
)


def measure_rates() -> dict[Group, float]:
    """Return each group's requests a second. A rule that is broken is an error."""
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        root = Path(name)
        (root / "robots.txt").write_text("User-agent: *\nCrawl-delay: 1\n")
        directives = f"""
            location = /robots.txt {{ if ($host !~ robots) {{ return 404; }} }}
            location /p/ {{ default_type text/html; echo_sleep {LATENCY}; echo_location /page; }}
        """
        (root / "page").write_text(page([]))
        with serve_folder(root, directives, module=ECHO_MODULE) as server:
            with running(run_command(_policy(root, server.port)), root):
                time.sleep(WARM_UP_SECONDS)
                start = time.time()
                time.sleep(SECONDS + 1)
            served = [each for each in server.accesses() if each.target.startswith("/p/")]
    rates = {}
    for group in GROUPS:
        ours = [each for each in served if each.host.endswith(f".{group.name}.test")]
        _check_rules(group, ours)
        rates[group] = sum(start <= each.end < start + SECONDS for each in ours) / SECONDS
    return rates


def _policy(root: Path, port: int) -> dict[str, object]:
    urls = []
    for group in GROUPS:
        pages = int(2 * (WARM_UP_SECONDS + SECONDS) * group.allowed_rate / group.hosts)
        origins = [f"http://h{number}.{group.name}.test:{port}" for number in range(group.hosts)]
        urls += [f"{origin}/p/{number}" for number in range(pages) for origin in origins]
    (root / "urls.txt").write_text("\n".join(urls))
    return {
        "seeds": [{"kind": "static_list", "params": {"file": str(root / "urls.txt")}}],
        "impact": [
            {
                "site": f"*.{group.name}.test",
                "concurrency": group.concurrency,
                "delay": group.delay,
                "shared": group.is_shared,
            }
            for group in GROUPS
            if not group.is_in_robots
        ],
        "fetch": {"server_ip": HOST},
    }


def _check_rules(group: Group, served: Sequence[Access]) -> None:
    by_slot: defaultdict[str, list[Access]] = defaultdict(list)
    for access in sorted(served, key=lambda each: each.start):
        by_slot[group.name if group.is_shared else access.host].append(access)
    for slot, accesses in by_slot.items():
        steps = [(each.start + _CLOCK_STEP, 1) for each in accesses]
        steps += [(each.end, -1) for each in accesses]
        if (peak := max(accumulate(step for _, step in sorted(steps)))) > group.concurrency:
            raise BenchmarkError(f"{slot} had {peak} requests at once")
        delays = (after.start - before.end for before, after in pairwise(accesses))
        if group.delay and (delay := min(delays)) < group.delay - _CLOCK_STEP:
            raise BenchmarkError(f"{slot} had a delay of only {delay:.3f} s")
