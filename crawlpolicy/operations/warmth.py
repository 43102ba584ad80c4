"""Keeping a run's warm share up to date."""

import time

from crawlpolicy.policy.schema import Policy
from crawlpolicy.reports.warmth import measure_warmth
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.runs import load_run
from crawlpolicy.store.runs.warm_samples import add_warm_sample
from crawlpolicy.store.states import RunStatus

LEAST_SECONDS = 1.0
REST_PER_SECOND = 300


def record_warmth(store: Store, policy: Policy, run_id: int) -> None:
    """Measure the warm share and save it as the run's figure. A completed run keeps its own."""
    if policy.cache is None:
        return
    with store.read() as connection:
        sample = measure_warmth(connection, policy.cache, run_id, time.time())
    with store.write() as connection:
        run = load_run(connection, run_id)
        if run and run.has_map and run.status != RunStatus.COMPLETED:
            add_warm_sample(connection, run_id, sample)


class WarmthRecorder:
    """Records a working run's warm share, the more rarely the longer its map takes to read."""

    def __init__(self, store: Store, policy: Policy, run_id: int) -> None:
        self._store = store
        self._policy = policy
        self._run_id = run_id
        self._due = 0.0

    def record_if_due(self) -> None:
        if (start := time.monotonic()) >= self._due:
            record_warmth(self._store, self._policy, self._run_id)
            self._due = start + max(LEAST_SECONDS, (time.monotonic() - start) * REST_PER_SECOND)
