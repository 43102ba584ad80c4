"""Keeps PostgreSQL's statistics in step with the rows that a process writes.

Most keys begin with a run or a policy. Until a table is analysed, the planner takes a new run to
have next to no rows, and reads all of them for each batch instead of looking up its ids. Autovacuum
comes too late: after a minute at best, and only once a tenth of the table has changed.
"""

from collections import Counter

from sqlalchemy import Connection, Table

FIRST_ANALYSIS_ROWS = 512


def note_written(connection: Connection, table: Table, rows: int) -> None:
    """Analyse a table's key each time the rows that this connection wrote to it have doubled."""
    if connection.dialect.name != "postgresql" or len(table.primary_key) == 1:
        return
    written = connection.info.setdefault("rows_written", Counter())
    before = written[table.name]
    written[table.name] = after = before + rows
    if after >= FIRST_ANALYSIS_ROWS and after.bit_length() > before.bit_length():
        columns = ", ".join(column.name for column in table.primary_key)
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name} ({columns})")
