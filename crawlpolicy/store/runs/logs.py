"""A run's log."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from operator import attrgetter

from sqlalchemy import Connection, select

from crawlpolicy.store import bulk
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.tables import logs

KEPT_LINES = 10_000
KEPT_WARNINGS = 2000


@dataclass(frozen=True, slots=True)
class LogLine:
    """One line of a run's log. The store gives it its id."""

    at: float
    level: str
    message: str
    id: int = 0


_LINE = RowMapper(LogLine, logs)


def append_log(connection: Connection, run_id: int, lines: Iterable[LogLine]) -> None:
    columns = tuple(name for name in _LINE.stored if name != "id")
    bulk.upsert(connection, logs, columns, map(attrgetter(*columns), lines), run_id=run_id)


def trim_log(connection: Connection, run_id: int) -> None:
    """Keep the newest lines. Warnings are counted apart, so that INFO lines cannot evict them."""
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
    query = _LINE.select().filter_by(run_id=run_id)
    if levels:
        query = query.where(logs.c.level.in_(levels))
    query = query.where(logs.c.id > after).order_by(logs.c.id.desc()).limit(last)
    return _LINE.read_all(connection.execute(query))[::-1]
