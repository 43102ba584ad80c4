"""Checking, when a run resumes, that what it has warmed is still warm."""

import asyncio
import time
from collections.abc import Iterator
from functools import partial

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.transaction import MapTransaction
from crawlpolicy.fetch.services import Services
from crawlpolicy.policy.variants import Variant, variants_of
from crawlpolicy.store.database import Connection
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.variants import set_stage, stage_of
from crawlpolicy.store.map.warmth import WarmPage, expire_pages, sample_warm_pages
from crawlpolicy.store.runs.notices import load_notices, save_notices
from crawlpolicy.store.runs.runs import load_run, update_run
from crawlpolicy.store.states import VISITED, Stage
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.warming.sender import PageWarmer

SAMPLE_SIZE = 5
ROWS_AT_ONCE = 2000
AGE_TOLERANCE = 2.0
"""`Age` is in whole seconds, and a response takes time to arrive."""
_COOLED = "cooled"


class ResumeCheck:
    """Sends pages back to the queue if the cache has lost them, or is another one."""

    def __init__(self, thread: StoreThread, services: Services, warmer: PageWarmer) -> None:
        self._thread = thread
        self._services = services
        self._warmer = warmer

    async def run(self, config: CrawlConfig) -> None:
        cache, run_id = config.policy.cache, config.run_id
        if cache is None:
            return
        variants, node = variants_of(config.policy), _only_node(config)
        run = await self._thread.read(load_run, run_id)
        if run and run.server_ip not in (None, node):
            for variant in variants:
                await self._warm_again(config, variant, "asked again, at another node")
            notice = "The run resumed at another node, so every page was requested again"
            await self._thread.write(save_notices, run_id, {"node": notice})
        elif cache.verify:
            async with asyncio.TaskGroup() as group:
                watch = group.create_task(self._services.throttle.watch())
                cooled = [each for each in variants if await self._has_cooled(run_id, each)]
                watch.cancel()
            if cooled:
                await self._after_cooling(config, cooled)
        await self._thread.write(partial(update_run, server_ip=node), run_id)

    async def _has_cooled(self, run_id: int, variant: Variant) -> bool:
        sample = await self._thread.read(
            sample_warm_pages, run_id, key_of(variant.name), SAMPLE_SIZE
        )
        for page in sample:
            if await self._was_lost(page, variant):
                return True
        return False

    async def _was_lost(self, page: WarmPage, variant: Variant) -> bool:
        pause = time.time() - page.fetched_at
        result = await self._warmer.warm(page.url, variant, refresh=False, verify=False)
        # A copy that is younger than ours was fetched for a visitor, after ours was lost.
        is_refilled = result.age is not None and result.age < pause - AGE_TOLERANCE
        return is_refilled or result.cache is not CacheStatus.HIT

    async def _after_cooling(self, config: CrawlConfig, variants: list[Variant]) -> None:
        """Go back only once, or a run that rests longer than its pages live would never end."""
        if await self._thread.read(load_notices, config.run_id, _COOLED):
            ids = [key_of(variant.name) for variant in variants]
            await self._thread.write(expire_pages, config.run_id, ids, time.time())
            return
        for variant in variants:
            await self._warm_again(config, variant, "asked again: the cache lost pages in a pause")
        notice = "The cache lost pages while the run was paused, so they were requested again"
        await self._thread.write(save_notices, config.run_id, {_COOLED: notice})

    async def _warm_again(self, config: CrawlConfig, variant: Variant, reason: str) -> None:
        transaction = MapTransaction(self._thread.store, config, variant)

        def requeue(batch: MapBatch) -> bool:
            _reopen(batch.connection, batch.run_id, batch.variant_id)
            rows = list(_some_visited(batch))
            for row in rows:
                row.cache = row.expires_at = row.http_status = row.redirect_id = None
                row.reason, row.rule = reason, None
                transaction.admission.enqueue(row)
            return bool(rows)

        while (await self._thread.run(partial(transaction.run, requeue))).result:
            pass


def _some_visited(batch: MapBatch) -> Iterator[MapRow]:
    for status in sorted(VISITED):
        yield from batch.in_order(status, 0, ROWS_AT_ONCE)


def _reopen(connection: Connection, run_id: int, variant_id: int) -> None:
    if stage_of(connection, run_id, variant_id) is Stage.DONE:
        set_stage(connection, run_id, variant_id, Stage.SEEDED)


def _only_node(config: CrawlConfig) -> str:
    """Several nodes need no record, since each is part of its variants' names."""
    nodes = config.policy.fetch.model_dump(mode="json", include={"server_ip"})["server_ip"] or []
    return nodes if isinstance(nodes, str) else str(nodes[0]) if len(nodes) == 1 else ""
