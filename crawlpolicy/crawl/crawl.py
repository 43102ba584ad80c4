"""One process's work on a run: variant after variant, from wherever the run stands."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from crawlpolicy.causes import REFRESH_TOPIC
from crawlpolicy.crawl.cluster.slot_leases import LeaseManager
from crawlpolicy.crawl.config import CrawlConfig, load_labels
from crawlpolicy.crawl.frontier.frontier import REBALANCE_SECONDS, Frontier
from crawlpolicy.crawl.frontier.writer import BatchWriter, RunEnded
from crawlpolicy.crawl.map.lastmod import uses_lastmod
from crawlpolicy.crawl.map.transaction import MapTransaction, RunReset
from crawlpolicy.crawl.seeding.date_checks import fall_back_on_delay, queue_sample
from crawlpolicy.crawl.seeding.loader import SeedLoader
from crawlpolicy.crawl.seeding.rejudge import rejudge_map
from crawlpolicy.crawl.seeding.sitemaps import ENTRY_COUNTER
from crawlpolicy.crawl.seeding.top_pages import TopPages, read_top_pages
from crawlpolicy.crawl.seeding.unlisted import settle_unlisted
from crawlpolicy.crawl.seeds import register_seeds
from crawlpolicy.fetch.services import Services
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.budgets import clear_charges
from crawlpolicy.store.map.queues import waiting_queues
from crawlpolicy.store.map.seeds import unread_seeds
from crawlpolicy.store.map.variants import (
    VariantRow,
    begin_variants,
    load_variants,
    set_stage,
    stage_of,
)
from crawlpolicy.store.runs.notices import remove_notice
from crawlpolicy.store.runs.runs import load_run, touch_run, update_run
from crawlpolicy.store.site.robots import load_robots, save_robots
from crawlpolicy.store.states import UNFINISHED, Stage
from crawlpolicy.store.thread import StoreThread

if TYPE_CHECKING:
    from crawlpolicy.sync.documents import DocumentStore

logger = logging.getLogger(__name__)


class Crawl:
    """Takes the frontier through a run's variants, and each variant through its stages."""

    def __init__(
        self, run_id: int, worker_id: int, thread: StoreThread, services: Services
    ) -> None:
        self._run_id = run_id
        self._worker_id = worker_id
        self._thread = thread
        self._services = services
        self._policy = policy = services.policy
        self._variants = variants_of(policy)
        self._logs: dict[int, TopPages] = {}
        self.document_store: DocumentStore | None = None
        if policy.sync:
            from crawlpolicy.sync import documents, settings

            folder = settings.folder_of(policy, policy.sync)
            self.document_store = documents.DocumentStore(thread.store, policy.name, folder)
        self.before_crawl: Callable[[CrawlConfig], Awaitable[None]] | None = None
        """Called once before the first variant. It may send requests, and reopen variants."""
        self.frontier = Frontier(thread, services)
        self.leases = LeaseManager(run_id, worker_id, thread, services.throttle)

    async def run(self, *, seeds_only: bool = False) -> None:
        """Crawl until nothing is left. An early end is an exception, such as `RunEnded`."""
        while not await self._run_until_reset(seeds_only):
            logger.warning("the run was reset or refreshed: reading its seeds again")

    async def _run_until_reset(self, seeds_only: bool) -> bool:
        try:
            if self.document_store and self._policy.sync:
                size = self._policy.sync.chunks.size
                await self._thread.run(partial(self.document_store.set_chunk_size, size))
                await self._thread.run(self.document_store.find_stale_files)
            config, variants = await self._thread.run(self._prepare)
            async with asyncio.TaskGroup() as group:
                renewal = group.create_task(self.leases.keep())
                if self.before_crawl and not seeds_only:
                    step, self.before_crawl = self.before_crawl, None
                    await step(config)
                    variants = await self._thread.read(load_variants, self._run_id)
                self._logs = await self._read_logs(config, variants)
                is_new = not Stage(variants[0].stage).has_reached(Stage.SEEDED)
                if self._logs and is_new and len(variants) > 1 and not seeds_only:
                    await self._crawl_top_pages(config)
                for variant in variants[: 1 if seeds_only else None]:
                    if variant.stage != Stage.DONE:
                        await self._run_variant(config, variant, seeds_only)
                while not seeds_only and (reopened := await self._thread.read(self._reopened)):
                    await self._run_variant(config, reopened, seeds_only)
                renewal.cancel()
        except ExceptionGroup as error:
            cause = first_cause(error)
            if isinstance(cause, RunReset):
                return False
            raise cause from cause.__cause__
        return True

    def _reopened(self, connection: Connection) -> VariantRow | None:
        """Return a finished variant whose URLs a person has since taken off the blocklist."""
        variants = load_variants(connection, self._run_id)
        return next((v for v in variants if waiting_queues(connection, self._run_id, v.id)), None)

    def _prepare(self) -> tuple[CrawlConfig, list[VariantRow]]:
        with self._thread.store.write(is_long=True) as connection:
            return self._make_config(connection)

    def _make_config(self, connection: Connection) -> tuple[CrawlConfig, list[VariantRow]]:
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
            remove_notice(connection, run.id, REFRESH_TOPIC)
            update_run(connection, run.id, fingerprint=self._policy.source.fingerprint)
        seeds = register_seeds(connection, run.id, self._policy)
        self._services.identity.trust(f"{origin}/" for origin in seeds.listed.origins)
        self._services.robots.set_seeds(seeds.listed)
        load_labels(connection, self._policy, self._services.scope)
        config = CrawlConfig(
            run, self._worker_id, self._policy, self._services.operator, seeds, self._services.scope
        )
        return config, load_variants(connection, run.id)

    async def _read_logs(
        self, config: CrawlConfig, variants: list[VariantRow]
    ) -> dict[int, TopPages]:
        if all(Stage(variant.stage).has_reached(Stage.SEEDED) for variant in variants):
            return {}
        own_agent = f"{self._policy.fetch.agent}/"
        return {
            seed.id: await asyncio.to_thread(read_top_pages, seed.access_log, own_agent)
            for seed in config.seeds.of_kind(lambda seed: seed.access_log)
            if seed.access_log
        }

    async def _crawl_top_pages(self, config: CrawlConfig) -> None:
        """Crawl the access logs' pages in every variant, before any other seed is read."""
        frontier, writer = self.frontier, self.frontier.writer
        for position, variant in enumerate(self._variants):
            documents = None if position else self.document_store
            transaction = MapTransaction(self._thread.store, config, variant, documents)
            frontier.begin(transaction)
            await self._once_for_all(Stage.JUDGED, partial(rejudge_map, writer, transaction))
            transaction.admission.follows_pagination = False
            await self._services.identity.become(variant)
            loader = SeedLoader(writer, transaction, self._services)
            await frontier.crawl(partial(loader.load_top_pages, self._logs), self.leases.liveness)

    async def _run_variant(self, config: CrawlConfig, stored: VariantRow, seeds_only: bool) -> None:
        variant, earlier = self._variants[stored.position], self._variants[: stored.position]
        if len(self._variants) > 1:
            logger.info("variant %d of %d: %s", len(earlier) + 1, len(self._variants), variant.name)
        transaction = MapTransaction(
            self._thread.store, config, variant, None if earlier else self.document_store
        )
        frontier, writer, liveness = self.frontier, self.frontier.writer, self.leases.liveness
        frontier.begin(transaction)
        loader = SeedLoader(writer, transaction, self._services)
        await self._once_for_all(Stage.JUDGED, partial(rejudge_map, writer, transaction))
        await self._services.identity.become(variant)

        async def load() -> None:
            await loader.load_top_pages(self._logs)
            await (loader.copy_seeds(earlier) if earlier else loader.load_seeds())
            await settle_unlisted(writer, transaction)

        load_once = partial(self._once_for_all, Stage.SEEDED, load)
        if seeds_only:
            await load_once()
            return
        if uses_lastmod(config):
            await load_once()  # No page can be judged until its date is known.
        await frontier.crawl(load_once, liveness)
        if transaction.document_store:
            await frontier.crawl(loader.load_known_pages, liveness)
        for check in (queue_sample, fall_back_on_delay) if uses_lastmod(config) else ():
            await frontier.crawl(partial(writer.transact, partial(check, transaction)), liveness)
        if transaction.ranking:
            await writer.transact(transaction.ranking.rank)
        await _reach(writer, Stage.DONE)

    async def _once_for_all(self, stage: Stage, step: Callable[[], Awaitable[None]]) -> None:
        """The run's oldest worker takes the variant to a stage, and the others wait for that."""
        frontier, writer = self.frontier, self.frontier.writer

        def is_reached(batch: MapBatch) -> bool:
            return stage_of(batch.connection, batch.run_id, batch.variant_id).has_reached(stage)

        while not await writer.transact(is_reached):
            if (
                writer.worker_count == 1
                or (await frontier.rebalance(self.leases.liveness)).is_leader
            ):
                await step()
                await _reach(writer, stage)
            else:
                await asyncio.sleep(REBALANCE_SECONDS)


class StoredRobots:
    """The copies of robots.txt files in the store."""

    def __init__(self, thread: StoreThread) -> None:
        self._thread = thread

    async def load(self, origin: str) -> tuple[bytes, float] | None:
        return await self._thread.read(load_robots, origin)

    async def save(self, origin: str, body: bytes, fetched_at: float) -> None:
        await self._thread.write(save_robots, origin, body, fetched_at)


async def _reach(writer: BatchWriter, stage: Stage) -> None:
    def note(batch: MapBatch) -> None:
        set_stage(batch.connection, batch.run_id, batch.variant_id, stage)

    await writer.transact(note)


def first_cause(error: Exception) -> Exception:
    return first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
