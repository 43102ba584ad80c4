"""One process at work on a run, from taking it up to the closing summary."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from itertools import count

from crawlpolicy.crawl.cluster.liveness import Deposed
from crawlpolicy.crawl.crawl import Crawl, first_cause
from crawlpolicy.crawl.frontier.writer import Recalled
from crawlpolicy.errors import CannotGoOn, Exit, StoreError
from crawlpolicy.fetch.services import Network
from crawlpolicy.impact.throttle import Closed
from crawlpolicy.operations.runs import trim_old_maps
from crawlpolicy.reports.log import RunLog
from crawlpolicy.reports.records import RunReport
from crawlpolicy.reports.runs import report_run
from crawlpolicy.reports.summary import progress_line, summarize
from crawlpolicy.runs.lifecycle import Ending, begin_shift, end_shift
from crawlpolicy.runs.options import Order
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.logs import LogLine, append_log, trim_log
from crawlpolicy.store.states import Pause, RunStatus
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.text import printable
from crawlpolicy.worker.finish import after_seeds, wind_up
from crawlpolicy.worker.heartbeat import Pacer, Resting
from crawlpolicy.worker.progress import open_display
from crawlpolicy.worker.subprocesses import Crew

logger = logging.getLogger(__name__)

REPORT_SECONDS = 0.5
REPORTS_BETWEEN_TRIMS = 20


class Worker:
    def __init__(self, order: Order, network: Network, say: Callable[[str], None]) -> None:
        self.policy = order.policy
        self.network = network
        self.report: RunReport | None = None
        """How the run stood when this worker left it."""
        self._order = order
        self._store = Store(order.operator.db)
        self._shift = shift = begin_shift(self._store, order)
        self._thread = StoreThread(self._store)
        self._traffic = network.traffic
        self._announce = say
        self._log = RunLog()
        self._tasks: list[asyncio.Task[None]] = []
        self._ending: Ending | None = None
        self._pacer = Pacer(order, shift, self._thread, self._traffic, self._say)
        self._crew = Crew(order, shift.run_id, self._store.address)
        if self._store.is_local and os.environ.get("SHUB_JOBKEY"):
            logger.warning(
                "the store %s is on a disk that ends with this job; to resume, or to keep the "
                "map and documents, set CRAWLPOLICY_DB to a PostgreSQL server",
                self._store.name,
            )
        ids = (shift.run_id, shift.worker_id)
        self.crawl = Crawl(*ids, self.policy, order.operator, self._thread, network)

    def start(self) -> None:
        self._say(f'{self._shift.verb} run {self._shift.run_id} of "{self.policy.name}"')
        self._tasks = [asyncio.create_task(self._work()), asyncio.create_task(self._report())]

    async def finish(self, closed_for: str) -> Exit:
        """End the shift, once Scrapy has no request in flight. `closed_for` is its reason."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._crew.dismiss()
        with closing(self._thread), closing(self._log):
            try:
                await self.crawl.keeper.give_back()
                await self._save_log()
                return await self._thread.run(
                    partial(self._sign_off, self._ending or self._pause(closed_for))
                )
            except Deposed as error:
                logger.error("%s", error)
                return Exit.ERROR
            except StoreError as error:
                logger.error("%s; once that is mended, the same command resumes the run", error)
                return Exit.ERROR

    @property
    def ended_as(self) -> str | None:
        """Say how the crawl ended, if it ended by itself and not well."""
        ending = self._ending
        if ending is None:
            return None if self._traffic.stopped_by is None else RunStatus.PAUSED
        if ending.paused_for is Pause.FAULT:
            return RunStatus.ERROR
        return None if ending.status is RunStatus.COMPLETED else ending.status

    def _say(self, text: str) -> None:
        self._announce(text)
        self._log.add(time.time(), "INFO", text)

    async def _work(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                pacing = group.create_task(self._pacer.pace())
                await self._pacer.has_begun.wait()
                await self.crawl.run(seeds_only=self._order.seeds_only)
                pacing.cancel()
                self._ending = await self._thread.run(self._wind_up)
            self._tasks.append(asyncio.create_task(self._keep_leases()))
        except ExceptionGroup as errors:
            self._ending = self._ending_after(self._traffic.failure or first_cause(errors))
            # Not after a whole crawl: a subclass's own requests may still be waiting.
            self._traffic.close()
            self._thread.hurry()
        finally:
            self.crawl.end_releases()

    async def _keep_leases(self) -> None:
        """A subclass's own requests may outlast the crawl, and need leases like any other."""
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._pacer.linger())
                await self.crawl.keeper.keep()
        finally:
            self._traffic.close()

    def _ending_after(self, error: Exception) -> Ending | None:
        if isinstance(error, Closed | Recalled | Deposed):
            return None
        if isinstance(error, Resting):
            return error.ending
        if isinstance(error, CannotGoOn):
            return Ending(RunStatus.ERROR, str(error))
        logger.error("%s", error, exc_info=None if isinstance(error, StoreError) else error)
        # Paused rather than ended: what was done is kept for when the fault is mended.
        reason = printable(self.network.identity.secrets.redact(str(error)))
        return Ending(RunStatus.PAUSED, reason, paused_for=Pause.FAULT)

    def _pause(self, closed_for: str) -> Ending:
        remedy = "the same command resumes it"
        if trip := self._traffic.stopped_by:
            reason, until = (
                f"stopped by the breaker ({trip}); {remedy}",
                time.time() + self.policy.schedule.rest,
            )
            return Ending(RunStatus.PAUSED, reason, paused_for=Pause.REST, resume_at=until)
        cause = "by a signal" if closed_for in ("shutdown", "finished") else f"({closed_for})"
        return Ending(RunStatus.PAUSED, f"stopped {cause}; {remedy}", paused_for=Pause.PERSON)

    def _wind_up(self) -> Ending:
        if self._order.seeds_only:
            return after_seeds(self._store, self.policy, self._shift.run_id)
        return wind_up(self._store, self.policy, self._shift.run_id, self.crawl.shelf)

    async def _report(self) -> None:
        report = partial(report_run, self._store, self._shift.run_id)
        with closing(open_display(self._announce)) as display:
            for turn in count(1):
                await asyncio.sleep(REPORT_SECONDS)
                # If the store has failed, the crawl is about to say so.
                with suppress(StoreError):
                    await self._save_log()
                    if turn % REPORTS_BETWEEN_TRIMS == 0:
                        await self._thread.write(trim_log, self._shift.run_id)
                    display.show(await self._thread.run(report))

    async def _save_log(self) -> None:
        if lines := self._log.take():
            await self._thread.write(append_log, self._shift.run_id, lines)

    def _sign_off(self, ending: Ending) -> Exit:
        store, run_id = self._store, self._shift.run_id
        end_shift(store, self._shift, ending)
        self.report = run = report_run(store, run_id)
        self._announce(summarize(store, run_id))
        is_well = run.status not in (RunStatus.ERROR, RunStatus.CANCELLED)
        is_well &= ending.paused_for is not Pause.FAULT
        level = "INFO" if is_well or run.status == RunStatus.CANCELLED else "ERROR"
        text = "; ".join(filter(None, [f"{run.status}: {progress_line(run)}", run.reason]))
        with store.write() as connection:
            append_log(connection, run_id, [LogLine(time.time(), level, text)])
            trim_log(connection, run_id)
        trim_old_maps(store, self.policy.name, self._order.operator.keep_maps)
        if not is_well:
            return Exit.ERROR
        # A completed run has a reason only if something was missed or held.
        return Exit.NEEDS_ATTENTION if run.status == RunStatus.COMPLETED and run.reason else Exit.OK
