"""One process's work on a run: variant after variant, from wherever the run stands."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial

from crawlpolicy.crawl.cluster.liveness import Deposed
from crawlpolicy.crawl.cluster.slot_leases import Keeper
from crawlpolicy.crawl.config import Course, load_labels
from crawlpolicy.crawl.frontier.frontier import SHARE_SECONDS, Frontier, Release
from crawlpolicy.crawl.frontier.writer import Journal, Recalled
from crawlpolicy.crawl.map.transaction import Ledger, Reset
from crawlpolicy.crawl.seeding.loader import Sower
from crawlpolicy.crawl.seeding.rejudge import review_map
from crawlpolicy.crawl.seeding.sitemaps import ENTRY_COUNTER
from crawlpolicy.crawl.seeds import enrol_seeds
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.errors import StoreError
from crawlpolicy.fetch.services import Network
from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.slots import Host
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.batch import Sheet
from crawlpolicy.store.map.budgets import clear_charges
from crawlpolicy.store.map.seeds import unread_seeds
from crawlpolicy.store.map.variants import (
    VariantRow,
    begin_variants,
    load_variants,
    set_stage,
    stage_of,
)
from crawlpolicy.store.runs.runs import load_run, take_pulse, update_run
from crawlpolicy.store.site.robots import load_robots, save_robots
from crawlpolicy.store.states import UNFINISHED, Stage
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.sync.documents import Shelf
from crawlpolicy.sync.recipes import folder_of

logger = logging.getLogger(__name__)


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
        self._worker_id = worker_id
        self._policy = policy
        self._operator = operator
        self._variants = variants_of(policy)
        self._seeds_only = False
        folder = folder_of(policy, policy.sync) if policy.sync else None
        self.shelf = Shelf(thread.store, policy.name, folder) if folder else None
        self._thread = thread
        self._network = network
        self.keeper = Keeper(run_id, worker_id, thread, network.traffic, self._after_trip)
        network.robots.copies = _StoredCopies(thread)
        self._releases: asyncio.Queue[Release | None] = asyncio.Queue()
        self._frontier: Frontier | None = None

    async def run(self, *, seeds_only: bool = False) -> None:
        """Crawl until nothing is left. An early end is an exception, such as Closed or Recalled."""
        self._seeds_only = seeds_only
        while not await self._run_until_reset():
            logger.warning("the run was reset or refreshed: reading its seeds again")

    def end_releases(self) -> None:
        self._releases.put_nowait(None)

    async def releases(self) -> AsyncIterator[Release]:
        while release := await self._releases.get():
            if self._frontier:
                await self._frontier.journal.room()
            yield release

    def note_answer(self, task: Task) -> None:
        """From now on a page counts as unwritten, however long it takes to read and convert."""
        if self._frontier:
            self._frontier.note_answer(task)

    def conclude(self, visit: Visit) -> Visit | None:
        return self._frontier.conclude(visit) if self._frontier else visit

    def record(self, visit: Visit) -> None:
        visit.is_recorded, visit.page = True, None
        if self._frontier:
            self._frontier.record(visit)

    async def written(self) -> None:
        if self._frontier:
            await self._frontier.journal.written()

    async def flush(self) -> None:
        """Write the visits that ended after the crawl did."""
        if self._frontier:
            # What cannot be written now is fetched again, and the worker says why.
            with suppress(Reset, Recalled, Deposed, StoreError):
                await self._frontier.journal.flush()

    def _after_trip(self, host: Host, trip: Trip) -> None:
        if self._frontier:
            self._frontier.after_trip(host, trip)

    async def _run_until_reset(self) -> bool:
        try:
            if self.shelf:
                await self._thread.run(self.shelf.take_stock)
            course, variants = await self._thread.run(self._prepare)
            async with asyncio.TaskGroup() as group:
                keeping = group.create_task(self.keeper.keep())
                for variant in variants[: 1 if self._seeds_only else None]:
                    if variant.stage != Stage.DONE:
                        await self._run_variant(course, variant)
                keeping.cancel()
        except ExceptionGroup as error:
            cause = first_cause(error)
            if isinstance(cause, Reset):
                return False
            raise cause from cause.__cause__
        return True

    def _prepare(self) -> tuple[Course, list[VariantRow]]:
        with self._thread.store.write(is_long=True) as connection:
            return self._set_course(connection)

    def _set_course(self, connection: Connection) -> tuple[Course, list[VariantRow]]:
        take_pulse(connection, self._run_id)
        run = load_run(connection, self._run_id)
        if run is None or run.status not in UNFINISHED:
            raise Recalled
        if run.fingerprint != self._policy.source.fingerprint:
            if run.fingerprint:
                logger.warning("the policy has changed: judging again what is waiting")
            begin_variants(connection, run.id, [variant.name for variant in self._variants])
            clear_charges(connection, run.id, keep_prefix=ENTRY_COUNTER)
            unread_seeds(connection, run.id)
            update_run(connection, run.id, fingerprint=self._policy.source.fingerprint)
        seeds = enrol_seeds(connection, run.id, self._policy)
        self._network.identity.trust(seed.listed.url for seed in seeds.values())
        load_labels(connection, self._policy, self._network.scope)
        course = Course(
            run, self._worker_id, self._policy, self._operator, seeds, self._network.scope
        )
        return course, load_variants(connection, run.id)

    async def _run_variant(self, course: Course, stored: VariantRow) -> None:
        variant, earlier = self._variants[stored.position], self._variants[: stored.position]
        if len(self._variants) > 1:
            logger.info("variant %d of %d: %s", len(earlier) + 1, len(self._variants), variant.name)
        ledger = Ledger(self._thread.store, course, variant, None if earlier else self.shelf)
        liveness, release = self.keeper.liveness, self._releases.put_nowait
        self._frontier = frontier = Frontier(self._thread, ledger, self._network, liveness, release)
        journal, sower = frontier.journal, Sower(frontier.journal, self._network)
        await _once_for_all(frontier, Stage.JUDGED, partial(review_map, journal))
        await self._network.identity.become(variant)
        read_seeds = partial(sower.sow_after, earlier) if earlier else sower.sow
        sow = partial(_once_for_all, frontier, Stage.SEEDED, read_seeds)
        if self._seeds_only:
            await sow()
            return
        await self._frontier.drain(sow)
        if ledger.shelf:
            await self._frontier.drain(sower.sow_known)
        if ledger.ranking:
            await journal.transact(ledger.ranking.rank)
        await _reach(journal, Stage.DONE)


class _StoredCopies:
    def __init__(self, thread: StoreThread) -> None:
        self._thread = thread

    async def load(self, origin: str) -> tuple[bytes, float] | None:
        return await self._thread.read(load_robots, origin)

    async def save(self, origin: str, body: bytes, fetched_at: float) -> None:
        await self._thread.write(save_robots, origin, body, fetched_at)


async def _once_for_all(
    frontier: Frontier, stage: Stage, step: Callable[[], Awaitable[None]]
) -> None:
    """The run's oldest worker takes the variant to a stage, and the others wait for that."""

    def is_reached(sheet: Sheet) -> bool:
        return stage_of(sheet.connection, sheet.run_id, sheet.variant_id).has_reached(stage)

    while not await frontier.journal.transact(is_reached):
        if frontier.journal.crew_size == 1 or (await frontier.take_share()).is_leader:
            await step()
            await _reach(frontier.journal, stage)
        else:
            await asyncio.sleep(SHARE_SECONDS)


async def _reach(journal: Journal, stage: Stage) -> None:
    def note(sheet: Sheet) -> None:
        set_stage(sheet.connection, sheet.run_id, sheet.variant_id, stage)

    await journal.transact(note)


def first_cause(error: Exception) -> Exception:
    return first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
