"""The store as one SQLite file, for the processes of one machine."""

import fcntl
import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from crawlpolicy.errors import StoreError

OLDEST_VERSION = (3, 35)
BUSY_SECONDS = 30
MAIN_THREAD_BUSY_SECONDS = 1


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
        self._wal_index = Path(f"{path}-shm")
        self.address = f"sqlite:///{path}"
        self.engine = create_engine(
            url.set(database=str(path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _set_pragmas)
        event.listen(self.engine, "do_execute", _begin_interruptibly)
        self.locks = FileLocks(path.with_name(f"{path.name}-locks"))

    def begin_reading(self) -> str:
        return "BEGIN"

    @contextmanager
    def writing(
        self, connection: Connection, *, is_exclusive: bool, is_long: bool
    ) -> Iterator[None]:
        """SQLite has one writer at a time anyway."""
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield

    def stall_cause(self) -> str:
        # Linux lists the holder of the write lock, which is byte 120 of the WAL's index.
        with suppress(OSError):
            lock = rf"WRITE +([1-9]\d*) \S+:{self._wal_index.stat().st_ino} 120 "
            if holder := re.search(lock, Path("/proc/locks").read_text()):
                return f"process {holder[1]} is writing to it; if that is stuck, resume or end it"
        return "another process may be stuck in a write, or the disk may be slow"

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
        return _is_busy(error.orig)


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


def _begin_interruptibly(cursor: sqlite3.Cursor, statement: str, *_details: Any) -> bool:
    """Let the main thread wait in short steps: it handles no signal while SQLite waits."""
    if statement != "BEGIN IMMEDIATE" or threading.current_thread() is not threading.main_thread():
        return False
    deadline = time.monotonic() + BUSY_SECONDS
    cursor.execute(f"PRAGMA busy_timeout = {MAIN_THREAD_BUSY_SECONDS * 1000}")
    try:
        while True:
            try:
                cursor.execute(statement)
                return True
            except sqlite3.OperationalError as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise
    finally:
        cursor.connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _set_pragmas(connection: sqlite3.Connection, _record: Any) -> None:
    # In WAL mode NORMAL loses nothing to a crash, and only the last commits to a power cut.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA cache_size = -16000")
    connection.execute("PRAGMA wal_autocheckpoint = 16000")
