"""Taking off the map what a sitemap no longer lists, when a run reads its seeds again.

A sitemap's unvisited entries are first set aside, so that none is fetched meanwhile. Reading the
sitemap admits those that it still lists. The rest then leave the map, or come back if the sitemap
could not be read.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial

from crawlpolicy.causes import REFRESH_TOPIC, UNLISTED, Cause
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.frontier.writer import BatchWriter
from crawlpolicy.crawl.map.admission import Discovery
from crawlpolicy.crawl.map.transaction import MapTransaction
from crawlpolicy.crawl.seeding.sitemaps import ENTRY_COUNTER
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.budgets import load_used, save_used
from crawlpolicy.store.map.queries import load_status_counts
from crawlpolicy.store.map.seeds import failed_seeds
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.states import Status

ROWS_AT_ONCE = 2000


def set_aside(batch: MapBatch, config: CrawlConfig, rows: Iterable[MapRow]) -> list[MapRow]:
    """Set aside the sitemap entries among unvisited rows, and return the other rows."""
    entries: list[MapRow] = []
    others: list[MapRow] = []
    for row in rows:
        is_entry = row.source == Source.SITEMAP and row.seed_id in config.seeds
        (entries if is_entry else others).append(row)
    _count_against_limits(batch, config, [row for row in entries if row.in_sitemap], -1)
    for row in entries:
        row.status, row.reason, row.rule, row.lastmod = Status.SKIPPED, UNLISTED, None, None
        row.admitted = row.in_sitemap = False
    return others


async def settle_unlisted(writer: BatchWriter, transaction: MapTransaction) -> None:
    """Once the seeds are read, deal with the entries that are still set aside."""
    failures = await writer.transact(_failed_seeds)
    after: int | None = 0
    while failures is not None and after is not None:
        after = await writer.transact(partial(_settle, transaction, failures, after))


def _failed_seeds(batch: MapBatch) -> dict[int, str] | None:
    """Return why each seed has failed, or nothing if no entry is set aside."""
    counts = load_status_counts(batch.connection, batch.run_id)
    if not any(c.cause == Cause.UNLISTED and c.variant_id == batch.variant_id for c in counts):
        return None
    return {s.id: s.reason for s in failed_seeds(batch.connection, batch.run_id) if s.reason}


def _settle(
    transaction: MapTransaction, failures: Mapping[int, str], after: int, batch: MapBatch
) -> int | None:
    rows = batch.in_order(Status.SKIPPED, after, ROWS_AT_ONCE)
    unlisted = [row for row in rows if row.reason == UNLISTED]
    batch.remove(row for row in unlisted if row.seed_id not in failures)
    if kept := [row for row in unlisted if row.seed_id in failures]:
        _restore(transaction, batch, kept)
        notice = f"The map keeps its earlier entries, as {failures[kept[0].seed_id]}"
        save_notices(batch.connection, batch.run_id, {REFRESH_TOPIC: notice})
    return rows[-1].seq if rows else None


def _restore(transaction: MapTransaction, batch: MapBatch, rows: list[MapRow]) -> None:
    config = transaction.config
    follows = {row.seed_id: config.seeds[row.seed_id].listed.follow_links for row in rows}
    found = [
        Discovery(row.url, Source.SITEMAP, 0, row.seed_id, follows[row.seed_id], row.found_on_id)
        for row in rows
    ]
    admitted = [row for row in transaction.admission.admit(batch, found) if row.admitted]
    _count_against_limits(batch, config, [row for row in admitted if not row.in_sitemap], 1)
    for row in admitted:
        row.in_sitemap = True
    batch.save()
    batch.remove(row for row in rows if row.reason == UNLISTED)  # A mutator has respelt these.


def _count_against_limits(
    batch: MapBatch, config: CrawlConfig, rows: list[MapRow], step: int
) -> None:
    seeds = filter(None, (config.seeds.get(row.seed_id) for row in rows))
    limited = (seed for seed in seeds if seed.sitemap and seed.sitemap.limit is not None)
    if counts := Counter(f"{ENTRY_COUNTER}{seed.first_of_entry}" for seed in limited):
        used = load_used(batch.connection, batch.run_id, counts)
        for name, count in counts.items():
            used[name] = max(used[name] + step * count, 0)
        save_used(batch.connection, batch.run_id, used)
