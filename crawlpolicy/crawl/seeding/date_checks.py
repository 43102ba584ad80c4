"""Checking a sitemap's dates on a sample of the pages that they left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import nsmallest
from math import ceil

from crawlpolicy.crawl.map.lastmod import IN_SAMPLE, NOT_MOVED, dates_of
from crawlpolicy.crawl.map.transaction import MapTransaction
from crawlpolicy.crawl.seeding.sitemaps import ENTRY_COUNTER
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.budgets import load_used, save_used
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.states import Status
from crawlpolicy.urls import origin_of

SAMPLE_SHARE = 0.01
SMALLEST_SAMPLE = 5
ROWS_AT_ONCE = 2500


def queue_sample(transaction: MapTransaction, batch: MapBatch) -> None:
    """Queue some pages of each origin, once in a run: those longest unchecked, in random order."""
    counter = f"{ENTRY_COUNTER}sample of {batch.variant_id}"
    if load_used(batch.connection, batch.run_id, [counter])[counter]:
        return
    dates = dates_of(batch, transaction.config)
    candidates: defaultdict[str, list[tuple[float, int, int]]] = defaultdict(list)
    for rows in _left_out(batch):
        known = dates.load(row.url_id for row in rows)
        for row in rows:
            checked_at = known[row.url_id].checked_at if row.url_id in known else 0.0
            lot = key_of(f"{batch.run_id} {row.url}")
            candidates[origin_of(row.url)].append((checked_at, lot, row.url_id))
    sample = [
        url_id
        for pages in candidates.values()
        for *_, url_id in nsmallest(max(SMALLEST_SAMPLE, ceil(len(pages) * SAMPLE_SHARE)), pages)
    ]
    batch.load(sample)
    for row in filter(None, map(batch.get, sample)):
        row.reason = IN_SAMPLE
        transaction.admission.enqueue(row)
    save_used(batch.connection, batch.run_id, Counter({counter: len(sample)}))


def fall_back_on_delay(transaction: MapTransaction, batch: MapBatch) -> None:
    """Name the origins whose dates are wrong, and have the delay judge their pages."""
    wrong = dates_of(batch, transaction.config).wrongly_dated(batch.run_id)
    examples = {origin_of(url): url for url in wrong}
    notices = {
        f"lastmod {origin}": f"the sitemap's lastmod dates for {origin} are not trusted: {url} "
        "changed, but its date did not move. Falling back on recrawl's minimum_delay there"
        for origin, url in examples.items()
    }
    save_notices(batch.connection, batch.run_id, notices)
    for rows in _left_out(batch) if examples else ():
        for row in rows:
            if origin_of(row.url) in examples:
                row.reason = "its sitemap date is not trusted"
                transaction.admission.enqueue(row)


def _left_out(batch: MapBatch) -> Iterator[list[MapRow]]:
    after = 0
    while rows := batch.in_order(Status.SKIPPED, after, ROWS_AT_ONCE):
        yield [row for row in rows if row.reason == NOT_MOVED]
        after = rows[-1].seq
        batch.flush()
