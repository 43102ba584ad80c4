"""Keeping what crawlpolicy logs during a run, for the store."""

import logging
from collections import deque

from crawlpolicy.policy.errors import printable
from crawlpolicy.store.logs import LogLine

MOST_AT_ONCE = 1000
LONGEST_LINE = 2000


class RunLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._lines: deque[LogLine] = deque(maxlen=MOST_AT_ONCE)
        self._logger = logging.getLogger("crawlpolicy")
        self._logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage()[:LONGEST_LINE])
        self._lines.append(LogLine(record.created, record.levelname, message))

    def take(self) -> list[LogLine]:
        return [self._lines.popleft() for _ in range(len(self._lines))]

    def close(self) -> None:
        self._logger.removeHandler(self)
        super().close()
