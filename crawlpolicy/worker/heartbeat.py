"""A worker's heartbeat, which also moves its run between pending, processing and resting."""

import asyncio
import time
from collections.abc import Callable

from crawlpolicy.crawl.cluster.liveness import WorkerFenced
from crawlpolicy.crawl.frontier.writer import RunEnded
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.runs.lifecycle import RunOutcome, WorkerSession
from crawlpolicy.runs.options import RunOptions
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.runs.transitions import RunEvent, apply_event
from crawlpolicy.store.database import Connection
from crawlpolicy.store.runs.runs import RunRow, load_run, save_time_worked
from crawlpolicy.store.runs.workers import update_worker
from crawlpolicy.store.states import UNFINISHED, RunStatus
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.text import readable_time
from crawlpolicy.worker.deadline import Deadline

BEAT_SECONDS = 0.25
KEEP_WARM_BEAT_SECONDS = 1.0


class Resting(Exception):
    """Raised when the run begins to rest and this process is to exit rather than wait."""

    def __init__(self, outcome: RunOutcome) -> None:
        self.outcome = outcome


class Heartbeat:
    """Shows that a worker is alive, and starts, rests and requeues its run as the schedule says.

    It holds back all requests while the run is not processing.
    """

    def __init__(
        self,
        options: RunOptions,
        session: WorkerSession,
        thread: StoreThread,
        throttle: Throttle,
        say: Callable[[str], None],
        crawl_waits_for: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.has_begun = asyncio.Event()
        self._options = options
        self._schedule = options.policy.schedule
        self._deadline = Deadline(self._schedule.deadline)
        self._session = session
        self._thread = thread
        self._throttle = throttle
        self._say = say
        self._crawl_waits_for = crawl_waits_for
        self._last_said: str | None = None
        throttle.limits.set_resting(True)

    async def run(self) -> None:
        """Beat until cancelled. Raise RunEnded, WorkerFenced, Resting or CannotGoOn to stop."""
        while True:
            waiting_for = self._throttle.waiting_for or self._crawl_waits_for()
            run, note = await self._thread.write(self._beat, self._throttle.in_flight, waiting_for)
            self._deadline.check()
            if note and note != self._last_said:
                self._say(f"Run {run.id} is {note}")
            self._last_said = note
            is_working = run.status == RunStatus.PROCESSING and self._time_left(run) > 0
            self._throttle.limits.set_resting(not is_working)
            if is_working:
                self.has_begun.set()
            elif run.status == RunStatus.PAUSED and self._options.exit_on_pause:
                until = run.resume_at or 0.0
                raise Resting(RunOutcome(RunEvent.REST, _resting_until(until), until))
            wait = min(self._time_left(run), _beat_of(run)) if is_working else _beat_of(run)
            await self._throttle.sleep(max(wait, 0))
            if is_working and self._time_left(run) <= 0:
                self._throttle.limits.set_resting(True)

    async def keep_alive(self) -> None:
        """Keep showing that this worker is alive, after the run has no more work."""
        while True:
            await self._thread.write(update_worker, self._session.worker_id, seen_at=time.time())
            await asyncio.sleep(BEAT_SECONDS)

    def _beat(
        self, connection: Connection, in_flight: int, waiting_for: str | None
    ) -> tuple[RunRow, str | None]:
        store, run_id = self._thread.store, self._session.run_id
        store.locks.keep()
        state = {"in_flight": in_flight, "waiting_for": waiting_for}
        is_registered = update_worker(
            connection, self._session.worker_id, seen_at=time.time(), **state
        )
        run = load_run(connection, run_id)
        if run is None or run.status not in UNFINISHED:
            raise RunEnded
        if not is_registered:
            raise WorkerFenced
        self._count_time(connection, run)
        if run.status == RunStatus.PROCESSING and self._time_left(run) > 0:
            return run, None
        note = self._advance(connection, run, RunQueue(store, connection))
        run = load_run(connection, run_id) or run
        self._count_time(connection, run)
        return run, note

    def _count_time(self, connection: Connection, run: RunRow) -> None:
        worked = self._deadline.count(run, time.time())
        if worked > (run.worked_seconds or 0.0):
            save_time_worked(connection, run.id, worked)

    def _advance(self, connection: Connection, run: RunRow, run_queue: RunQueue) -> str | None:
        """Apply the event that is due, if any. Otherwise return what the run waits for."""
        now, limit = time.time(), self._options.operator.max_parallel_runs
        opens_at = self._open_from(run, now)
        if run.status == RunStatus.PAUSED:
            if (run.resume_at or now) > now:
                return run.reason
            apply_event(connection, run.id, RunEvent.QUEUE)
            run, run_queue = (
                load_run(connection, run.id) or run,
                RunQueue(self._thread.store, connection),
            )
        if run.status == RunStatus.PROCESSING:
            # The rest begins, and the next run may start, only after the last response.
            if not any(worker.in_flight for worker in run_queue.living[run.id]):
                until = (
                    opens_at if opens_at > now else self._open_from(run, now + self._schedule.rest)
                )
                apply_event(connection, run.id, RunEvent.REST, _resting_until(until), until)
        elif opens_at > now:
            apply_event(connection, run.id, RunEvent.REST, _resting_until(opens_at), opens_at)
        elif run_queue.may_start(run.id, limit):
            apply_event(connection, run.id, RunEvent.START)
        else:
            return f"pending: {run_queue.describe_position(run.id, limit)}"
        return None

    def _time_left(self, run: RunRow) -> float:
        """Return the seconds until the run must rest, or one beat if nothing limits it."""
        now, duration = time.time(), self._schedule.run_duration
        if self._open_from(run, now) > now:
            return 0.0
        return (run.working_since or now) + duration - now if duration else _beat_of(run)

    def _open_from(self, run: RunRow, moment: float) -> float:
        return self._schedule.open_from(moment) if run.is_scheduled or run.keep_state else moment


def _beat_of(run: RunRow) -> float:
    return KEEP_WARM_BEAT_SECONDS if run.keep_state else BEAT_SECONDS


def _resting_until(moment: float) -> str:
    return f"resting until {readable_time(moment)}"
