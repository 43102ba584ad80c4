"""Reporting a store that does not answer, from a thread that does not wait for it."""

import logging
import threading
import time
from collections.abc import Callable
from typing import ClassVar
from weakref import WeakSet

from sqlalchemy import Engine, event

logger = logging.getLogger(__name__)

REPORT_SECONDS = 8.0
REPEAT_SECONDS = 60.0
CHECK_SECONDS = 1.0


class StallWatch:
    """Times each thread's wait for one database, and logs a wait that is long."""

    _open: ClassVar[WeakSet["StallWatch"]] = WeakSet()

    def __init__(self, name: str, engine: Engine, likely_cause: Callable[[], str]) -> None:
        self._name = name
        self._likely_cause = likely_cause
        self._since: dict[int, float] = {}
        self._reported_at: float | None = None
        self._closed = threading.Event()
        event.listen(engine, "before_cursor_execute", self.begin_wait)
        event.listen(engine, "after_cursor_execute", self.end_wait)
        event.listen(engine, "handle_error", self.end_wait)
        self._open.add(self)
        threading.Thread(target=self._watch, name="stalls", daemon=True).start()

    @classmethod
    def longest_wait(cls) -> float:
        """Return the seconds for which this process has been waiting for any store."""
        return max((watch._waited(time.monotonic()) for watch in list(cls._open)), default=0.0)

    def begin_wait(self, *_details: object) -> None:
        self._since[threading.get_ident()] = time.monotonic()

    def end_wait(self, *_details: object) -> None:
        self._since.pop(threading.get_ident(), None)

    def check(self, now: float) -> None:
        waited = self._waited(now)
        if waited < REPORT_SECONDS:
            self._reported_at = None
        elif self._reported_at is None or now - self._reported_at >= REPEAT_SECONDS:
            self._reported_at = now
            message = "waiting for the store %s, which has not answered for %d s; %s"
            logger.warning(message, self._name, waited, self._likely_cause())

    def close(self) -> None:
        self._closed.set()

    def _waited(self, now: float) -> float:
        return now - min(self._since.copy().values(), default=now)

    def _watch(self) -> None:
        while not self._closed.wait(CHECK_SECONDS):
            self.check(time.monotonic())
