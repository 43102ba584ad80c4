"""An earlier commit of crawlpolicy, to be timed beside this checkout: `--against COMMIT`."""

import argparse
import compileall
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.crawlers import CHECKOUT, POLICIES, Crawler


@dataclass(frozen=True)
class Commit:
    """A commit's files in a temporary folder. It runs on this environment's libraries."""

    name: str
    tree: Path

    def command(self, ours: Sequence[str]) -> list[str]:
        """The same command, run with this commit's code and shipped policies."""
        policies = str(self.tree / POLICIES.name)
        words = [word.replace(str(POLICIES), policies) for word in ours]
        return ["env", f"PYTHONPATH={self.tree}", *words]

    def crawler(self, ours: Crawler) -> Crawler:
        return replace(ours, name=self.name, command=lambda site: self.command(ours.command(site)))


def add_against_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--against", metavar="COMMIT", help="also time this commit of crawlpolicy")


@contextmanager
def installed(name: str | None) -> Iterator[Commit | None]:
    """Unpack and compile the commit that `--against` names, if it names one."""
    if name is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        archive = subprocess.run(
            ["git", "archive", "--end-of-options", name],
            cwd=CHECKOUT,
            capture_output=True,
            check=False,
        )
        if archive.returncode:
            sys.exit(f"--against {name}: {archive.stderr.decode().strip()}")
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
        compileall.compile_dir(folder, quiet=2)
        yield Commit(name, Path(folder))
