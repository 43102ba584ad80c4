"""A PostgreSQL server of the tests' own, on loopback."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psycopg

from crawlpolicy.store.backends.postgres import RESTART_GRACE_SECONDS
from tests.support.system import require, wait_until

_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "shared_buffers": "32MB",
}


class Cluster:
    """A PostgreSQL server that the tests start for themselves."""

    def __init__(self):
        installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
        initdb = max(installed, key=lambda path: float(path.parts[-3]), default="initdb")
        require(initdb)
        self._programs = Path(shutil.which(initdb)).parent
        self._numbers = itertools.count()
        self._password = secrets.token_hex()
        # Not under pytest's folder, which only its owner may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="crawlpolicy-postgres-"))
        self._log = self._folder / "log"
        (self._folder / "password").write_text(self._password)
        self._account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in self._folder, self._folder / "password":
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=crawler", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        making = self._run("initdb", *options, "--encoding=UTF8", "--locale=C.UTF-8")
        assert making.wait() == 0, self._log.read_text()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.start()

    def url(self, database):
        return f"postgresql://crawler:{self._password}@127.0.0.1:{self._port}/{database}"

    def start(self):
        settings = {**_SETTINGS, "port": self._port}
        self._server = self._run("postgres", *(f"--{k}={v}" for k, v in settings.items()))
        wait_until(self._accepts_connections)

    def stop(self):
        self._server.send_signal(signal.SIGINT)  # Ends every connection at once.
        self._server.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        database = Database(self, f"test_{next(self._numbers)}")
        self.execute(f"CREATE DATABASE {database.name} STRATEGY file_copy")
        return database

    def execute(self, statement, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _accepts_connections(self):
        assert self._server.poll() is None, self._log.read_text()
        try:
            return self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False

    def _run(self, program, *options):
        with self._log.open("ab") as log:
            command = [self._programs / program, "-D", "data", *options]
            return subprocess.Popen(
                command, cwd=self._folder, stdout=log, stderr=log, **self._account
            )


@dataclass(frozen=True)
class Database:
    """One test's database. A test process runs one test at a time, so it may stop the server."""

    cluster: Cluster
    name: str

    @property
    def url(self):
        return self.cluster.url(self.name)

    def execute(self, statement):
        return self.cluster.execute(statement, self.name)

    def restart(self):
        self.cluster.stop()
        self.cluster.start()

    def wait_out_grace(self):
        """On a server that has only just started, every worker counts as alive."""
        age = "extract(epoch FROM now() - pg_postmaster_start_time())"
        self.execute(f"SELECT pg_sleep({RESTART_GRACE_SECONDS} - {age})")

    def close(self):
        self.cluster.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
