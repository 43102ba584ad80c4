"""Judging a run's map again, after its policy has changed."""

from functools import partial

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.frontier.writer import BatchWriter
from crawlpolicy.crawl.map.admission import Discovery
from crawlpolicy.crawl.map.dequeue import charge_again
from crawlpolicy.crawl.map.transaction import MapTransaction
from crawlpolicy.crawl.seeding.unlisted import set_aside
from crawlpolicy.scope.verdict import ASSET_SOURCES, Source, Verdict
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.states import VISITED, Status

ROWS_AT_ONCE = 2000


async def rejudge_map(writer: BatchWriter, transaction: MapTransaction) -> None:
    """What was not fetched gets a new verdict, and what was has its links offered again."""
    for status in (Status.SKIPPED, Status.BLOCKLISTED, Status.WAITING, *sorted(VISITED)):
        after: int | None = 0
        while after is not None:
            after = await writer.transact(partial(_rejudge_rows, transaction, status, after))


def _rejudge_rows(
    transaction: MapTransaction, status: Status, after: int, batch: MapBatch
) -> int | None:
    rows = batch.in_order(status, after, ROWS_AT_ONCE)
    if status in VISITED:
        charge_again(batch, transaction.config, rows)
        for row in rows:
            verdict, follow = _judge(transaction, row)
            row.follow = verdict.follow and follow
        transaction.admission.follow_stored_links(batch, rows if status != Status.FAILED else [])
    else:
        others = set_aside(batch, transaction.config, rows)
        respelt = [found for row in others if (found := _rejudge(transaction, row))]
        transaction.admission.admit(batch, respelt)
    return rows[-1].seq if rows else None


def _rejudge(transaction: MapTransaction, row: MapRow) -> Discovery | None:
    """Apply the new verdict. If a mutator now spells the URL otherwise, return that spelling."""
    verdict, follow = _judge(transaction, row)
    if verdict.url == row.url:
        transaction.admission.apply(row, verdict, follow)
        return None
    transaction.admission.apply(
        row,
        Verdict.refusal(row.url, f"{Cause.POLICY_CHANGED}: a mutator makes it {verdict.url}"),
        follow,
    )
    return Discovery(row.url, Source(row.source), row.depth, row.seed_id, follow, row.found_on_id)


def _judge(transaction: MapTransaction, row: MapRow) -> tuple[Verdict, bool]:
    """Return the row's verdict, and whether its seed follows links."""
    seed = transaction.config.seeds.get(row.seed_id)
    if seed is None:
        return Verdict.refusal(row.url, f"{Cause.POLICY_CHANGED}: its seed is gone"), False
    is_paging = row.source in (Source.PAGINATION, Source.REDIRECT, *ASSET_SOURCES)
    is_paging &= transaction.admission.follows_pagination
    if row.depth and not (seed.listed.follow_links or is_paging):
        return Verdict.refusal(
            row.url, f"{Cause.POLICY_CHANGED}: its seed follows no links", seed.listed.at
        ), False
    verdict = transaction.admission.judge(row.url, row.depth, Source(row.source))
    return verdict, seed.listed.follow_links and row.source not in ASSET_SOURCES
