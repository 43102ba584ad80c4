"""Judging a run's map again, after its policy has changed."""

from functools import partial

from crawlpolicy.crawl.frontier.writer import Journal
from crawlpolicy.crawl.map.admission import Find
from crawlpolicy.crawl.map.dequeue import charge_again
from crawlpolicy.crawl.map.transaction import Ledger
from crawlpolicy.scope.verdict import Source, Verdict
from crawlpolicy.store.map.batch import MapRow, Sheet
from crawlpolicy.store.states import VISITED, Status

ROWS_AT_ONCE = 2000


async def review_map(journal: Journal) -> None:
    """What was not fetched gets a new verdict, and what was has its links offered again."""
    for status in (Status.SKIPPED, Status.BLOCKLISTED, Status.WAITING, *sorted(VISITED)):
        after: int | None = 0
        while after is not None:
            after = await journal.transact(partial(_review, journal.ledger, status, after))


def _review(ledger: Ledger, status: Status, after: int, sheet: Sheet) -> int | None:
    rows = sheet.in_order(status, after, ROWS_AT_ONCE)
    if status in VISITED:
        charge_again(sheet, ledger.course, rows)
        for row in rows:
            verdict, follow = _judge(ledger, row)
            row.follow = verdict.follow and follow
        ledger.admission.follow_stored_links(sheet, rows if status != Status.FAILED else [])
    else:
        ledger.admission.admit(sheet, [f for row in rows if (f := _rejudge(ledger, row))])
    return rows[-1].seq if rows else None


def _rejudge(ledger: Ledger, row: MapRow) -> Find | None:
    """Apply the new verdict. If a mutator now spells the URL otherwise, return that spelling."""
    verdict, follow = _judge(ledger, row)
    if verdict.url == row.url:
        ledger.admission.apply(row, verdict, follow)
        return None
    ledger.admission.apply(
        row, Verdict.refusal(row.url, f"policy changed: a mutator makes it {verdict.url}"), follow
    )
    return Find(row.url, Source(row.source), row.depth, row.seed_id, follow, row.found_on_id)


def _judge(ledger: Ledger, row: MapRow) -> tuple[Verdict, bool]:
    """Return the row's verdict, and whether its seed follows links."""
    seed = ledger.course.seeds.get(row.seed_id)
    if seed is None:
        return Verdict.refusal(row.url, "policy changed: its seed is gone"), False
    if row.depth and not seed.listed.follow_links:
        return Verdict.refusal(
            row.url, "policy changed: its seed follows no links", seed.listed.at
        ), False
    verdict = ledger.admission.judge(row.url, row.depth, Source(row.source))
    return verdict, seed.listed.follow_links
