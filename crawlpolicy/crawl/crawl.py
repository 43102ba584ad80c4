"""One process's work on a run: variant after variant, from wherever the run stands."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress

from crawlpolicy.crawl.course import Course
from crawlpolicy.crawl.frontier import Frontier, Release
from crawlpolicy.crawl.journal import Journal, Recalled
from crawlpolicy.crawl.keeper import Keeper
from crawlpolicy.crawl.ledger import Ledger, Reset
from crawlpolicy.crawl.network import Network
from crawlpolicy.crawl.review import review_map
from crawlpolicy.crawl.seeds import enrol_seeds
from crawlpolicy.crawl.sitemaps import ENTRY_COUNTER
from crawlpolicy.crawl.sowing import Sower
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.host import Host
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.store.budgets import clear_charges
from crawlpolicy.store.database import Connection
from crawlpolicy.store.robots import load_robots, save_robots
from crawlpolicy.store.runs import load_run, take_pulse, update_run
from crawlpolicy.store.seeds import unread_seeds
from crawlpolicy.store.sheet import Sheet
from crawlpolicy.store.states import RunStatus, Stage
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.store.variants import VariantRow, begin_variants, load_variants, set_stage

logger = logging.getLogger(__name__)

GUEST = "guest"


class Crawl:
    def __init__(
        self,
        run_id: int,
        worker_id: int,
        policy: Policy,
        operator: Operator,
        thread: StoreThread,
        network: Network,
    ) -> None:
        self._run_id = run_id
        self._policy = policy
        self._operator = operator
        self._thread = thread
        self._network = network
        self.keeper = Keeper(run_id, worker_id, thread, network.traffic, self._after_trip)
        network.robots.copies = _StoredCopies(thread)
        self._releases: asyncio.Queue[Release | None] = asyncio.Queue()
        self._frontier: Frontier | None = None

    async def run(self) -> None:
        """Crawl until nothing is left. An early end is an exception, such as Closed or Recalled."""
        while not await self._run_until_reset():
            logger.warning("the run was reset: starting from the top")

    def end_releases(self) -> None:
        self._releases.put_nowait(None)

    async def releases(self) -> AsyncIterator[Release]:
        while release := await self._releases.get():
            if self._frontier:
                await self._frontier.journal.room()
            yield release

    def retry(self, visit: Visit) -> bool:
        return self._frontier is not None and self._frontier.retry(visit)

    def record(self, visit: Visit) -> None:
        visit.is_recorded = True
        if self._frontier:
            self._frontier.record(visit)

    async def written(self) -> None:
        if self._frontier:
            await self._frontier.journal.written()

    async def flush(self) -> None:
        """Write the visits that ended after the crawl did."""
        if self._frontier:
            with suppress(Reset, Recalled):
                await self._frontier.journal.flush()

    def _after_trip(self, host: Host, trip: Trip) -> None:
        if self._frontier:
            self._frontier.after_trip(host, trip)

    async def _run_until_reset(self) -> bool:
        try:
            course, variants = await self._thread.write(self._prepare)
            async with asyncio.TaskGroup() as group:
                keeping = group.create_task(self.keeper.keep())
                for variant in variants:
                    if variant.stage != Stage.DONE:
                        await self._run_variant(course, variant)
                keeping.cancel()
        except ExceptionGroup as error:
            cause = _first_cause(error)
            if isinstance(cause, Reset):
                return False
            raise cause from cause.__cause__
        return True

    def _prepare(self, connection: Connection) -> tuple[Course, list[VariantRow]]:
        take_pulse(connection, self._run_id)
        run = load_run(connection, self._run_id)
        if run is None or run.status != RunStatus.PROCESSING:
            raise Recalled
        if run.fingerprint != self._policy.source.fingerprint:
            if run.fingerprint:
                logger.warning("the policy has changed: judging again what is waiting")
            begin_variants(connection, run.id, [GUEST])
            clear_charges(connection, run.id, keep_prefix=ENTRY_COUNTER)
            unread_seeds(connection, run.id)
            update_run(connection, run.id, fingerprint=self._policy.source.fingerprint)
        seeds = enrol_seeds(connection, run.id, self._policy)
        course = Course(run, self._policy, self._operator, seeds, self._network.scope)
        return course, load_variants(connection, run.id)

    async def _run_variant(self, course: Course, variant: VariantRow) -> None:
        ledger = Ledger(self._thread.store, course, variant.name)
        self._frontier = Frontier(self._thread, ledger, self._network, self._releases.put_nowait)
        journal = self._frontier.journal
        if variant.stage == Stage.NEW:
            await review_map(journal)
            await _reach(journal, Stage.JUDGED)
        await self._frontier.drain(Sower(journal, self._network).sow)
        await _reach(journal, Stage.DONE)


class _StoredCopies:
    def __init__(self, thread: StoreThread) -> None:
        self._thread = thread

    async def load(self, origin: str) -> tuple[bytes, float] | None:
        return await self._thread.read(load_robots, origin)

    async def save(self, origin: str, body: bytes, fetched_at: float) -> None:
        await self._thread.write(save_robots, origin, body, fetched_at)


async def _reach(journal: Journal, stage: Stage) -> None:
    def note(sheet: Sheet) -> None:
        set_stage(sheet.connection, sheet.run_id, sheet.variant_id, stage)

    await journal.transact(note)


def _first_cause(error: Exception) -> Exception:
    return _first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
