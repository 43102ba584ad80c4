"""Opening the store, and its kinds of transaction."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from sqlalchemy import URL, Engine, make_url
from sqlalchemy import Connection as Connection
from sqlalchemy.exc import ArgumentError, DBAPIError

from crawlpolicy.errors import StoreAway, StoreError
from crawlpolicy.store.backends.sqlite import Sqlite
from crawlpolicy.store.migrations import upgrade as formats
from crawlpolicy.store.stalls import StallWatch


class Locks(Protocol):
    """Locks that show which workers are alive. A lock dies with its process, with no time-out."""

    def hold(self, worker_id: int) -> None: ...

    def keep(self) -> None:
        """Take the lock again if it was lost with a connection."""

    def is_held(self, connection: Connection, worker_id: int, /) -> bool: ...

    def discard(self, worker_id: int, /) -> None:
        """Remove what a worker that has ended left behind."""

    def release(self) -> None: ...


class Backend(Protocol):
    """What the store needs from one kind of database."""

    name: str
    """The name for messages, which holds no password."""
    address: str
    engine: Engine

    @property
    def locks(self) -> Locks: ...

    def begin_reading(self) -> str: ...

    def writing(
        self, connection: Connection, /, *, is_exclusive: bool, is_long: bool
    ) -> AbstractContextManager[None]:
        """Begin a transaction that writes. It is committed after the block."""

    def stall_cause(self) -> str:
        """Say what may keep the database from answering, without asking it."""

    def prepare(self) -> None:
        """Do what a new store needs outside any transaction."""

    def is_transient(self, error: DBAPIError) -> bool: ...


class Store:
    """An open store, at the current format."""

    def __init__(self, address: str) -> None:
        self._backend = backend = _backend_for(_url_of(address))
        self.name, self.address, self.locks = backend.name, backend.address, backend.locks
        self.is_local = isinstance(backend, Sqlite)
        self._stalls = StallWatch(self.name, backend.engine, backend.stall_cause)
        try:
            self._bring_up_to_date()
        except BaseException:
            self.close()
            raise

    def _bring_up_to_date(self) -> None:
        with self.read() as connection:
            if formats.is_current(connection, self.name):
                return
        with self._explained():
            self._backend.prepare()
        with self.write(is_long=True) as connection:
            formats.bring_up_to_date(connection, self.name)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Open a consistent view, which blocks no writer."""
        with self._transaction() as connection:
            connection.exec_driver_sql(self._backend.begin_reading())
            yield connection

    @contextmanager
    def write(self, *, is_exclusive: bool = True, is_long: bool = False) -> Iterator[Connection]:
        """Open a transaction, which is committed unless the block raises.

        Exclusive transactions run one at a time. PostgreSQL ends one that stalls, so that a frozen
        process cannot block the others. A long one lasts for as long as its process is running.
        """
        with (
            self._transaction() as connection,
            self._backend.writing(connection, is_exclusive=is_exclusive, is_long=is_long),
        ):
            yield connection

    def close(self) -> None:
        self.locks.release()
        self._backend.engine.dispose()
        self._stalls.close()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        """Connecting and committing are timed here, and statements by the engine's events."""
        self._stalls.begin_wait()
        try:
            with self._explained(), self._backend.engine.begin() as connection:
                try:
                    yield connection
                finally:
                    self._stalls.begin_wait()
        finally:
            self._stalls.end_wait()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            kind = StoreAway if self._backend.is_transient(error) else StoreError
            cause = str(error.orig).strip().partition("\n")[0]
            raise kind(f"the store {self.name} failed: {cause}") from error


@contextmanager
def existing_store(address: str) -> Iterator[Store]:
    """Open the store, but make no file: an empty store that is thrown away stands in for it."""
    url = _url_of(address)
    if not _is_missing_file(url):
        with closing(Store(address)) as store:
            yield store
        return
    with TemporaryDirectory() as folder, closing(Store(f"sqlite:///{folder}/empty.db")) as store:
        store.name = str(url.database)
        yield store


def _is_missing_file(url: URL) -> bool:
    try:
        if url.get_backend_name() == "sqlite":
            Path(str(url.database)).expanduser().stat()
    except OSError as error:
        # Any other fault must be reported, which opening the store does.
        return isinstance(error, FileNotFoundError)
    return False


def _backend_for(url: URL) -> Backend:
    if url.get_backend_name() == "sqlite":
        return Sqlite(url)
    from crawlpolicy.store.backends.postgres import Postgres

    return Postgres(url)


def _url_of(address: str) -> URL:
    # Not `host=db password=...`, which would become a file of that name.
    is_path = "://" not in address and "=" not in address
    with suppress(ArgumentError, ValueError):
        url = make_url(f"sqlite:///{address}" if is_path else address)
        kind, names_a_file = url.get_backend_name(), url.database not in (None, "", ":memory:")
        if kind in ("postgresql", "postgres") or (kind == "sqlite" and names_a_file):
            return url
    raise StoreError(
        "CRAWLPOLICY_DB must be like sqlite:///crawls/store.db or postgresql://user@host/database"
    )
