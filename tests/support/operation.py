"""A look at a project's runs that costs no process, for tests that wait on them."""

import os

from crawlpolicy.reports.map import list_map
from crawlpolicy.reports.runs import list_runs
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Store
from crawlpolicy.store.map.queries import MapFilter
from crawlpolicy.store.runs.leases import load_slots
from crawlpolicy.store.tables import queues
from tests.support.system import wait_until


class Runs:
    """Reads a project's runs straight from its store."""

    def __init__(self, project):
        self.store = Store(project.store_address)

    def close(self):
        self.store.close()

    def all(self):
        """Oldest first."""
        return list_runs(self.store)[::-1]

    def statuses(self):
        return [run.status for run in self.all()]

    def wait_for(self, *statuses):
        """Wait until the runs, oldest first, have these statuses."""
        __tracebackhide__ = True
        wait_until(lambda: self.statuses() == list(statuses), timeout=120)

    def wait_for_no_process(self):
        wait_until(lambda: not any(run.workers for run in self.all()))

    def urls(self, run_id, status):
        """The URLs that a run has committed to its map with this status."""
        return [row.url for row in list_map(self.store, run_id, MapFilter(status=status))]

    def has_stored_hold(self, host):
        with self.store.read() as connection:
            return any(slot.hold_until for slot in load_slots(connection, [host]).values())

    def workers_with_hosts(self, run_id):
        with self.store.read() as connection:
            rows = connection.execute(queues.select().filter_by(run_id=run_id))
            return {row.worker_id for row in rows} - {None}

    def signal(self, run_id, number):
        with self.store.read() as connection:
            workers = RunQueue(self.store, connection).living[run_id]
        for worker in workers:
            os.kill(int(worker.process.split()[1]), number)
