"""Putting a run's seeds on its map."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from crawlpolicy.crawl.frontier.writer import BatchWriter
from crawlpolicy.crawl.map.admission import NO_SEED, Discovery
from crawlpolicy.crawl.map.lastmod import uses_lastmod
from crawlpolicy.crawl.map.transaction import MapTransaction
from crawlpolicy.crawl.seeding.sitemaps import SitemapReader
from crawlpolicy.crawl.seeding.top_pages import TopPages
from crawlpolicy.crawl.seeds import Seed
from crawlpolicy.fetch.services import Services
from crawlpolicy.policy.variants import Variant
from crawlpolicy.scope.seeds import Sitemap
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.queues import queue_origins
from crawlpolicy.store.map.ranks import top_priority
from crawlpolicy.store.map.seeds import update_seeds
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.states import Stage, Status
from crawlpolicy.urls import origin_of

SEEDS_AT_ONCE = 2500
SITEMAP_READERS = 4


class SeedLoader:
    """Admits the URLs at which one variant's crawl starts."""

    def __init__(
        self, writer: BatchWriter, transaction: MapTransaction, services: Services
    ) -> None:
        self._writer = writer
        self._transaction = transaction
        self._config = transaction.config
        self._services = services

    async def load_seeds(self) -> None:
        """Read the seeds that are not yet read."""
        seeds = self._config.seeds
        pages = (seed for seed in seeds.of_kind(lambda seed: seed.is_page) if not seed.is_read)
        while some := await asyncio.to_thread(list, islice(pages, SEEDS_AT_ONCE)):
            await self._writer.transact(partial(self._admit, some))
        unread = (seed for seed in seeds.of_kind(lambda seed: seed.sitemap) if not seed.is_read)
        sitemaps = ((seed, seed.sitemap) for seed in unread if seed.sitemap)
        async with asyncio.TaskGroup() as group:
            for _ in range(SITEMAP_READERS):
                group.create_task(self._read(sitemaps))

    async def load_top_pages(self, logs: Mapping[int, TopPages]) -> None:
        """Admit the pages of the access logs, given by seed, ahead of all others."""
        for seed_id, top in logs.items():
            seed = self._config.seeds[seed_id]
            way = (Source.LOGGED, 0, seed.id, seed.listed.follow_links)
            found = [
                Discovery(url, *way, priority=top_priority(n)) for n, url in enumerate(top.urls)
            ]
            for start in range(0, len(found), SEEDS_AT_ONCE):
                await self._writer.transact(
                    partial(self._admit_top, found[start : start + SEEDS_AT_ONCE])
                )
            await self._writer.transact(partial(_mark_read, [seed], _in_short(top.problems)))

    def _admit_top(self, discoveries: Sequence[Discovery], batch: MapBatch) -> None:
        admission = self._transaction.admission
        rows = admission.admit(batch, discoveries)
        # Those that were fetched ahead of the rest have not had their pagination followed.
        batch.load(row.redirect_id for row in rows if row.redirect_id)
        rows += filter(None, [batch.get(row.redirect_id) for row in rows if row.redirect_id])
        admission.follow_stored_links(batch, [row for row in rows if row.status == Status.FETCHED])

    async def copy_seeds(self, earlier: Sequence[Variant]) -> None:
        """Take over the seeds from earlier variants; for a member, all that the guests found."""
        guests = [variant for variant in earlier if not variant.role]
        takes_all = bool(guests and self._transaction.variant.role)
        ids = [key_of(variant.name) for variant in (guests if takes_all else earlier[:1])]
        for status in Status:
            after: int | None = 0
            while after is not None:
                after = await self._writer.transact(
                    partial(self._copy, ids, takes_all, status, after)
                )

    def _copy(
        self, ids: list[int], takes_all: bool, status: Status, after: int, batch: MapBatch
    ) -> int | None:
        rows = batch.of_others(ids, status, after, SEEDS_AT_ONCE)
        discoveries = []
        for row in rows:
            seed = self._config.seeds.get(row.seed_id)
            if seed and (row.source == Source.LISTED or row.in_sitemap):
                source = Source.LISTED if row.source == Source.LISTED else Source.SITEMAP
                discoveries.append(
                    Discovery(row.url, source, 0, seed.id, row.follow, row.found_on_id)
                )
            elif seed and takes_all and row.admitted:
                way = (row.depth, seed.id, row.follow, row.found_on_id)
                discoveries.append(Discovery(row.url, Source(row.source), *way))
        dates = {row.url_id: row.lastmod for row in rows}
        for copy in self._transaction.admission.admit(batch, discoveries):
            copy.lastmod = dates.get(copy.url_id, copy.lastmod)
        return rows[-1].seq if rows else None

    async def load_known_pages(self) -> None:
        """Ask directly for the pages that have a document, but that nothing has led to."""
        config = self._config

        def unmet(batch: MapBatch) -> list[str]:
            documents = Documents(batch.connection, config.policy.name)
            # An origin that this run has no business with is no longer the policy's.
            origins = queue_origins(batch.connection, batch.run_id)
            origins.update(config.seeds.listed.origins)
            urls = documents.not_on_map(batch.run_id, batch.variant_id)
            return [url for url in urls if origin_of(url) in origins]

        urls = await self._writer.transact(unmet)
        discoveries = [Discovery(url, Source.KNOWN, 0, NO_SEED, False) for url in urls]
        for start in range(0, len(discoveries), SEEDS_AT_ONCE):
            some = discoveries[start : start + SEEDS_AT_ONCE]
            await self._writer.transact(
                partial(self._transaction.admission.admit, discoveries=some)
            )

    def _admit(self, seeds: Sequence[Seed], batch: MapBatch) -> None:
        discoveries = [
            Discovery(s.listed.url, Source.LISTED, 0, s.id, s.listed.follow_links) for s in seeds
        ]
        self._transaction.admission.admit(batch, discoveries)
        _mark_read(seeds, None, batch)

    async def _read(self, sitemaps: Iterator[tuple[Seed, Sitemap.Params]]) -> None:
        for seed, params in sitemaps:
            reader = SitemapReader(
                seed,
                params,
                self._writer,
                self._transaction.admission,
                self._services,
                dates=uses_lastmod(self._config),
            )
            await reader.read()
            await self._writer.transact(partial(_mark_read, [seed], _in_short(reader.problems)))


def _mark_read(seeds: Sequence[Seed], reason: str | None, batch: MapBatch) -> None:
    ids = (seed.id for seed in seeds)
    update_seeds(batch.connection, batch.run_id, ids, stage=Stage.SEEDED, reason=reason)


def _in_short(problems: list[str]) -> str | None:
    if len(problems) > 1:
        return f"{problems[0]}, and {len(problems) - 1:,} more"
    return problems[0] if problems else None
