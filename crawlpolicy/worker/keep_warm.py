"""A worker's session under `cache.keep_warm`: the first pass, and all that follows it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial

from crawlpolicy.crawl.crawl import Crawl
from crawlpolicy.errors import CannotGoOn, StoreError
from crawlpolicy.fetch.services import Services
from crawlpolicy.operations.warmth import record_warmth
from crawlpolicy.reports.requirements import shortfall
from crawlpolicy.reports.runs import report_run
from crawlpolicy.runs.lifecycle import RunOutcome, WorkerSession
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.queries import load_status_counts
from crawlpolicy.store.map.seeds import unread_seeds
from crawlpolicy.store.map.variants import load_variants, set_stage
from crawlpolicy.store.runs.notices import remove_notice, save_notices
from crawlpolicy.store.runs.runs import load_run, update_run
from crawlpolicy.store.runs.samples import trim_samples
from crawlpolicy.store.states import KeepState, RunStatus, Stage, Status
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.warming.renewer import Renewer
from crawlpolicy.warming.sender import PageWarmer

logger = logging.getLogger(__name__)

TICK_SECONDS = 1.0
ROLE_CHECK_SECONDS = 2.0
SHORT_CRAWL_SECONDS = 10.0
CHECKS_BETWEEN_SEEDS = 10
SEED_SECONDS_PER_PAGE = 0.02
"""A large site's sitemaps are read less often, since that takes a while."""
JUDGE_SECONDS_PER_PAGE = 0.001
"""Likewise, since judging how warm it is reads the whole map."""
REST_PER_SCAN = 20
"""A scan of the map is followed by a rest this many times as long."""
SAMPLES_SECONDS = 86_400.0
LATE_TOPIC = "keep_warm late"


class _Replaced(Exception):
    """The run was reset or refreshed, so its pages are to be loaded afresh."""


