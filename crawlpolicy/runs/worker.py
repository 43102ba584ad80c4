"""One process at work on a run, from taking it up to the closing summary."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from crawlpolicy.crawl.crawl import Crawl
from crawlpolicy.crawl.journal import Recalled
from crawlpolicy.crawl.network import Network
from crawlpolicy.exits import CannotGoOn, Exit
from crawlpolicy.impact.traffic import Closed
from crawlpolicy.policy.errors import printable
from crawlpolicy.runs.endings import wind_up
from crawlpolicy.runs.lifecycle import Ending, begin_shift, end_shift
from crawlpolicy.runs.log import RunLog
from crawlpolicy.runs.orders import Order
from crawlpolicy.runs.progress import open_display
from crawlpolicy.runs.reports import report_run
from crawlpolicy.runs.summary import summarize
from crawlpolicy.store.database import Store
from crawlpolicy.store.errors import StoreError
from crawlpolicy.store.logs import append_log
from crawlpolicy.store.states import RunStatus
from crawlpolicy.store.thread import StoreThread

logger = logging.getLogger(__name__)

REPORT_SECONDS = 0.5


class Worker:
    def __init__(
        self,
        order: Order,
        network: Network,
        say: Callable[[str], None],
    ) -> None:
        self.policy = order.policy
        self.network = network
        self._order = order
        self._store = Store(order.operator.db)
        self._shift = begin_shift(self._store, order)
        self._thread = StoreThread(self._store)
        self._traffic = network.traffic
        self._say = say
        self._log = RunLog()
        self._tasks: list[asyncio.Task[None]] = []
        self._ending: Ending | None = None
        self._has_failed = False
        ids = (self._shift.run_id, self._shift.worker_id)
        self.crawl = Crawl(*ids, self.policy, order.operator, self._thread, network)

    def start(self) -> None:
        verb = "Resuming" if self._shift.resumed else "Starting"
        self._say(f'{verb} run {self._shift.run_id} of "{self.policy.name}"')
        self._tasks = [asyncio.create_task(self._work()), asyncio.create_task(self._report())]

    async def finish(self, closed_for: str) -> Exit:
        """End the shift, once Scrapy has no request in flight. `closed_for` is its reason."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        cause = "by a signal" if closed_for in ("shutdown", "finished") else f"({closed_for})"
        if self._traffic.stopped_by:
            cause = f"by the breaker ({self._traffic.stopped_by})"
        pause = Ending(RunStatus.PAUSED, f"stopped {cause}; the same command resumes it")
        with closing(self._thread), closing(self._log):
            try:
                await self.crawl.keeper.give_back()
                await self._save_log()
                return await self._thread.run(partial(self._sign_off, self._ending or pause))
            except StoreError as error:
                logger.error("%s; once that is mended, the same command resumes the run", error)
                return Exit.ERROR

    async def _work(self) -> None:
        try:
            await self.crawl.run(seeds_only=self._order.seeds_only)
            self._ending = await self._thread.run(self._wind_up)
        except (Closed, Recalled, CannotGoOn) as error:
            if isinstance(failure := self._traffic.failure or error, CannotGoOn):
                self._ending = Ending(RunStatus.ERROR, str(failure))
        except Exception as error:
            logger.error("%s", error, exc_info=not isinstance(error, StoreError))
            # Paused rather than ended: what was done is kept for when the fault is mended.
            self._ending, self._has_failed = (
                Ending(
                    RunStatus.PAUSED, printable(self.network.identity.secrets.redact(str(error)))
                ),
                True,
            )
        finally:
            # After a whole crawl, a subclass's own requests may still be waiting.
            if self._has_failed or not self._ending:
                self._traffic.close()
            self.crawl.end_releases()

    def _wind_up(self) -> Ending:
        if self._order.seeds_only:
            return Ending(
                RunStatus.PAUSED, "only its seeds were to be read; run the policy to go on"
            )
        return wind_up(self._store, self.policy, self._shift.run_id, self.crawl.shelf)

    async def _report(self) -> None:
        with closing(open_display(self._say)) as display:
            while True:
                await asyncio.sleep(REPORT_SECONDS)
                # If the store has failed, the crawl is about to say so.
                with suppress(StoreError):
                    await self._save_log()
                    report = partial(report_run, self._store, self._shift.run_id)
                    display.show(await self._thread.run(report))

    async def _save_log(self) -> None:
        if lines := self._log.take():
            await self._thread.write(append_log, self._shift.run_id, lines)

    def _sign_off(self, ending: Ending) -> Exit:
        end_shift(self._store, self._shift, ending)
        self._say(summarize(self._store, self._shift.run_id))
        status = report_run(self._store, self._shift.run_id).status
        is_well = status in (RunStatus.COMPLETED, RunStatus.PAUSED) and not self._has_failed
        if not is_well:
            return Exit.ERROR
        return Exit.NEEDS_ATTENTION if ending.needs_attention else Exit.OK
