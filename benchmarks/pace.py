"""The pace that a crawl finds behind rate limiters and on small origins, beside AutoThrottle."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import limiters, origins
from benchmarks.crawlers import autothrottle_command, list_command
from benchmarks.measure import BenchmarkError
from benchmarks.nginx import ECHO_MODULE

OURS, FIXED, RIVAL = "crawlpolicy", "no-slowdown", "AutoThrottle"
COMMANDS: dict[str, Callable[[Path], list[str]]] = {
    OURS: list_command,
    FIXED: partial(list_command, slowdown=False),
    RIVAL: autothrottle_command,
}

LEAST_USED, MOST_REFUSED, MOST_REFUSED_LATER = 0.7, 0.1, 0.01
MOST_WAIT, LEAST_BUSY, LEAST_KEPT = 3, 0.6, 0.9


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pace", description=__doc__)
    parser.add_argument("--only", choices=("limiters", "origins"))
    only = parser.parse_args().only
    if not (shutil.which("nginx") and Path(ECHO_MODULE).exists()):
        sys.exit("The benchmark needs: apt-get install nginx-light libnginx-mod-http-echo")
    root = Path(tempfile.mkdtemp(prefix="benchmark-"))
    try:
        misses = _measure(root, only)
    except BenchmarkError as error:
        misses = [str(error)]
    if misses:
        sys.exit("\n".join(["", *misses, f"nginx's logs and the stores are in {root}"]))
    shutil.rmtree(root)


def _measure(root: Path, only: str | None) -> list[str]:
    """Print the tables, and return the bounds that were missed."""

    def folder(*names: str) -> Path:
        path = root.joinpath(*names)
        path.mkdir(parents=True)
        return path

    # The crawls mostly wait, so they all run at once.
    with ThreadPoolExecutor(2 * len(COMMANDS)) as pool:
        limited = {
            name: pool.submit(limiters.measure_limiters, COMMANDS[name], folder("limiters", name))
            for name in (OURS, RIVAL)
            if only != "origins"
        }
        loaded = {
            name: pool.submit(origins.measure_origins, command, folder("origins", name))
            for name, command in COMMANDS.items()
            if only != "limiters"
        }
        misses: list[str] = []
        if loaded:
            outcomes = {name: each.result() for name, each in loaded.items()}
            _report_origins(outcomes)
            misses += _origin_misses(outcomes[OURS], outcomes[FIXED])
        for name, each in limited.items():
            _report_limiters(name, each.result())
        if limited:
            misses += _limiter_misses(limited[OURS].result())
    return misses


def _report_origins(outcomes: dict[str, origins.Outcome]) -> None:
    print(f"| Crawler | Visitor's wait | Against unloaded | Busy | {' | '.join(origins.SPREADS)} |")
    print("|---" + "|--:" * (3 + len(origins.SPREADS)) + "|")
    for name, each in outcomes.items():
        rates = " | ".join(f"{rate:.1f}/s" for rate in each.rates.values())
        print(
            f"| {name} | {each.wait * 1000:,.0f} ms | {each.wait / each.unloaded_wait:.1f}× "
            f"| {each.busy:.0%} | {rates} |",
            flush=True,
        )


def _report_limiters(name: str, outcomes: dict[limiters.Limiter, limiters.Outcome]) -> None:
    print(f"\n{name}:\n")
    print(
        "| Rate | Burst | Status | Used | Refused | Refused later | Pages not served "
        "| Second run: used | Refused |\n" + "|--:" * 9 + "|"
    )
    for limiter, each in outcomes.items():
        print(
            f"| {limiter.rate} | {limiter.burst} | {limiter.status} | {each.used:.0%} "
            f"| {_share(each.refused)} | {_share(each.refused_later)} | {each.unserved:,} "
            f"| {each.used_again:.0%} | {_share(each.refused_again)} |"
        )


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _origin_misses(ours: origins.Outcome, fixed: origins.Outcome) -> Iterator[str]:
    if ours.wait > MOST_WAIT * ours.unloaded_wait:
        yield f"The visitor waited over {MOST_WAIT} times as long"
    if ours.busy < LEAST_BUSY:
        yield f"The origin was under {LEAST_BUSY:.0%} busy"
    for spread, rate in ours.rates.items():
        if rate < LEAST_KEPT * fixed.rates[spread]:
            yield f"{spread}: under {LEAST_KEPT:.0%} of the rate was kept"


def _limiter_misses(outcomes: dict[limiters.Limiter, limiters.Outcome]) -> Iterator[str]:
    for limiter, each in outcomes.items():
        bounds = {
            "too slow in the first minute": each.used < LEAST_USED,
            "too many refusals in the first minute": (each.refused or 0) >= MOST_REFUSED,
            "too many refusals later": (each.refused_later or 0) >= MOST_REFUSED_LATER,
            "pages not served": each.unserved > 0,
            "too slow in the second run": each.used_again < LEAST_USED,
            "too many refusals in the second run": (each.refused_again or 0) >= MOST_REFUSED,
        }
        if missed := [words for words, is_missed in bounds.items() if is_missed]:
            yield f"{limiter.name} ({limiter.host}): {', '.join(missed)}"


if __name__ == "__main__":
    main()
