"""A run's log."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, select

from crawlpolicy.store import bulk
from crawlpolicy.store.tables import logs

KEPT_LINES = 10_000
KEPT_WARNINGS = 2000


@dataclass(frozen=True, slots=True)
class LogLine:
    at: float
    level: str
    message: str
    id: int = 0


def append_log(connection: Connection, run_id: int, lines: Iterable[LogLine]) -> None:
    bulk.upsert(connection, logs, ((run_id, line.at, line.level, line.message) for line in lines))


def trim_log(connection: Connection, run_id: int) -> None:
    """Keep the newest lines. Warnings are counted apart, so that routine cannot push them out."""
    is_routine = logs.c.level == "INFO"
    for kind, kept in ((is_routine, KEPT_LINES), (~is_routine, KEPT_WARNINGS)):
        chosen = (logs.c.run_id == run_id, kind)
        newest_first = select(logs.c.id).where(*chosen).order_by(logs.c.id.desc())
        if last := connection.scalar(newest_first.offset(kept).limit(1)):
            connection.execute(logs.delete().where(*chosen, logs.c.id <= last))


def load_log(
    connection: Connection,
    run_id: int,
    levels: Collection[str] = (),
    last: int | None = None,
    after: int = 0,
) -> list[LogLine]:
    query = select(logs.c.at, logs.c.level, logs.c.message, logs.c.id).filter_by(run_id=run_id)
    if levels:
        query = query.where(logs.c.level.in_(levels))
    query = query.where(logs.c.id > after).order_by(logs.c.id.desc()).limit(last)
    return [LogLine(*row) for row in connection.execute(query)][::-1]