class KeepWarmSession:
    """Crawls, keeps the map's pages warm, and crawls again whenever the seeds are due."""

    def __init__(
        self,
        session: WorkerSession,
        thread: StoreThread,
        services: Services,
        crawl: Crawl,
        warmer: PageWarmer,
        finish_pass: Callable[[], RunOutcome],
        say: Callable[[str], None],
    ) -> None:
        assert services.policy.cache is not None
        assert services.policy.cache.keep_warm is not None
        self._check_every = services.policy.cache.keep_warm.check_every
        self._run_id, self._worker_id = session.run_id, session.worker_id
        self._thread = thread
        self._services = services
        self._crawl = crawl
        self._warmer = warmer
        self._finish_pass = finish_pass
        self._say = say
        self._is_late = False
        self._blocklist_edits: int | None = None
        self._has_waiting_pages = False

    async def run(self) -> None:
        """Go on until cancelled, or until an exception ends the run."""
        while True:
            try:
                async with asyncio.TaskGroup() as tasks:
                    renewer = Renewer(
                        self._run_id, self._thread, self._services, self._warmer, tasks
                    )
                    tasks.create_task(self._keep_saving(renewer))
                    await self._crawl_and_keep(renewer)
            except* _Replaced:
                logger.warning("the run was reset or refreshed: reading its seeds again")

    async def _crawl_and_keep(self, renewer: Renewer) -> None:
        epoch, _ = await self._thread.read(self._epoch_and_role)
        await self._crawl_once(renewer)
        renewer.is_crawling = False
        await self._check_role(epoch)
        await self._thread.run(self._end_first_pass)
        async with self._leases():
            while not await self._check_role(epoch):  # noqa: ASYNC110
                await asyncio.sleep(ROLE_CHECK_SECONDS)
        await renewer.load()
        self._say(f"Keeping {renewer.page_count:,} pages warm, until this process is stopped")
        while True:
            async with self._leases(), _in_background(self._keep_judging(renewer)):
                await self._wait_for_seeds(renewer, epoch)
            await self._thread.write(self._reopen_seeds)
            async with _in_background(self._judge_during_crawl(renewer)):
                await self._crawl_once(renewer)
            renewer.is_crawling = False
            await renewer.load()

    async def _crawl_once(self, renewer: Renewer) -> None:
        async with _in_background(self._keep_loading(renewer)):
            await self._crawl.run()

    def _leases(self) -> AbstractAsyncContextManager[None]:
        """A crawl keeps the leases itself."""
        return _in_background(self._crawl.leases.keep(is_idle=True))

    async def _keep_loading(self, renewer: Renewer) -> None:
        """Pages may expire before the crawl has ended."""
        while True:
            began = time.monotonic()
            if (await self._thread.read(self._epoch_and_role))[1]:
                await renewer.load()
            await asyncio.sleep(max(TICK_SECONDS, (time.monotonic() - began) * REST_PER_SCAN))

    async def _keep_saving(self, renewer: Renewer) -> None:
        try:
            while True:
                await asyncio.sleep(TICK_SECONDS)
                await self._follow_blocklist(renewer)
                await renewer.save()
        finally:
            with suppress(StoreError):
                await renewer.save()

    async def _follow_blocklist(self, renewer: Renewer) -> None:
        run = await self._thread.read(load_run, self._run_id)
        if run and run.blocklist_edits != self._blocklist_edits:
            self._blocklist_edits = run.blocklist_edits
            await renewer.load_blocklist()
            counts = await self._thread.read(load_status_counts, self._run_id)
            self._has_waiting_pages = any(each.status == Status.WAITING for each in counts)

    async def _judge_during_crawl(self, renewer: Renewer) -> None:
        """A short one need not slow the renewals, and its seeds have yet to show their problems."""
        await asyncio.sleep(SHORT_CRAWL_SECONDS)
        renewer.is_crawling = True
        await self._keep_judging(renewer)

    async def _keep_judging(self, renewer: Renewer) -> None:
        while True:
            await renewer.save()
            await renewer.load_blocklist()
            late = 0 if self._services.throttle.limits.is_resting else renewer.count_late()
            await self._thread.run(partial(self._judge, late, renewer.page_count))
            await asyncio.sleep(max(self._check_every, renewer.page_count * JUDGE_SECONDS_PER_PAGE))

    async def _wait_for_seeds(self, renewer: Renewer, epoch: int | None) -> None:
        usual = max(
            self._check_every * CHECKS_BETWEEN_SEEDS, renewer.page_count * SEED_SECONDS_PER_PAGE
        )
        end = time.monotonic() + (self._services.policy.schedule.crawl_interval or usual)
        while True:
            await asyncio.sleep(ROLE_CHECK_SECONDS)
            await self._check_role(epoch)
            if time.monotonic() >= end or self._has_waiting_pages:
                self._has_waiting_pages = False
                return

    async def _check_role(self, epoch: int | None) -> bool:
        current, is_leader = await self._thread.read(self._epoch_and_role)
        if current != epoch:
            raise _Replaced
        return is_leader

    def _epoch_and_role(self, connection: Connection) -> tuple[int | None, bool]:
        """Return the run's epoch, and whether this is its oldest worker, which alone renews."""
        run = load_run(connection, self._run_id)
        living = RunQueue(self._thread.store, connection).living[self._run_id]
        return run.epoch if run else None, bool(living) and living[0].id == self._worker_id

    def _end_first_pass(self) -> None:
        with self._thread.store.read() as connection:
            run = load_run(connection, self._run_id)
        if run and run.keep_state is None:
            outcome = self._finish_pass()
            if outcome.event is RunEvent.FAIL:
                raise CannotGoOn(outcome.reason or "")

    def _reopen_seeds(self, connection: Connection) -> None:
        unread_seeds(connection, self._run_id)
        for variant in load_variants(connection, self._run_id):
            set_stage(connection, self._run_id, variant.id, Stage.JUDGED)

    def _judge(self, late: int, pages: int) -> None:
        """Store whether the cache is as warm as required, and say what has changed."""
        store, run_id = self._thread.store, self._run_id
        record_warmth(store, self._services.policy, run_id)
        report = report_run(store, run_id)
        missed = shortfall(store, self._services.policy.cache, run_id)
        state = KeepState.COLD if missed else KeepState.WARM
        if missed and report.keep_state != state:
            logger.warning("the cache is cold: %s", missed)
        elif not missed and report.keep_state == KeepState.COLD:
            self._say("The cache is warm again")
        notice = (
            f"The limits do not allow keeping every page warm: {late:,} of {pages:,} have expired "
            "and wait, while the most visited go first. Allow more under impact, or cache longer"
        )
        hosts = list(self._services.throttle.slots.hosts.values())
        if held := next((host for host in hosts if host.breaker.hold.is_tripped), None):
            notice = f"{late:,} of {pages:,} pages have expired, as {held.name} is held: "
            notice += held.breaker.hold.cause
        if late and not self._is_late:
            logger.warning("%s", notice)
        self._is_late = bool(late)
        with store.write() as connection:
            run = load_run(connection, run_id)
            if run and run.status == RunStatus.PROCESSING:
                update_run(connection, run_id, reason=missed and f"cold: {missed}")
            update_run(connection, run_id, keep_state=state)
            remove_notice(connection, run_id, LATE_TOPIC)
            save_notices(connection, run_id, {LATE_TOPIC: notice} if late else {})
            trim_samples(connection, run_id, time.time() - SAMPLES_SECONDS)


@asynccontextmanager
async def _in_background(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    """Run endless work for as long as the block lasts."""
    async with asyncio.TaskGroup() as group:
        task = group.create_task(work)
        yield
        task.cancel()
