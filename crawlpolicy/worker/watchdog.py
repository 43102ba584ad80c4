"""Reporting a blocked event loop, and ending a process that cannot obey a signal cleanly."""

import asyncio
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf

from crawlpolicy.errors import Exit
from crawlpolicy.store.stalls import StallWatch
from crawlpolicy.worker.subprocesses import WorkerProcesses

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.5
BLOCKED_SECONDS = 10.0
STALL_SECONDS = 7.0
"""How long a signal waits for a stall. Downloads end sooner, so feeds are closed by then."""
STOP_SECONDS = 30.0
SECOND_SIGNAL_SECONDS = 10.0


class Watchdog:
    """A thread that watches the main one. Leaving at once is safe, as a crash is."""

    def __init__(
        self, stop_seconds: float = STOP_SECONDS, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._stop_seconds = stop_seconds
        self._clock = clock
        self._signalled_at = self._leave_at = self._unanswered_since = inf
        self._has_reported = False

    def start(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._loop = loop
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def forget_loop(self) -> None:
        self._loop = None
        self._note_answer()

    def note_signal(self) -> None:
        now = self._clock()
        patience = self._stop_seconds if self._signalled_at == inf else SECOND_SIGNAL_SECONDS
        self._signalled_at = min(self._signalled_at, now)
        self._leave_at = min(self._leave_at, now + patience)

    def reason_to_leave(self, store_wait: float, loop_wait: float) -> str | None:
        now = self._clock()
        since_signal = now - self._signalled_at
        if min(since_signal, store_wait) >= STALL_SECONDS:
            return "the store does not answer"
        if min(since_signal, loop_wait) >= STALL_SECONDS:
            return f"the process is blocked at {_main_threads_place()}"
        if now >= self._leave_at:
            return f"the work in hand has not ended {since_signal:.0f} s after the signal"
        return None

    def _watch(self) -> None:
        while True:
            time.sleep(CHECK_SECONDS)
            store_wait, loop_wait = StallWatch.longest_wait(), self._ping_loop()
            if reason := self.reason_to_leave(store_wait, loop_wait):
                _leave(reason)
            if loop_wait >= BLOCKED_SECONDS and not (store_wait or self._has_reported):
                self._has_reported = True
                place = _main_threads_place()
                _log(logging.WARNING, f"this worker is blocked, for {loop_wait:.0f} s, at {place}")

    def _ping_loop(self) -> float:
        """Return the seconds for which the event loop has not answered."""
        if (loop := self._loop) and self._unanswered_since == inf:
            self._unanswered_since = self._clock()
            with suppress(RuntimeError):  # It has just been closed.
                loop.call_soon_threadsafe(self._note_answer)
        return max(self._clock() - self._unanswered_since, 0.0)

    def _note_answer(self) -> None:
        self._unanswered_since, self._has_reported = inf, False


def _main_threads_place() -> str:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "its exit"


def _log(level: int, text: str) -> None:
    # On a thread of its own, since the log may be what is blocked.
    writer = threading.Thread(target=logger.log, args=(level, "%s", text), daemon=True)
    writer.start()
    writer.join(1)


def _leave(reason: str) -> None:
    try:
        WorkerProcesses.terminate_all()
        _log(logging.ERROR, f"stopping at once, as {reason}; the same command goes on from here")
    finally:
        os._exit(Exit.ERROR)
