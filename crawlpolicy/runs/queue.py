"""Who is at work on what, and who waits: the store's runs as they really stand."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from crawlpolicy.runs.transitions import RunEvent, changes_after
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs.runs import RunRow, load_runs_in
from crawlpolicy.store.runs.workers import NO_RUN, WorkerRow, load_workers
from crawlpolicy.store.states import RunStatus

DIED = "its process died; the same command resumes it"


class RunQueue:
    """Good for one transaction."""

    def __init__(self, store: Store, connection: Connection) -> None:
        self._connection = connection
        self.living: defaultdict[int, list[WorkerRow]] = defaultdict(list)
        """By run, oldest first."""
        self.dead: defaultdict[int, list[WorkerRow]] = defaultdict(list)
        for worker in load_workers(connection):
            is_alive = store.locks.is_held(connection, worker.id)
            is_alive = is_alive or _has_signed_off_since(store, worker)
            (self.living if is_alive else self.dead)[worker.run_id].append(worker)

    @property
    def is_served(self) -> bool:
        return bool(self.living[NO_RUN])

    def as_it_is(self, run: RunRow) -> RunRow:
        """A process that is killed cannot say so: its run is paused, whatever is stored."""
        had_worker = run.status == RunStatus.PROCESSING or (
            run.status == RunStatus.PENDING and self.dead[run.id]
        )
        if had_worker and not self.living[run.id]:
            return replace(run, **changes_after(run, RunEvent.CRASH, DIED))
        return run

    @cached_property
    def unfinished(self) -> list[RunRow]:
        return [self.as_it_is(run) for run in load_runs_in(self._connection)]

    @cached_property
    def running(self) -> int:
        """A run that was cancelled keeps its place until its last request has ended."""
        idle = {run.id for run in self.unfinished if run.status != RunStatus.PROCESSING}
        return len({run_id for run_id, crew in self.living.items() if crew} - idle - {NO_RUN})

    @cached_property
    def queue(self) -> list[RunRow]:
        """By priority, then age. A run that has no process, and no `serve` to get one, is last."""
        pending = (run for run in self.unfinished if run.status == RunStatus.PENDING)
        return sorted(
            pending,
            key=lambda run: (
                not (self.is_served or self.living[run.id]),
                *(-run.priority, run.queued_at, run.id),
            ),
        )

    def position(self, run_id: int) -> int | None:
        return next((at for at, run in enumerate(self.queue, 1) if run.id == run_id), None)

    def describe_place(self, run_id: int, limit: int) -> str:
        place = f"position {self.position(run_id)} of {len(self.queue)} waiting"
        return f"{place}; {self.running} running, limit {limit}"

    def may_start(self, run_id: int, limit: int) -> bool:
        position = self.position(run_id)
        return position is not None and self.running + position <= limit


def _has_signed_off_since(store: Store, worker: WorkerRow) -> bool:
    """A transaction's view may be older than the locks: in that view, such a worker is alive."""
    with store.read() as connection:
        return all(each.id != worker.id for each in load_workers(connection))
