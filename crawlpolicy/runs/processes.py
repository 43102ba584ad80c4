"""Starting a run's process."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol

import crawlpolicy
from crawlpolicy.text import printable

EXIT_MESSAGE_BYTES = 1000


class Launch(Protocol):
    """A process that was started for a run, on this machine or on a Scrapyd node."""

    def exit_message(self) -> str | None:
        """Say how the process exited, or return None while it may still be alive."""


def crawl_command(arguments: Mapping[str, str]) -> list[str]:
    flags = [f"--arg={name}={value}" for name, value in arguments.items() if name != "policy"]
    if "policy" in arguments:
        flags += ["--", arguments["policy"]]
    # -P: never import from the working folder, which holds policies and documents.
    return [sys.executable, "-P", "-m", "crawlpolicy", "run", *flags]


def package_environment() -> dict[str, str]:
    """Return what a new Python process needs to import this package from a checkout or an egg."""
    home = Path(crawlpolicy.__file__).parent.parent
    if home.name == "site-packages":
        return {}
    return {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(home)]))}


class LocalLaunch:
    """A `crawlpolicy run` process on this machine. It outlives the process that started it."""

    def __init__(self, arguments: Mapping[str, str], environment: Mapping[str, str]) -> None:
        self._output = TemporaryFile()  # noqa: SIM115 - closed when the launch is dropped
        self.process = subprocess.Popen(
            crawl_command(arguments),
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            start_new_session=True,
        )

    def exit_message(self) -> str | None:
        if self.process.poll() is None:
            return None
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - EXIT_MESSAGE_BYTES, 0))
        text = " ".join(self._output.read().decode(errors="replace").split())
        return printable(text) or f"exit code {self.process.returncode}"
