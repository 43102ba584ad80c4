"""A crawl in a child process, for a Python caller: both ends of the socket between the two.

Twisted's reactor starts once in a process, and wants its main thread and event loop. A child has
all three, whatever the caller is. The arguments may hold secrets, so they travel by the socket.
"""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from crawlpolicy.errors import CannotGoOn, ExpectedError
from crawlpolicy.runs.processes import package_environment

DESCRIPTOR_SETTING = "CRAWLPOLICY_CALLER_FD"
_CHILD = "crawlpolicy.cli.called"


@dataclass(frozen=True, slots=True)
class Finished:
    """The run that a child has worked on, and the child's exit code."""

    run_id: int
    exit_code: int


def crawl_in_child(arguments: Mapping[str, str]) -> Finished:
    """Crawl with these spider arguments. However this ends, the child has exited by then."""
    ours, theirs = socket.socketpair()
    with ours, ours.makefile("rb") as answers:
        ours.settimeout(None)  # The caller may have set a default.
        with theirs:
            # It stays in our process group, so Ctrl-C reaches it even if this is a side thread.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", _CHILD, str(theirs.fileno())],
                env={**os.environ, **package_environment()},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        try:
            ours.sendall(pickle.dumps(dict(arguments)))
            answer: Finished | ExpectedError | None = pickle.load(answers)
        except (EOFError, ConnectionError):
            answer = None
        finally:
            with suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
            _wait_for(child)
    if answer is None:
        raise CannotGoOn(
            f"the crawl's process ended with code {child.returncode} and no result; "
            "any message of its own is on standard error, and the same call resumes the run"
        )
    if isinstance(answer, ExpectedError):
        raise answer
    return answer


def _wait_for(child: subprocess.Popen[bytes]) -> None:
    try:
        child.wait()
    except BaseException:
        # A second Ctrl-C, or a task's time limit: the requests in flight are dropped. It takes
        # two signals if the child has had none, and two of one kind could merge.
        child.send_signal(signal.SIGINT)
        child.send_signal(signal.SIGTERM)
        try:
            child.wait()
        finally:
            child.kill()
            child.wait()
        raise


class Caller:
    """The child's end of the socket."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        os.set_inheritable(descriptor, False)
        os.set_blocking(descriptor, True)

    def arguments(self) -> dict[str, str]:
        with os.fdopen(self._descriptor, "rb", closefd=False) as stream:
            return dict(pickle.load(stream))

    def on_hang_up(self, callback: Callable[[], None]) -> None:
        """Call back once, when the caller is interrupted or has died."""
        loop = asyncio.get_event_loop()

        def hung_up() -> None:
            loop.remove_reader(self._descriptor)
            callback()

        loop.add_reader(self._descriptor, hung_up)

    def answer(self, answer: Finished | ExpectedError) -> None:
        os.set_blocking(self._descriptor, True)  # The event loop has changed it.
        with suppress(ConnectionError), os.fdopen(self._descriptor, "wb") as stream:
            pickle.dump(answer, stream)
