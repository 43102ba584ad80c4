"""Workers as the store sees them, for tests that need no process."""

from crawlpolicy.store.runs.workers import add_worker, load_workers

RUN_ID = 1


class ManualClock:
    """A clock that shows whatever time the test has set."""

    now = 0.0

    def __call__(self):
        return self.now


def register_workers(store, count, run_id=RUN_ID):
    with store.write() as connection:
        return [add_worker(connection, run_id, "test", None) for _ in range(count)]


def registered_workers(store):
    with store.read() as connection:
        return [worker.id for worker in load_workers(connection)]
