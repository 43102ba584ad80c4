"""A look at a project's runs that costs no process, for tests that wait on them."""

import os

from crawlpolicy.reports.runs import list_runs
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Store
from tests.support.system import wait_until


class Runs:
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

    def signal(self, run_id, number):
        with self.store.read() as connection:
            workers = RunQueue(self.store, connection).living[run_id]
        for worker in workers:
            os.kill(int(worker.process.split()[1]), number)
