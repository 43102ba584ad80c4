"""Keeping what crawlpolicy logs during a run, and reading it back."""

import logging
from collections import deque
from dataclasses import dataclass

from crawlpolicy.runs.lookup import run_numbered
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.logs import KEPT_LINES, LogLine, load_log
from crawlpolicy.text import iso, printable

LONGEST_LINE = 2000
PROBLEMS = ("WARNING", "ERROR")


@dataclass(frozen=True, slots=True)
class LogReport:
    id: int
    at: str | None
    level: str
    message: str


class RunLog(logging.Handler):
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


def read_log(
    store: Store, run_id: int, *, only_problems: bool, last: int | None = None, after: int = 0
) -> list[LogReport]:
    """Return the last lines after the one with the id `after`, oldest first."""
    levels = PROBLEMS if only_problems else ()
    with store.read() as connection:
        lines = load_log(connection, run_numbered(connection, run_id).id, levels, last, after)
    lines.sort(key=lambda line: line.at)
    return [LogReport(line.id, iso(line.at), line.level, line.message) for line in lines]
