"""A database of one test's own."""

from dataclasses import dataclass

from benchmarks.postgres import Cluster
from crawlpolicy.store.backends.postgres import RESTART_GRACE_SECONDS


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
