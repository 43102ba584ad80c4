"""Writing the results of single pages to a run's map, in place."""

from collections import defaultdict
from collections.abc import Iterable

from crawlpolicy.crawl.map.admission import NO_SEED
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.database import Connection
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.variants import load_variants
from crawlpolicy.store.runs.runs import touch_run, update_run
from crawlpolicy.store.site.urls import save_urls
from crawlpolicy.store.states import VISITED, Stage, Status
from crawlpolicy.warming.sender import WarmResult


def save_results(
    connection: Connection, run_id: int, results: Iterable[WarmResult], *, new: str | None = None
) -> None:
    """Update the visited rows. A waiting row is left to the crawl, which must read its links.

    With `new`, a fetched page that a finished variant lacks is added, with that as its reason.
    """
    snapshot = touch_run(connection, run_id)
    if snapshot is None:
        return
    by_variant = defaultdict(list)
    for result in results:
        by_variant[result.variant].append(result)
    next_seq = snapshot.next_seq
    for variant in load_variants(connection, run_id):
        batch = MapBatch(connection, run_id, variant.id, next_seq)
        batch.load(key_of(result.url) for result in by_variant[variant.name])
        for result in by_variant[variant.name]:
            row = batch.get(url_id := key_of(result.url))
            if row and row.status in VISITED:
                _fill(connection, row, result)
            elif not row and new and variant.stage == Stage.DONE and result.cache:
                row = batch.add(url_id, result.url, Source.LINK, 0, NO_SEED)
                row.admitted, row.reason = True, new
                _fill(connection, row, result)
        batch.save()
        next_seq = batch.next_seq
    if next_seq != snapshot.next_seq:
        update_run(connection, run_id, next_seq=next_seq)


def _fill(connection: Connection, row: MapRow, result: WarmResult) -> None:
    if result.reason:
        row.reason, row.rule = result.reason, None
    elif row.status not in (Status.FETCHED, Status.SKIPPED) or row.cache == "uncacheable":
        row.reason, row.rule = "asked again, to warm it", None
    row.status, row.http_status, row.cache = result.status, result.http_status, result.cache
    row.elapsed, row.fetched_at = result.elapsed, result.fetched_at
    row.expires_at, row.redirect_id = result.expires_at, None
    if result.tags:
        row.tags = " ".join(result.tags)
    if result.redirect:
        row.redirect_id = key_of(result.redirect)
        save_urls(connection, {row.redirect_id: result.redirect})
