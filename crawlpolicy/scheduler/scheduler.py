"""What `serve` does unasked: it queues the runs that are due, and starts those at the front.

The queue is in the store, so a new `serve` continues where the last one stopped.
"""

import logging
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from threading import Event

from crawlpolicy.delivery.threads import FolderDelivery
from crawlpolicy.errors import Conflict, StoreError
from crawlpolicy.operations import runs as control
from crawlpolicy.operations.warm import start_if_unserved
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.runs.lifecycle import due_at, register, retry_delay, unregister
from crawlpolicy.runs.options import RunOptions
from crawlpolicy.runs.policy_folder import PolicyFolder
from crawlpolicy.runs.processes import Launch, LocalLaunch
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.runs.stored_policy import receivers_of
from crawlpolicy.runs.transitions import RunEvent, apply_event
from crawlpolicy.scheduler.notifications import Notifications
from crawlpolicy.scheduler.scrapyd import NodesAway, ScrapydCluster, ScrapydJob
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.runs.schedule import last_run
from crawlpolicy.store.runs.workers import NO_RUN
from crawlpolicy.store.states import UNFINISHED, Pause, RunStatus

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.5
LONGEST_CRASH_WAIT = 600.0
LONGEST_FAULT_WAIT = 6 * 3600.0


class RunScheduler:
    """Queues the policies that are due, resumes paused runs, and starts their processes."""

    def __init__(self, store: Store, policy_folder: PolicyFolder, operator: Operator) -> None:
        self._store = store
        self._policy_folder = policy_folder
        self._operator = operator
        self._environment = {**policy_folder.environment, "CRAWLPOLICY_DB": store.address}
        self._cluster = ScrapydCluster(operator)
        self._launches: dict[int, Launch] = {}
        self._background: list[Launch] = []
        """Processes that are only waited for, so that they leave no zombies."""
        self._crashes: Counter[int] = Counter()
        self._faults: Counter[int] = Counter()
        self._notifications = Notifications(store, policy_folder)
        self._failed: list[tuple[RunRow, str]] = []
        """The runs that have died or not started, and why, until their receivers are told."""

    def serve(self, stop: Event) -> None:
        with self._store.write() as connection:
            for worker in RunQueue(self._store, connection).dead[NO_RUN]:
                unregister(self._store, connection, worker.id)
            worker_id = register(self._store, connection, NO_RUN)
        delivery = FolderDelivery(self._store, worker_id)
        while not stop.is_set():
            try:
                self._store.locks.keep()
                files = self._policy_folder.files() if self._operator.enabled else []
                delivery.follow(file.policy for file in files if file.policy)
                self.tick()
            except (StoreError, NodesAway) as error:
                logger.error("%s", error)
                stop.wait(5)
            except Exception:
                logger.exception("the schedule failed, and is tried again")
                stop.wait(5)
            stop.wait(TICK_SECONDS)
        delivery.stop()
        self._notifications.close()
        with self._store.write() as connection:
            unregister(self._store, connection, worker_id)

    def start_in_background(self, arguments: Mapping[str, str]) -> None:
        """Start a crawl process that the queue does not track, such as one that reads seeds."""
        self._background.append(LocalLaunch(arguments, self._environment))

    def tick(self) -> None:
        for launch in [each for each in self._background if each.exit_message()]:
            self._background.remove(launch)
        if not self._operator.enabled:
            return
        self._notifications.check_if_due()
        self._follow_folder()
        self._follow_queue()
        while self._failed:
            self._notifications.tell_of_failure(*self._failed.pop(0))

    def _follow_folder(self) -> None:
        for file in self._policy_folder.files():
            if file.policy and file.policy.schedule.crawl_interval is not None:
                self._queue_if_due(file.policy)
            elif file.policy and file.policy.cache and file.policy.cache.keep_warm:
                self._keep_going(file.policy)
            if file.policy and file.policy.cache:
                # Calls whose process has died.
                source = {"policy": str(file.path)}
                start_if_unserved(self._store, file.policy.name, source, self.start_in_background)

    def _follow_queue(self) -> None:
        ended = {
            run_id: message
            for run_id, each in self._launches.items()
            if (message := each.exit_message())
        }
        with self._store.write() as connection:
            run_queue = RunQueue(self._store, connection)
            for run in run_queue.unfinished:
                if not run_queue.living[run.id]:
                    self._resume_or_fail(connection, run_queue, run, ended.get(run.id))
            run_queue, limit = RunQueue(self._store, connection), self._operator.max_parallel_runs
            ready = [
                run
                for run in run_queue.pending
                if not run_queue.living[run.id] and run_queue.may_start(run.id, limit)
            ]
        for run_id in ended:
            self._launches.pop(run_id, None)
        for run in ready:
            if run.id not in self._launches:
                self._launch(run)

    def _queue_if_due(self, policy: Policy) -> None:
        with self._store.read() as connection:
            latest, now = last_run(connection, policy.name), time.time()
        is_under_way = latest and latest.status in UNFINISHED
        if not is_under_way and due_at(policy.schedule, latest, now) <= now:
            control.enqueue(self._store, RunOptions(policy, self._operator, if_due=True))

    def _keep_going(self, policy: Policy) -> None:
        """Start a `keep_warm` policy, unless a person has ended it or it has only just failed."""
        with self._store.read() as connection:
            latest = last_run(connection, policy.name)
        if latest and not latest.is_reset:
            rests_until = (latest.finished_at or 0.0) + policy.schedule.rest
            if latest.status == RunStatus.CANCELLED or (
                latest.status == RunStatus.ERROR and time.time() < rests_until
            ):
                return
        self._queue_if_due(policy)

    def _resume_or_fail(
        self, connection: Connection, run_queue: RunQueue, run: RunRow, message: str | None
    ) -> None:
        """Requeue a run that has no worker if it is due, or record that it failed to start."""
        if run.status == RunStatus.PENDING:
            if message:
                self._fail_to_start(connection, run, message)
            return
        if run.paused_for == Pause.CRASH:
            # At once the first time; a run that keeps crashing must not keep a core busy.
            wait = min(4.0 ** min(self._crashes[run.id], 9) - 1, LONGEST_CRASH_WAIT)
            is_due = time.time() >= run.last_activity_at + wait
            self._crashes[run.id] += is_due
            if is_due:
                self._failed.append((run, "its process died, and serve resumes it"))
        elif run.paused_for == Pause.FAULT and run.is_scheduled:
            since = max(run.last_activity_at, run.queued_at)
            wait = min(retry_delay(self._faults[run.id] + 1), LONGEST_FAULT_WAIT)
            is_due = time.time() >= since + wait
            self._faults[run.id] += is_due
        else:
            is_due = run.paused_for == Pause.REST and time.time() >= (run.resume_at or 0.0)
        if is_due:
            for worker in run_queue.dead[run.id]:
                unregister(self._store, connection, worker.id)
            apply_event(connection, run.id, RunEvent.QUEUE)
            # The exit of its previous process must not be taken for a failure to start.
            if last := self._launches.pop(run.id, None):
                self._background.append(last)

    def _launch(self, run: RunRow) -> None:
        logger.info('starting run %d of "%s"', run.id, run.policy)
        try:
            if not self._cluster:
                arguments = {"run_id": str(run.id), "workers": str(run.workers_wanted)}
                self._launches[run.id] = LocalLaunch(arguments, self._environment)
            elif run.job and self._cluster.has_under_way(run.job):
                self._launches[run.id] = ScrapydJob(self._cluster, run.job)
            else:
                self._launches[run.id] = self._cluster.send(
                    self._store, run, self._without_secrets(run)
                )
        except NodesAway:
            raise
        except (Conflict, OSError) as error:
            with self._store.write() as connection:
                self._fail_to_start(connection, run, str(error))

    def _without_secrets(self, run: RunRow) -> dict[str, str]:
        """A variable such as NOTIFY_URL is a secret by its use in any policy, not by its name."""
        files = self._policy_folder.files()
        policies = [file.policy or self._policy_folder.receivers_in(file) for file in files]
        with suppress(Conflict):
            policies.append(receivers_of(run))
        secrets = {secret for policy in policies if policy for secret in policy.source.secrets}
        return {
            name: value for name, value in self._environment.items() if value.strip() not in secrets
        }

    def _fail_to_start(self, connection: Connection, run: RunRow, why: str) -> None:
        """Pause a run that has begun, so that it can be resumed. Fail one that has not."""
        logger.error("run %d could not be started: %s", run.id, why)
        event = RunEvent.FAULT if run.started_at else RunEvent.FAIL
        apply_event(connection, run.id, event, f"it could not be started: {why}")
        self._failed.append((run, f"it could not be started: {why}"))
