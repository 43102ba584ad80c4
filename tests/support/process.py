"""A real process, with a time-out on every wait and its output in every failure."""

import json
import shlex
import signal
import subprocess
from functools import partial

import pytest

from tests.support.system import wait_until

TIMEOUT = 90
POPEN = partial(subprocess.Popen, stdin=subprocess.DEVNULL)


class Process:
    """A started command, whose output goes to files."""

    def __init__(self, command, *, folder, env, log_stem, start=POPEN):
        self.command = [str(word) for word in command]
        # Files, because a pipe that nobody reads would stall the process.
        self._stdout, self._stderr = log_stem.with_suffix(".out"), log_stem.with_suffix(".err")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self._popen = start(self.command, cwd=folder, env=env, stdout=stdout, stderr=stderr)
        self.pid = self._popen.pid

    @property
    def running(self):
        return self._popen.poll() is None

    @property
    def stdout(self):
        return self._stdout.read_text(encoding="utf-8", errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(encoding="utf-8", errors="replace")

    @property
    def output(self):
        return self.stdout + self.stderr

    def jsonl(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    def wait(self, expect=0, timeout=TIMEOUT):
        """Wait for an end with the exit code `expect` (or one of a tuple), and no traceback."""
        __tracebackhide__ = True
        try:
            code = self._popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            self._fail(f"was still running after {timeout} s")
        if code not in (expect if isinstance(expect, tuple) else [expect]):
            self._fail(f"exited with {code}, not {expect}")
        if "Traceback (most recent call last)" in self.output:
            self._fail("printed a traceback")
        return self

    def wait_until(self, condition):
        """Wait for `condition()`, which must come true while the process runs."""
        __tracebackhide__ = True
        wait_until(lambda: condition() or not self.running)
        if not condition():
            self._fail("ended too early")
        return self

    def interrupt(self, number=signal.SIGINT):
        self._popen.send_signal(number)
        return self

    def kill(self):
        self._popen.kill()
        self._popen.wait()

    def _fail(self, what):
        __tracebackhide__ = True
        pytest.fail(f"{shlex.join(self.command)} {what}:\n{self.output[-6000:]}")
