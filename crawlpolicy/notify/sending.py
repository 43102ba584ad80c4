"""Calling Apprise in a process of its own.

There a receiver that hangs can be given up, and what Apprise and its HTTP client log, which
includes the URL, reaches nobody.
"""

import json
import os
import subprocess
import sys
from dataclasses import asdict

from crawlpolicy.errors import ExpectedError
from crawlpolicy.notify.messages import Message
from crawlpolicy.policy.errors import Problem
from crawlpolicy.policy.sections.notify import Receiver
from crawlpolicy.runs.processes import package_environment

TIMEOUT_SECONDS = 20.0

_CHILD = "crawlpolicy.notify.apprise_process"


class NotSent(ExpectedError):
    """A receiver has not got its message. The text holds no part of its URL."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(str(problem))
        self.problem = problem


def send(receiver: Receiver, message: Message | None) -> None:
    """Send the message, or without one only have Apprise read the URL. Raise NotSent."""
    order = {"url": receiver.url, "message": asdict(message) if message else None}
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", _CHILD],
            input=json.dumps(order),
            env={**os.environ, **package_environment()},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=TIMEOUT_SECONDS,
            start_new_session=True,  # Ctrl-C is for the crawl.
            check=False,
        )
    except subprocess.TimeoutExpired:
        failure = f"the receiver has not answered in {TIMEOUT_SECONDS:g} s"
    except OSError as error:
        failure = f"Apprise could not be started: {error.strerror}"
    else:
        if not done.returncode:
            return
        failure = done.stdout.strip() or f"Apprise ended with code {done.returncode}"
    raise NotSent(Problem(receiver.where("url"), f"notify: {failure}"))
