"""A process that converts documents for the crawl, so that a crash costs one document.

Calls and their results travel as pickles through its standard input and output.
"""

import fcntl
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_SECONDS_TO_EXIT = 5
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class ProcessEndedError(Exception):
    """The process ended before it had answered a call."""

    def __init__(self, code: int) -> None:
        super().__init__(f"crashed with code {code}")
        self.is_timeout = code == -signal.SIGALRM


class ConverterProcess:
    """Runs calls one after another. It starts with the first, and again after a crash.

    Several threads may call at once. The process then finds its next call waiting, and need not
    be idle until a thread gets the GIL.
    """

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._sending = threading.Lock()
        self._last_answered = threading.Event()
        self._last_answered.set()

    def call(self, work: Callable[[], T], seconds: float = 0) -> T:
        """Return or raise what `work` does. After `seconds`, if given, the process ends."""
        request = pickle.dumps((work, seconds))
        while True:
            answered = threading.Event()
            with self._sending:
                child = self._running_child()
                child.send(request)
                earlier, self._last_answered = self._last_answered, answered
            try:
                earlier.wait()
                if child.has_crashed:
                    continue  # An earlier call has ended it, so this one is sent again.
                result: T
                result, error = child.receive()
            finally:
                answered.set()
            if error:
                raise error
            return result

    def close(self) -> None:
        """End the process, once the calls under way are answered."""
        with self._sending:
            self._last_answered.wait()
            if self._child:
                self._child.close()
            self._child = None

    def _running_child(self) -> "_Child":
        if self._child and self._child.has_ended():
            self._last_answered.wait()
            self._child.close()
            self._child = None
        self._child = self._child or _Child()
        return self._child


class _Child:
    """One start of the process, and its pipes."""

    def __init__(self) -> None:
        self.has_crashed = False
        watched, held = os.pipe()
        self._held = os.fdopen(held, "wb")
        with os.fdopen(watched, "rb"):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(watched)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[watched],
                # Under Scrapyd, only `sys.path` leads to the project's egg.
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                # Ctrl-C lets the crawl finish the pages that it has.
                start_new_session=True,
            )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def send(self, request: bytes) -> None:
        with suppress(BrokenPipeError):  # `receive` reports it.
            self._requests.write(request)
            self._requests.flush()

    def receive(self) -> tuple[Any, Exception | None]:
        try:
            answer: tuple[Any, Exception | None] = pickle.load(self._answers)
        except Exception:  # noqa: BLE001 - an answer that is cut short can raise anything
            self.has_crashed = True
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_EXIT)
            self._process.kill()
            raise ProcessEndedError(self._process.wait()) from None
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._requests, self._answers, self._held):
            with suppress(BrokenPipeError):
                pipe.close()


def _serve(watched: int) -> None:
    for ending in (signal.SIGALRM, signal.SIGIO):
        signal.signal(ending, signal.SIG_DFL)
    # However the crawl ends, its end of this pipe closes. Linux then ends this process with SIGIO,
    # even within a library that hangs. Other systems let it finish its call.
    fcntl.fcntl(watched, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints is no answer.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    requests = os.fdopen(0, "rb")
    while requests.peek():
        work, seconds = pickle.load(requests)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        answers.write(_answer_to(work))
        answers.flush()
        signal.setitimer(signal.ITIMER_REAL, 0)


def _answer_to(work: Callable[[], object]) -> bytes:
    try:
        return pickle.dumps((work(), None))
    except Exception as error:  # noqa: BLE001 - the caller raises it
        error.add_note(f"In the converter's process:\n{traceback.format_exc()}")
        try:
            answer = pickle.dumps((None, error))
            pickle.loads(answer)
        except Exception:  # noqa: BLE001 - not every exception can be rebuilt from a pickle
            return pickle.dumps((None, RuntimeError(error.__notes__[-1])))
        return answer


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
