"""The store as one SQLite file, for the processes of one machine."""

import fcntl
import sqlite3
import time
from io import BufferedWriter
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from crawlpolicy.errors import StoreError

OLDEST_VERSION = (3, 35)
BUSY_SECONDS = 30


class Sqlite:
    """The backend for a SQLite file."""

    def __init__(self, url: URL) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise StoreError(f"SQLite {sqlite3.sqlite_version} is too old: the store needs 3.35")
        self.name = str(url.database)
        path = Path(self.name).expanduser().absolute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot make the store's folder {path.parent}: {error}") from error
        self.address = f"sqlite:///{path}"
        self.engine = create_engine(
            url.set(database=str(path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _set_pragmas)
        self.locks = FileLocks(path.with_name(f"{path.name}-locks"))

    def begin_reading(self) -> str:
        return "BEGIN"

    def begin_writing(self, *, is_exclusive: bool, is_long: bool) -> str:
        """SQLite has one writer at a time anyway."""
        return "BEGIN IMMEDIATE"

    def prepare(self) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    return
            except DBAPIError as error:
                # This one statement does not wait for others, such as runs that start together.
                if not self.is_transient(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def is_transient(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")


class FileLocks:
    """Worker locks for SQLite: one locked file for each worker, in a folder beside the store."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: BufferedWriter | None = None

    def hold(self, worker_id: int) -> None:
        self.release()
        try:
            self._folder.mkdir(exist_ok=True)
            self._held = self._path(worker_id).open("wb")
            fcntl.flock(self._held, fcntl.LOCK_EX)
        except OSError as error:
            raise StoreError(f"cannot lock a file in {self._folder}: {error}") from error

    def keep(self) -> None:
        """A file lock is never lost."""

    def is_held(self, _connection: Connection, worker_id: int) -> bool:
        try:
            with self._path(worker_id).open("rb") as file:
                # The lock is shared, so that two checks do not mistake each other for the worker.
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def discard(self, worker_id: int) -> None:
        self._path(worker_id).unlink(missing_ok=True)

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._held = None

    def _path(self, worker_id: int) -> Path:
        return self._folder / f"worker-{worker_id}"


def _set_pragmas(connection: sqlite3.Connection, _record: Any) -> None:
    # In WAL mode NORMAL loses nothing to a crash, and only the last commits to a power cut.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA cache_size = -16000")
    connection.execute("PRAGMA wal_autocheckpoint = 16000")
