"""PostgreSQL's lock on a run's map. SQLite has one writer anyway.

Concurrent batches share the lock, and every other writer of the map has it alone. Such a writer
locks the run's row first. A concurrent batch never waits for that row, so the two cannot deadlock.
"""

from sqlalchemy import Connection

# Stores in other schemas of the same database have workers and runs with the same ids.
SPACE = "hashtext('crawlpolicy ' || current_schema()) & 2147483647"
"""The first key of each advisory lock. The second is 0, a worker's id or a run's negated id."""
LONGEST_WAIT = "500ms"
"""Below `deadlock_timeout`, so that a concurrent batch gives way before PostgreSQL picks one."""


def lock_map(connection: Connection, run_id: int) -> None:
    """Wait for the concurrent batches under way, and keep out new ones until the commit."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({SPACE}, {-run_id:d})")


def share_map(connection: Connection, run_id: int) -> None:
    """Begin a concurrent batch. From here on, a statement fails if it waits long for a row."""
    connection.exec_driver_sql(
        f"SELECT pg_advisory_xact_lock_shared({SPACE}, {-run_id:d});"
        f" SET LOCAL lock_timeout = '{LONGEST_WAIT}'"
    )
