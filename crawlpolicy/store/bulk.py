"""Reads and writes many rows in one statement, by passing them as one JSON value.

SQLite's driver gives up the GIL for every row that it binds or fetches, and beside a busy event
loop it waits milliseconds to get it back each time. One value in and one value out costs one
such wait, and on PostgreSQL one round trip.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count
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
    text,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from crawlpolicy.store.statistics import note_written

MANY_ROWS = 1000
# How a field is read from an element, and from the first row.
_FIELDS = {
    "sqlite": ("json_extract(value, '$[{0}]')", "SELECT json_extract(:first, '$[{0}]')"),
    "postgresql": ("(value->>{0})::{1}", "SELECT CAST(CAST(:first AS jsonb)->>{0} AS {1})"),
}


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
        # As a subquery the array is parsed once, and not again for each row that is tested.
        "postgresql": "({0} = ANY((SELECT translate({1}, '[]', '{{}}')::bigint[])::bigint[]))",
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
        uniform, values = _as_parameters(packed)
        statement = _upsert(connection.dialect, table, (*columns, *shared), uniform, keep, add)
        written = connection.execute(statement, values).rowcount
        note_written(connection, table, written)
        return written
    return 0


def _as_parameters(rows: Sequence[Sequence[Any]]) -> tuple[tuple[bool, ...], dict[str, str]]:
    """Say which columns have one value in all rows. Those are sent only with the first row.

    Each such choice is another statement to compile, so it is made only for many rows.
    """
    if len(rows) < MANY_ROWS:
        return (False,) * len(rows[0]), {"rows": pack(rows)}
    columns = list(zip(*rows, strict=True))
    # One column stays in any case, so that there is an element for each row.
    uniform = (False, *(column.count(column[0]) == len(rows) for column in columns[1:]))
    varying = (column for column, same in zip(columns, uniform, strict=True) if not same)
    return uniform, {"rows": pack(zip(*varying, strict=True)), "first": pack(rows[0])}


def insert_into(dialect: Any, table: Table) -> Any:
    """Return the dialect's own INSERT, which knows ON CONFLICT."""
    if dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


@lru_cache(maxsize=512)
def _upsert(
    dialect: Any,
    table: Table,
    names: tuple[str, ...],
    uniform: tuple[bool, ...],
    keep: bool,
    add: bool,
) -> Executable:
    columns, varying = [table.c[name] for name in names], count()
    in_element, in_first = _FIELDS[dialect.name]
    values: list[ColumnElement[Any]] = []
    for index, column in enumerate(columns):
        kind = column.type.compile(dialect)
        if uniform[index]:
            values.append(text(in_first.format(index, kind)).columns(column).scalar_subquery())
        else:
            values.append(literal_column(in_element.format(next(varying), kind)))
    # The offset keeps SQLite from merging this query into the next, which would write out an
    # element's JSON once for each column.
    source = _Elements(bindparam("rows", type_=Text))
    elements = select(literal_column("value", Text)).select_from(source).offset(literal_column("0"))
    # Without a WHERE, SQLite takes the ON of ON CONFLICT for a join's.
    rows = select(*values).select_from(elements.subquery()).where(true())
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
    connection.execute(_put(connection.dialect, table, tuple(values)), values)


@lru_cache(maxsize=512)
def _put(dialect: Any, table: Table, names: tuple[str, ...]) -> Executable:
    insert = insert_into(dialect, table)
    changes = {name: insert.excluded[name] for name in names}
    statement: Executable = insert.on_conflict_do_update(
        index_elements=table.primary_key, set_=changes
    )
    return statement
