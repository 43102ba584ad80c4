"""The store on a PostgreSQL server, for workers on any number of machines."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from threading import Event, Thread
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, text
from sqlalchemy.exc import DBAPIError

from crawlpolicy.errors import StoreError
from crawlpolicy.store.advisory import SPACE

STALL_SECONDS = 15
# After a restart every lock is gone, and its worker needs a moment to take it again.
RESTART_GRACE_SECONDS = 3

_CONNECTION = {
    "connect_timeout": 10,
    "application_name": "crawlpolicy",
    "client_encoding": "utf8",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_IS_HELD = text(
    f"SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted"
    f" AND classid::bigint = ({SPACE}) AND objid::bigint = :worker_id AND objsubid = 2"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))"
    f" OR now() < pg_postmaster_start_time() + interval '{RESTART_GRACE_SECONDS} s'"
)
# Connection faults, deadlocks, a server that is stopping or full of clients, a stalled transaction.
_TRANSIENT = ("08", "40", "57P", "53300", "25P03")
_PERMANENT = ("authentication failed", "does not exist", "no pg_hba.conf entry", "no password")


class Postgres:
    """The backend for a PostgreSQL database."""

    def __init__(self, url: URL) -> None:
        self.name = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        self.address = url.render_as_string(hide_password=False)
        options = {name: value for name, value in _CONNECTION.items() if name not in url.query}
        try:
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                # A query plan cached while the map was small is far too slow once it is large.
                connect_args={**options, "prepare_threshold": None},
                max_overflow=-1,
                hide_parameters=True,
            )
        except ImportError:
            raise StoreError("PostgreSQL needs psycopg: pip install 'psycopg[binary]'") from None
        self.locks = AdvisoryLocks(self.engine)

    def begin_reading(self) -> str:
        return "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off"

    @contextmanager
    def writing(
        self, connection: Connection, *, is_exclusive: bool, is_long: bool
    ) -> Iterator[None]:
        # Statistics lag far behind a growing map, and every statement here has an index to use.
        opening = "SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
        opening += f"; SET LOCAL idle_in_transaction_session_timeout = '{STALL_SECONDS}s'"
        # A process that freezes while it is sent a long result does not count as idle.
        opening += f"; SET LOCAL tcp_user_timeout = '{STALL_SECONDS}s'"
        if is_exclusive:
            opening += f"; SELECT pg_advisory_xact_lock({SPACE}, 0)"
        connection.exec_driver_sql(opening)
        with _kept_alive(connection.connection.driver_connection) if is_long else nullcontext():
            yield

    def stall_cause(self) -> str:
        return (
            "the server may be stopped or out of reach, or another process may be stuck in a "
            f"write, which the server ends after {STALL_SECONDS} s"
        )

    def prepare(self) -> None:
        """A database needs nothing but its tables."""

    def is_transient(self, error: DBAPIError) -> bool:
        if state := getattr(error.orig, "sqlstate", None):
            return str(state).startswith(_TRANSIENT)
        is_lost = error.connection_invalidated or type(error).__name__ == "OperationalError"
        return is_lost and not any(words in str(error.orig) for words in _PERMANENT)


@contextmanager
def _kept_alive(driver_connection: Any) -> Iterator[None]:
    """Keep a transaction from counting as stalled while its process computes, and is not frozen."""
    import psycopg

    ended = Event()

    def ping() -> None:
        # The transaction's own next statement reports any fault.
        with suppress(psycopg.Error):
            while not ended.wait(STALL_SECONDS / 5):
                driver_connection.execute("SELECT 1")

    thread = Thread(target=ping, name="keep-alive", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


class AdvisoryLocks:
    """Worker locks in PostgreSQL. Each has its own connection, which ends with its process."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._worker_id: int | None = None
        self._connection: Connection | None = None

    def hold(self, worker_id: int) -> None:
        self.release()
        self._worker_id = worker_id
        self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        self._connection.exec_driver_sql(
            # So that the lock of a machine that has lost power does not last for hours.
            "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; "
            f"SET tcp_keepalives_count = 3; SELECT pg_advisory_lock_shared({SPACE}, {worker_id:d})"
        )

    def keep(self) -> None:
        if self._worker_id is None:
            return
        with suppress(DBAPIError):
            if self._connection and not self._connection.invalidated:
                self._connection.exec_driver_sql("SELECT 1")
                return
        # If the server is still away, the transaction that follows will say so.
        with suppress(DBAPIError):
            self.hold(self._worker_id)

    def is_held(self, connection: Connection, worker_id: int) -> bool:
        return bool(connection.scalar(_IS_HELD, {"worker_id": worker_id}))

    def discard(self, _worker_id: int) -> None:
        """Do nothing: an advisory lock ends with its connection."""

    def release(self) -> None:
        if self._connection:
            self._connection.invalidate()
            self._connection.close()
        self._connection = self._worker_id = None
