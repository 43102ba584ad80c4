"""`crawlpolicy` and `scrapy` processes, forked from one that has done the imports.

Those would be half of the suite's time. `Project.scrapy_crawl`, the installed package, and the
runs and workers that the product starts itself begin with a new interpreter.
"""

import multiprocessing
import os
import subprocess
from functools import cache
from multiprocessing import forkserver
from unittest.mock import patch

import preloaded


def python_settings(env):
    """What an interpreter reads as it starts, and a fork therefore cannot change."""
    return {k: v for k, v in env.items() if k.startswith(("PYTHON", "LANG", "LC_", "TZ"))}


class Fork:
    """As much of a `subprocess.Popen` as the tests need."""

    def __init__(self, command, *, cwd, env, stdout, stderr):
        context = _context(frozenset(python_settings(env).items()))
        self._command = command
        self._process = context.Process(
            target=preloaded.run, args=(command, cwd, env, stdout.name, stderr.name)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._command, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        if self.poll() is None:
            self._process.kill()


@cache
def _context(settings):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fork_server"])
    with patch.dict(os.environ, settings, clear=True):
        forkserver.ensure_running()
    return context
