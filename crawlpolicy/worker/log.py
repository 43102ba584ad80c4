"""Collecting what crawlpolicy logs during a run."""

import logging
from collections import deque

from crawlpolicy.store.runs.logs import KEPT_LINES, LogLine
from crawlpolicy.text import printable

LONGEST_LINE = 2000


class RunLog(logging.Handler):
    """A log handler that buffers crawlpolicy's lines until the worker stores them."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._lines: deque[LogLine] = deque(maxlen=KEPT_LINES)
        self._logger = logging.getLogger("crawlpolicy")
        self._logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.add(record.created, record.levelname, record.getMessage())

    def add(self, at: float, level: str, message: str) -> None:
        self._lines.append(LogLine(at, level, printable(message[:LONGEST_LINE])))

    def take(self) -> list[LogLine]:
        return [self._lines.popleft() for _ in range(len(self._lines))]

    def close(self) -> None:
        self._logger.removeHandler(self)
        super().close()
