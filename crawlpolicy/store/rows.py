"""Matches the fields of a row class with the columns of a table, by name."""

from collections.abc import Callable, Iterable, Sequence
from inspect import signature
from operator import attrgetter
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, Table, select

from crawlpolicy.store import bulk

R = TypeVar("R")


class RowMapper(Generic[R]):
    """Reads and writes one dataclass or named tuple, whose fields may stand in any order.

    Each field is the column of the same name, or one of the `computed` expressions, which are
    only read. The names are matched once, so that a row costs no more than a tuple.
    """

    def __init__(
        self, row_class: Callable[..., R], table: Table, **computed: ColumnElement[Any]
    ) -> None:
        names = tuple(signature(row_class).parameters)
        self._row_class = row_class
        self._table = table
        self._columns = [computed[n].label(n) if n in computed else table.c[n] for n in names]
        self.stored = tuple(name for name in names if name not in computed)
        self.values_of: Callable[[R], tuple[Any, ...]] = attrgetter(*self.stored)

    def select(self, *before: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
        """Select the columns `before`, and then the values that `read` takes."""
        return select(*before, *self._columns)

    def read(self, values: Sequence[Any]) -> R:
        return self._row_class(*values)

    def read_all(self, rows: Iterable[Sequence[Any]]) -> list[R]:
        row_class = self._row_class
        return [row_class(*values) for values in rows]

    def save(
        self, connection: Connection, rows: Iterable[R], *, keep: bool = False, **shared: Any
    ) -> None:
        """Write rows as `bulk.upsert` does."""
        values = map(self.values_of, rows)
        bulk.upsert(connection, self._table, self.stored, values, keep=keep, add=False, **shared)
