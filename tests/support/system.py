"""What tests need from the machine: programs, files, and ways to wait."""

import os
import shutil
import time
from pathlib import Path

import pytest


def require(needed):
    """Skip without this program (a name) or file (a Path). In CI, where it must be there, fail."""
    __tracebackhide__ = True
    if needed.exists() if isinstance(needed, Path) else shutil.which(needed):
        return
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    give_up(f"{needed} is not installed; .ci/run names its package")


def wait_until(condition, timeout=60, interval=0.01):
    """Return the first true value of `condition()`, which is called every `interval` seconds."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"the condition was still false after {timeout} s")
        time.sleep(interval)
    return value


def let_time_pass(seconds):
    """Sleep, where the passing of time is itself tested. To wait for an event, use `wait_until`."""
    time.sleep(seconds)
