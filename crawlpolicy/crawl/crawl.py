"""One process's work on a run: variant after variant, from wherever the run stands."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial

from crawlpolicy.crawl.cluster.liveness import WorkerFenced
from crawlpolicy.crawl.cluster.slot_leases import LeaseManager
from crawlpolicy.crawl.config import CrawlConfig, load_labels
from crawlpolicy.crawl.frontier.frontier import REBALANCE_SECONDS, Frontier, ScheduledTask
from crawlpolicy.crawl.frontier.writer import BatchWriter, RunEnded
from crawlpolicy.crawl.map.transaction import MapTransaction, RunReset
from crawlpolicy.crawl.seeding.loader import SeedLoader
from crawlpolicy.crawl.seeding.rejudge import rejudge_map
from crawlpolicy.crawl.seeding.sitemaps import ENTRY_COUNTER
from crawlpolicy.crawl.seeds import register_seeds
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.errors import StoreError
from crawlpolicy.fetch.services import Network
from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.slots import HostSlot
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.budgets import clear_charges
from crawlpolicy.store.map.seeds import unread_seeds
from crawlpolicy.store.map.variants import (
    VariantRow,
    begin_variants,
    load_variants,
    set_stage,
    stage_of,
)
from crawlpolicy.store.runs.runs import load_run, touch_run, update_run
from crawlpolicy.store.site.robots import load_robots, save_robots
from crawlpolicy.store.states import UNFINISHED, Stage
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.settings import folder_of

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
        self.document_store = DocumentStore(thread.store, policy.name, folder) if folder else None
        self._thread = thread
        self._network = network
        self.leases = LeaseManager(run_id, worker_id, thread, network.throttle, self._after_trip)
        network.robots.copies = _StoredCopies(thread)
        self._releases: asyncio.Queue[ScheduledTask | None] = asyncio.Queue()
        self._frontier: Frontier | None = None

    async def run(self, *, seeds_only: bool = False) -> None:
        """Crawl until nothing is left. An early end is an exception, such as Closed or Recalled."""
        self._seeds_only = seeds_only
        while not await self._run_until_reset():
            logger.warning("the run was reset or refreshed: reading its seeds again")

    def end_releases(self) -> None:
        self._releases.put_nowait(None)

    async def releases(self) -> AsyncIterator[ScheduledTask]:
        while release := await self._releases.get():
            if self._frontier:
                await self._frontier.writer.room()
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
            await self._frontier.writer.written()

    async def flush(self) -> None:
        """Write the visits that ended after the crawl did."""
        if self._frontier:
            # What cannot be written now is fetched again, and the worker says why.
            with suppress(RunReset, RunEnded, WorkerFenced, StoreError):
                await self._frontier.writer.flush()

    def _after_trip(self, host: HostSlot, trip: Trip) -> None:
        if self._frontier:
            self._frontier.after_trip(host, trip)

    async def _run_until_reset(self) -> bool:
        try:
            if self.document_store:
                await self._thread.run(self.document_store.find_stale_files)
            config, variants = await self._thread.run(self._prepare)
            async with asyncio.TaskGroup() as group:
                keeping = group.create_task(self.leases.keep())
                for variant in variants[: 1 if self._seeds_only else None]:
                    if variant.stage != Stage.DONE:
                        await self._run_variant(config, variant)
                keeping.cancel()
        except ExceptionGroup as error:
            cause = first_cause(error)
            if isinstance(cause, RunReset):
                return False
            raise cause from cause.__cause__
        return True

    def _prepare(self) -> tuple[CrawlConfig, list[VariantRow]]:
        with self._thread.store.write(is_long=True) as connection:
            return self._set_config(connection)

    def _set_config(self, connection: Connection) -> tuple[CrawlConfig, list[VariantRow]]:
        touch_run(connection, self._run_id)
        run = load_run(connection, self._run_id)
        if run is None or run.status not in UNFINISHED:
            raise RunEnded
        if run.fingerprint != self._policy.source.fingerprint:
            if run.fingerprint:
                logger.warning("the policy has changed: judging again what is waiting")
            begin_variants(connection, run.id, [variant.name for variant in self._variants])
            clear_charges(connection, run.id, keep_prefix=ENTRY_COUNTER)
            unread_seeds(connection, run.id)
            update_run(connection, run.id, fingerprint=self._policy.source.fingerprint)
        seeds = register_seeds(connection, run.id, self._policy)
        self._network.identity.trust(seed.listed.url for seed in seeds.values())
        load_labels(connection, self._policy, self._network.scope)
        config = CrawlConfig(
            run, self._worker_id, self._policy, self._operator, seeds, self._network.scope
        )
        return config, load_variants(connection, run.id)

    async def _run_variant(self, config: CrawlConfig, stored: VariantRow) -> None:
        variant, earlier = self._variants[stored.position], self._variants[: stored.position]
        if len(self._variants) > 1:
            logger.info("variant %d of %d: %s", len(earlier) + 1, len(self._variants), variant.name)
        transaction = MapTransaction(
            self._thread.store, config, variant, None if earlier else self.document_store
        )
        liveness, release = self.leases.liveness, self._releases.put_nowait
        self._frontier = frontier = Frontier(
            self._thread, transaction, self._network, liveness, release
        )
        writer, sower = frontier.writer, SeedLoader(frontier.writer, self._network)
        await _once_for_all(frontier, Stage.JUDGED, partial(rejudge_map, writer))
        await self._network.identity.become(variant)
        read_seeds = partial(sower.sow_after, earlier) if earlier else sower.sow
        sow = partial(_once_for_all, frontier, Stage.SEEDED, read_seeds)
        if self._seeds_only:
            await sow()
            return
        await self._frontier.drain(sow)
        if transaction.document_store:
            await self._frontier.drain(sower.sow_known)
        if transaction.ranking:
            await writer.transact(transaction.ranking.rank)
        await _reach(writer, Stage.DONE)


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

    def is_reached(batch: MapBatch) -> bool:
        return stage_of(batch.connection, batch.run_id, batch.variant_id).has_reached(stage)

    while not await frontier.writer.transact(is_reached):
        if frontier.writer.worker_count == 1 or (await frontier.take_share()).is_leader:
            await step()
            await _reach(frontier.writer, stage)
        else:
            await asyncio.sleep(REBALANCE_SECONDS)


async def _reach(writer: BatchWriter, stage: Stage) -> None:
    def note(batch: MapBatch) -> None:
        set_stage(batch.connection, batch.run_id, batch.variant_id, stage)

    await writer.transact(note)


def first_cause(error: Exception) -> Exception:
    return first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
