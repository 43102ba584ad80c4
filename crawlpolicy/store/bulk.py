"""Reads and writes many rows in one statement, by passing them as one JSON value.

SQLite's driver gives up the GIL for every row that it binds or fetches, and beside a busy event
loop it waits milliseconds to get it back each time. One value in and one value out costs one
such wait, and on PostgreSQL one round trip.
"""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    Table,
    Text,
    bindparam,
    literal_column,
    select,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _Elements(FunctionElement[Any]):
    """The elements of a JSON array, as a table with the column `value`."""

    name = "elements"
    inherit_cache = True


class _Gathered(FunctionElement[str]):
    """All rows of the given columns, as the text of a JSON array of arrays."""

    type = Text()
    inherit_cache = True


class _AmongKeys(FunctionElement[bool]):
    """Whether a column's value is in a JSON array of integers."""

    inherit_cache = True


_SPELLINGS = {
    _Elements: {"sqlite": "json_each({0})", "postgresql": "jsonb_array_elements({0}::jsonb)"},
    _Gathered: {
        "sqlite": "json_group_array(json_array({all}))",
        "postgresql": "coalesce(json_agg(json_build_array({all})), '[]')::text",
    },
    _AmongKeys: {
        "sqlite": "({0} IN (SELECT value FROM json_each({1})))",
        "postgresql": "({0} = ANY(translate({1}, '[]', '{{}}')::bigint[]))",
    },
}


@compiles(_Elements)
@compiles(_Gathered)
@compiles(_AmongKeys)
def _spell(element: FunctionElement[Any], compiler: SQLCompiler, **options: Any) -> str:
    parts = [compiler.process(clause, **options) for clause in element.clauses]
    return _SPELLINGS[type(element)][compiler.dialect.name].format(*parts, all=", ".join(parts))


def pack(values: Iterable[Any]) -> str:
    return json.dumps(list(values), separators=(",", ":"))


def among(column: ColumnElement[Any], parameter: str) -> ColumnElement[bool]:
    """Test an id against the `pack`ed ids that the named parameter will hold."""
    return _AmongKeys(column, bindparam(parameter, type_=Text))


def gathered(query: Select[Any]) -> Select[Any]:
    """Wrap a query for `fetch`. The order of its rows is not kept."""
    return select(_Gathered(*query.subquery().c))


def fetch(connection: Connection, query: Select[Any], **parameters: Any) -> list[list[Any]]:
    rows: list[list[Any]] = json.loads(connection.execute(query, parameters).scalar_one())
    return rows


def upsert(
    connection: Connection,
    table: Table,
    columns: tuple[str, ...],
    rows: Iterable[Sequence[Any]],
    *,
    keep: bool = False,
    add: bool = False,
    **shared: Any,
) -> int:
    """Insert rows that hold the values of `columns`. `shared` are columns with one value for all.

    A row that exists is updated; with `keep` it stays, and with `add` the values are summed.
    Return how many rows were written.
    """
    common = tuple(shared.values())
    if packed := [(*row, *common) for row in rows] if common else list(rows):
        statement = _upsert(connection.dialect, table, (*columns, *shared), keep, add)
        return connection.execute(statement, {"rows": pack(packed)}).rowcount
    return 0


def insert_into(dialect: Any, table: Table) -> Any:
    """Return the dialect's own INSERT, which knows ON CONFLICT."""
    if dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


@cache
def _upsert(
    dialect: Any, table: Table, names: tuple[str, ...], keep: bool, add: bool
) -> Executable:
    spelling = "json_extract(value, '$[{0}]')" if dialect.name == "sqlite" else "(value->>{0})::{1}"
    columns = [table.c[name] for name in names]
    values: list[ColumnElement[Any]] = [
        literal_column(spelling.format(index, column.type.compile(dialect)))
        for index, column in enumerate(columns)
    ]
    # Without a WHERE, SQLite takes the ON of ON CONFLICT for a join's.
    rows = select(*values).select_from(_Elements(bindparam("rows", type_=Text))).where(true())
    insert = insert_into(dialect, table).from_select(columns, rows)
    changes = {
        column.key: column + insert.excluded[column.key] if add else insert.excluded[column.key]
        for column in columns
        if not column.primary_key
    }
    statement: Executable = (
        insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
        if changes and not keep
        else insert.on_conflict_do_nothing()
    )
    return statement.execution_options(preserve_rowcount=True)


def put(connection: Connection, table: Table, **values: Any) -> None:
    """Insert one row or update the given columns of it. Unlike `upsert`, it takes bytes."""
    insert = insert_into(connection.dialect, table).values(values)
    connection.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=values))
