"""The queue of runs: which are running, which are pending, and which may start."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from crawlpolicy.runs.transitions import RunEvent, changes_after
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs.runs import RunRow, load_unfinished_runs
from crawlpolicy.store.runs.workers import FOR_CALLS, NO_RUN, WorkerRow, load_workers
from crawlpolicy.store.states import RunStatus

DIED = "its process died; the same command resumes it"


class RunQueue:
    """The unfinished runs and their living and dead workers, as one transaction sees them."""

    def __init__(self, store: Store, connection: Connection) -> None:
        self._connection = connection
        self.living: defaultdict[int, list[WorkerRow]] = defaultdict(list)
        """The workers of each run, oldest first."""
        self.dead: defaultdict[int, list[WorkerRow]] = defaultdict(list)
        for worker in load_workers(connection):
            is_alive = store.locks.is_held(connection, worker.id)
            is_alive = is_alive or _has_unregistered_since(store, worker)
            (self.living if is_alive else self.dead)[worker.run_id].append(worker)

    @property
    def has_scheduler(self) -> bool:
        """Whether a `serve` process is alive."""
        return bool(self.living[NO_RUN])

    def with_actual_status(self, run: RunRow) -> RunRow:
        """Return the run as paused if all its workers have died, which they could not store."""
        had_worker = run.status == RunStatus.PROCESSING or (
            run.status == RunStatus.PENDING and self.dead[run.id]
        )
        if had_worker and not self.living[run.id]:
            return replace(run, **changes_after(run, RunEvent.CRASH, DIED))
        return run

    @cached_property
    def unfinished(self) -> list[RunRow]:
        return [self.with_actual_status(run) for run in load_unfinished_runs(self._connection)]

    @cached_property
    def running(self) -> int:
        """How many runs count against the limit. A cancelled one does until its workers exit."""
        idle = {run.id for run in self.unfinished if run.status != RunStatus.PROCESSING}
        idle |= {NO_RUN, FOR_CALLS} | self._keeping_warm
        return len({run_id for run_id, workers in self.living.items() if workers} - idle)

    @cached_property
    def _keeping_warm(self) -> set[int]:
        """The runs that are past their first pass. They never end, so they take no place."""
        return {run.id for run in self.unfinished if run.keep_state}

    @cached_property
    def pending(self) -> list[RunRow]:
        """The pending runs by priority, then age. Those that no process will start come last."""
        pending = (run for run in self.unfinished if run.status == RunStatus.PENDING)
        return sorted(
            pending,
            key=lambda run: (
                not (self.has_scheduler or self.living[run.id]),
                *(-run.priority, run.queued_at, run.id),
            ),
        )

    def position(self, run_id: int) -> int | None:
        return next((at for at, run in enumerate(self.pending, 1) if run.id == run_id), None)

    def describe_position(self, run_id: int, limit: int) -> str:
        position = f"position {self.position(run_id)} of {len(self.pending)} waiting"
        return f"{position}; {self.running} running, limit {limit}"

    def may_start(self, run_id: int, limit: int) -> bool:
        position = self.position(run_id)
        if position is None:
            return False
        return run_id in self._keeping_warm or self.running + position <= limit


def _has_unregistered_since(store: Store, worker: WorkerRow) -> bool:
    """Tell a clean exit from a crash, when the transaction's view is older than the locks."""
    with store.read() as connection:
        return all(each.id != worker.id for each in load_workers(connection))
