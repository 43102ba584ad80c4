"""Reading a run's log."""

from dataclasses import dataclass
from datetime import datetime

from crawlpolicy.runs.lookup import run_numbered
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.logs import load_log
from crawlpolicy.text import iso, readable_time

PROBLEMS = ("WARNING", "ERROR")


@dataclass(frozen=True, slots=True)
class LogReport:
    """One line of a run's log."""

    id: int
    at: str | None
    level: str
    message: str

    def as_line(self) -> str:
        at = readable_time(datetime.fromisoformat(self.at).timestamp()) if self.at else ""
        return f"{at}  {self.level:<7}  {self.message}"


def read_log(
    store: Store, run_id: int, *, only_problems: bool, last: int | None = None, after: int = 0
) -> list[LogReport]:
    """Return the last lines after the one with the id `after`, oldest first."""
    levels = PROBLEMS if only_problems else ()
    with store.read() as connection:
        lines = load_log(connection, run_numbered(connection, run_id).id, levels, last, after)
    lines.sort(key=lambda line: line.at)
    return [LogReport(line.id, iso(line.at), line.level, line.message) for line in lines]
