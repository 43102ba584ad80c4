"""Signs of life: a worker holds a lock that dies with its process, so no time-out is needed."""

import fcntl
from io import BufferedWriter
from pathlib import Path

from sqlalchemy import Connection

from crawlpolicy.store.errors import StoreError
from crawlpolicy.store.workers import WorkerRow


class FileLocks:
    """One file a worker, beside a SQLite store."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: BufferedWriter | None = None

    def hold(self, worker_id: int) -> None:
        try:
            self._folder.mkdir(exist_ok=True)
            self._held = self._path(worker_id).open("wb")
            fcntl.flock(self._held, fcntl.LOCK_EX)
        except OSError as error:
            raise StoreError(f"cannot lock a file in {self._folder}: {error}") from error

    def is_held(self, _connection: Connection, worker: WorkerRow) -> bool:
        try:
            with self._path(worker.id).open("rb") as file:
                # Shared, so that two who ask do not take each other for the worker.
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def discard(self, worker_id: int) -> None:
        """Remove what a worker that has ended left behind."""
        self._path(worker_id).unlink(missing_ok=True)

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._held = None

    def _path(self, worker_id: int) -> Path:
        return self._folder / f"worker-{worker_id}"
