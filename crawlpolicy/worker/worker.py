"""One process at work on a run, from registering to the closing summary."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import count

from crawlpolicy.crawl.cluster.liveness import WorkerFenced
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.crawl import Crawl, first_cause
from crawlpolicy.crawl.frontier.writer import RunEnded
from crawlpolicy.delivery.threads import Delivery
from crawlpolicy.errors import CannotGoOn, Exit, StoreError
from crawlpolicy.fetch.services import Services
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.notify.notifier import CHECK_SECONDS, Notifier
from crawlpolicy.operations.blocklist import retry_some
from crawlpolicy.operations.retention import trim_history
from crawlpolicy.operations.warmth import WarmthRecorder
from crawlpolicy.reports.records import RunReport
from crawlpolicy.reports.runs import report_run
from crawlpolicy.runs.lifecycle import RunOutcome, SessionKind, begin_session
from crawlpolicy.runs.options import RunOptions
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.store.runs.logs import append_log, trim_log
from crawlpolicy.store.states import RunStatus
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.text import printable
from crawlpolicy.warming.calls import CallServer
from crawlpolicy.warming.sender import PageWarmer, SendTask
from crawlpolicy.worker.closing import close_session
from crawlpolicy.worker.finish import after_seeds, finish_run
from crawlpolicy.worker.heartbeat import Heartbeat, Resting
from crawlpolicy.worker.log import RunLog
from crawlpolicy.worker.progress import open_display
from crawlpolicy.worker.subprocesses import WorkerProcesses

logger = logging.getLogger(__name__)

REPORT_SECONDS = 0.5
KEEP_WARM_LOG_SECONDS = 2.0
REPORTS_BETWEEN_TRIMS = 20
DELIVERY_SECONDS = 30.0
DELIVERY_POLL_SECONDS = 0.1


class Worker:
    """Runs the crawl, the heartbeat and the progress display for one session on a run."""

    def __init__(
        self,
        options: RunOptions,
        thread: StoreThread,
        services: Services,
        say: Callable[[str], None],
        send: SendTask,
        alert: Callable[[str], None] | None = None,
    ) -> None:
        """A quiet run has an `alert`, which gets the closing report if that needs a person."""
        self.policy = options.policy
        self._services = services
        self.warmer = PageWarmer(services, send, thread)
        self.report: RunReport | None = None
        """The run's report at the end of this worker's session."""
        self._options = options
        self._store = thread.store
        self._alert = alert
        self._notifier = Notifier(self._store)
        self._notifier.check_before_run(self.policy)
        self._worker_session = worker_session = begin_session(self._store, options)
        self._thread = thread
        self._throttle = services.throttle
        self._announce = say
        self._log = RunLog()
        self._tasks: list[asyncio.Task[None]] = []
        self._outcome: RunOutcome | None = None
        self._processes = WorkerProcesses(options, worker_session.run_id, self._store.address)
        if self._store.is_local and os.environ.get("SHUB_JOBKEY"):
            logger.warning(
                "the store %s is on a disk that ends with this job; to resume, or to keep the "
                "map and documents, set CRAWLPOLICY_DB to a PostgreSQL server",
                self._store.name,
            )
        ids = (worker_session.run_id, worker_session.worker_id)
        self.crawl = Crawl(*ids, thread, services)
        self.frontier = self.crawl.frontier
        self._heartbeat = Heartbeat(
            options,
            worker_session,
            self._thread,
            self._throttle,
            self._say,
            lambda: self.frontier.waiting_for() or services.robots.waiting_for,
        )
        if worker_session.kind is not SessionKind.JOINING:
            self.crawl.before_crawl = self._review_earlier_results
        self._calls = CallServer(worker_session.worker_id, thread, services, self.warmer)
        self._delivery = Delivery(self._store, self.policy, worker_session.worker_id)

    def start(self) -> None:
        self._say(
            f'{self._worker_session.kind} run {self._worker_session.run_id} of "{self.policy.name}"'
        )
        self._tasks = [asyncio.create_task(self._work()), asyncio.create_task(self._report())]
        if self.policy.notify:
            self._tasks.append(asyncio.create_task(self._keep_notifying()))

    async def finish(self, closed_for: str) -> Exit:
        """End the session, once Scrapy has no request in flight. `closed_for` is its reason."""
        if closed_for == "shutdown":
            self._thread.hurry()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._processes.stop()
        await asyncio.to_thread(self._delivery.stop)
        with closing(self._thread), closing(self._log):
            try:
                await self.crawl.leases.give_back()
                await self._save_log()
                exit_code = await self._thread.run(
                    partial(self._end_session, self._outcome or self._pause(closed_for))
                )
                if self.policy.notify:
                    await asyncio.to_thread(self._notifier.check_and_wait, self.policy)
                    await self._save_log()
                return exit_code
            except WorkerFenced as error:
                logger.error("%s", error)
                return Exit.ERROR
            except StoreError as error:
                logger.error("%s; once that is mended, the same command resumes the run", error)
                return Exit.ERROR

    @property
    def ended_as(self) -> str | None:
        """Say how the crawl ended, if it ended by itself and not well."""
        outcome = self._outcome
        if outcome is None:
            return None if self._throttle.stopped_by is None else RunStatus.PAUSED
        if outcome.event is RunEvent.FAULT:
            return RunStatus.ERROR
        return None if outcome.status is RunStatus.COMPLETED else outcome.status

    def _say(self, text: str) -> None:
        self._announce(text)
        self._log.add(time.time(), "INFO", text)

    async def _work(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                heartbeat = group.create_task(self._heartbeat.run())
                await self._heartbeat.has_begun.wait()
                await self._thread.run(self._delivery.start)
                calls = group.create_task(self._calls.serve())
                await self._crawl()
                await self._finish_calls(calls)
                heartbeat.cancel()
                self._outcome = await self._thread.run(self._finish_run)
            self._tasks.append(asyncio.create_task(self._keep_leases()))
            await self._finish_delivery()
        except ExceptionGroup as errors:
            self._outcome = self._outcome_after(self._throttle.failure or first_cause(errors))
            # Not after a whole crawl: a subclass's own requests may still be waiting.
            self._throttle.close()
            self._thread.hurry()
        finally:
            self.frontier.close()

    async def _review_earlier_results(self, config: CrawlConfig) -> None:
        if self._worker_session.kind is SessionKind.STARTING:
            await self._thread.write(retry_some, self.policy.name, config.run_id)
        if self.policy.cache:
            from crawlpolicy.warming.resuming import ResumeCheck

            await ResumeCheck(self._thread, self._services, self.warmer).run(config)

    async def _crawl(self) -> None:
        cache, seeds_only = self.policy.cache, self._options.seeds_only
        if cache and cache.keep_warm and not seeds_only:
            from crawlpolicy.worker.keep_warm import KeepWarmSession

            parts = (self._thread, self._services, self.crawl, self.warmer)
            await KeepWarmSession(self._worker_session, *parts, self._finish_run, self._say).run()
        else:
            await self.crawl.run(seeds_only=seeds_only)

    async def _finish_calls(self, serving: asyncio.Task[None]) -> None:
        """Nobody else knows of the `warm` calls that have come while this worker served them."""
        self._calls.leave_when_idle()
        if self.policy.cache:
            async with asyncio.TaskGroup() as group:
                leases = group.create_task(self.crawl.leases.keep())
                await asyncio.wait([serving])
                leases.cancel()

    async def _finish_delivery(self) -> None:
        self._delivery.hurry()
        # Another process may be the one that delivers, so the store is asked.
        # If the store has failed, the end of the session says so.
        with suppress(TimeoutError, StoreError):
            async with asyncio.timeout(DELIVERY_SECONDS):
                while await self._thread.run(self._delivery.behind):  # noqa: ASYNC110
                    await asyncio.sleep(DELIVERY_POLL_SECONDS)

    def _with_undelivered(self, outcome: RunOutcome) -> RunOutcome:
        if outcome.event is not RunEvent.COMPLETE or not (behind := self._delivery.behind()):
            return outcome
        left = ", ".join(f"{each.pending:,} for {each.name}" for each in behind)
        note = f"changes were left to deliver ({left}); they go out with the next run or from serve"
        return replace(outcome, reason="; ".join(filter(None, [outcome.reason, note])))

    async def _keep_leases(self) -> None:
        """A subclass's own requests may outlast the crawl, and need leases like any other."""
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._heartbeat.keep_alive())
                await self.crawl.leases.keep()
        finally:
            self._throttle.close()

    def _outcome_after(self, error: Exception) -> RunOutcome | None:
        if isinstance(error, CrawlStopping | RunEnded | WorkerFenced):
            return None
        if isinstance(error, Resting):
            return error.outcome
        if isinstance(error, CannotGoOn):
            return RunOutcome(RunEvent.FAIL, str(error))
        logger.error("%s", error, exc_info=None if isinstance(error, StoreError) else error)
        # Paused rather than ended: what was done is kept for when the fault is mended.
        reason = printable(self._services.identity.secrets.redact(str(error)))
        return RunOutcome(RunEvent.FAULT, reason)

    def _pause(self, closed_for: str) -> RunOutcome:
        remedy = "the same command resumes it"
        if trip := self._throttle.stopped_by:
            reason, until = (
                f"stopped by the breaker ({trip}); {remedy}",
                time.time() + self.policy.schedule.rest,
            )
            return RunOutcome(RunEvent.REST, reason, resume_at=until)
        cause = "by a signal" if closed_for in ("shutdown", "finished") else f"({closed_for})"
        return RunOutcome(RunEvent.INTERRUPT, f"stopped {cause}; {remedy}")

    def _finish_run(self) -> RunOutcome:
        if self._options.seeds_only:
            return after_seeds(self._store, self.policy, self._worker_session.run_id)
        return finish_run(
            self._store, self.policy, self._worker_session.run_id, self.crawl.document_store
        )

    async def _report(self) -> None:
        report = partial(report_run, self._store, self._worker_session.run_id)
        warmth = WarmthRecorder(self._store, self.policy, self._worker_session.run_id)
        with closing(open_display(self._announce, is_quiet=bool(self._alert))) as display:
            for number in count(1):
                await asyncio.sleep(REPORT_SECONDS)
                # If the store has failed, the crawl is about to say so.
                with suppress(StoreError):
                    await self._keep_log(number)
                    if self.policy.cache and self._outcome is None:
                        await self._thread.run(warmth.record_if_due)
                    if (run := await self._thread.run(report)).keep_state:
                        break
                    display.show(run)
        # Keeping warm has no progress to show, and says by itself what changes.
        for number in count(1):
            await asyncio.sleep(KEEP_WARM_LOG_SECONDS)
            with suppress(StoreError):
                await self._keep_log(number)

    async def _keep_notifying(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            with suppress(StoreError):
                await self._thread.run(partial(self._notifier.check, self.policy))

    async def _keep_log(self, number: int) -> None:
        await self._save_log()
        if number % REPORTS_BETWEEN_TRIMS == 0:
            await self._thread.write(trim_log, self._worker_session.run_id)

    async def _save_log(self) -> None:
        if lines := self._log.take():
            await self._thread.write(append_log, self._worker_session.run_id, lines)

    def _end_session(self, outcome: RunOutcome) -> Exit:
        outcome = self._with_undelivered(outcome)
        end = close_session(self._store, self._options, self._worker_session, outcome)
        self.report = end.run
        needs_person = end.exit_code or end.run.failed_seeds or self._throttle.stopped_by
        say = self._alert if self._alert and needs_person else self._announce
        say(end.text)
        if not end.is_undone:
            trim_history(self._store, self.policy.name, self._options.operator)
        return end.exit_code
