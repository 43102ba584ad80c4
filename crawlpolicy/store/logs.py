"""A run's log."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from crawlpolicy.store.tables import logs


@dataclass(frozen=True, slots=True)
class LogLine:
    at: float
    level: str
    message: str


def append_log(connection: Connection, run_id: int, lines: Sequence[LogLine]) -> None:
    if lines:
        rows = [
            {"run_id": run_id, "at": line.at, "level": line.level, "message": line.message}
            for line in lines
        ]
        connection.execute(logs.insert().values(rows))


def load_log(
    connection: Connection, run_id: int, levels: Collection[str] = (), last: int | None = None
) -> list[LogLine]:
    query = select(logs.c.at, logs.c.level, logs.c.message).filter_by(run_id=run_id)
    if levels:
        query = query.where(logs.c.level.in_(levels))
    newest_first = connection.execute(query.order_by(logs.c.id.desc()).limit(last))
    return [LogLine(*row) for row in newest_first][::-1]
