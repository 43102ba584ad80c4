"""A throw-away PostgreSQL server on loopback. The tests use it too."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.nginx import HOST, free_port

_SETTINGS = {"listen_addresses": HOST, "unix_socket_directories": ""}


def initdb() -> str:
    """Return the newest `initdb`. Debian keeps it off the path."""
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return str(max(installed, key=lambda path: float(path.parts[-3]), default="initdb"))


class Cluster:
    """A running server, with PostgreSQL's defaults except for `settings`."""

    def __init__(self, **settings: str) -> None:
        self._programs = Path(shutil.which(initdb()) or "").parent
        self._numbers = itertools.count()
        self._password = secrets.token_hex()
        self._port = free_port()
        self._settings = {**_SETTINGS, **settings, "port": self._port}
        # Not under pytest's folder, which only its owner may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="crawlpolicy-postgres-"))
        self._log = self._folder / "log"
        (self._folder / "password").write_text(self._password)
        self._account: dict[str, Any] = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in self._folder, self._folder / "password":
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=crawler", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        if self._run("initdb", *options, "--encoding=UTF8", "--locale=C.UTF-8").wait():
            raise RuntimeError(f"initdb failed:\n{self._log.read_text()}")
        self.start()

    def url(self, database: str) -> str:
        return f"postgresql://crawler:{self._password}@{HOST}:{self._port}/{database}"

    def start(self) -> None:
        self._server = self._run("postgres", *(f"--{k}={v}" for k, v in self._settings.items()))
        deadline = time.monotonic() + 60
        while not self._accepts_connections():
            if self._server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL did not start:\n{self._log.read_text()}")
            time.sleep(0.01)

    def stop(self) -> None:
        self._server.send_signal(signal.SIGINT)  # Ends every connection at once.
        self._server.wait()

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def create_database(self) -> str:
        """Return the name of a new, empty database."""
        name = f"store_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} STRATEGY file_copy")
        return name

    def execute(self, statement: str, database: str = "postgres") -> list[Any] | None:
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def cpu_seconds(self) -> float:
        """Return the processor time of the connections that have ended. It needs Linux."""
        time.sleep(0.5)  # For the server to collect those that have only just ended.
        fields = Path(f"/proc/{self._server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def _accepts_connections(self) -> bool:
        try:
            return bool(self.execute("SELECT 1"))
        except psycopg.OperationalError:
            return False

    def _run(self, program: str, *options: str) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            command = [str(self._programs / program), "-D", "data", *options]
            return subprocess.Popen(
                command, cwd=self._folder, stdout=log, stderr=log, **self._account
            )
