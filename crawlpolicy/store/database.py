"""Opening the store, and its two kinds of transaction."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, create_engine, event, make_url
from sqlalchemy import Connection as Connection
from sqlalchemy.exc import ArgumentError, DBAPIError

from crawlpolicy.store import formats
from crawlpolicy.store.errors import StoreError
from crawlpolicy.store.locks import FileLocks

OLDEST_SQLITE = (3, 35)
BUSY_SECONDS = 60


class Store:
    """An open store, at the current format."""

    def __init__(self, address: str) -> None:
        url = _parse(address)
        self.name = str(url.database)
        path = Path(self.name).absolute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot make the store's folder {path.parent}: {error}") from error
        self._engine = create_engine(
            url.set(database=str(path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _tune_sqlite)
        self.address = f"sqlite:///{path}"
        self.locks = FileLocks(path.with_name(f"{path.name}-locks"))
        self._prepare()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A consistent view, which holds up no writer."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is committed when the block ends well."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def now(self, _connection: Connection) -> float:
        """The time by the clock that all of the store's users share."""
        return time.time()

    def close(self) -> None:
        self.locks.release()
        self._engine.dispose()

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except DBAPIError as error:
            raise StoreError(f"the store {self.name} failed: {error.orig}") from error

    def _prepare(self) -> None:
        with self.read() as connection:
            if formats.is_current(connection, self.name):
                return
        with self.write() as connection:
            formats.bring_up_to_date(connection, self.name)
        with self._transaction("PRAGMA journal_mode = WAL"):
            pass


def _parse(address: str) -> URL:
    try:
        url = make_url(address if "://" in address else f"sqlite:///{address}")
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError("CRAWLPOLICY_DB must name a file, as in sqlite:///crawls/store.db")
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(f"SQLite {sqlite3.sqlite_version} is too old: the store needs 3.35")
    return url


def _tune_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    # In WAL mode NORMAL loses nothing to a crash, and only the last commits to a power cut.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA cache_size = -32000")
    connection.execute("PRAGMA wal_autocheckpoint = 16000")
