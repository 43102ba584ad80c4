"""`recrawl.lastmod`: what a sitemap's dates say of a page, and whether they are true."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.scope.filters import Recrawl
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.site.page_dates import PageDate, PageDates
from crawlpolicy.store.states import Status
from crawlpolicy.urls import origin_of

NOT_MOVED = f"{Cause.RECRAWL}: its sitemap date has not moved"
IN_SAMPLE = "in the sample that checks the sitemap's dates"
# From midnight in UTC until that day has ended in every time zone.
_LONGEST_DAY = 36 * 3600


def uses_lastmod(config: CrawlConfig) -> bool:
    return any(rule.lastmod for rule in config.policy.filters_of(Recrawl.Params))


def dates_of(batch: MapBatch, config: CrawlConfig) -> PageDates:
    return PageDates(batch.connection, config.policy.name, batch.variant_id)


class SitemapDates:
    """Compares the dates of some rows with those that they had when they were last fetched."""

    def __init__(self, batch: MapBatch, config: CrawlConfig, rows: Sequence[MapRow]) -> None:
        dates = dates_of(batch, config)
        self._started_at = config.started_at
        self._before = dates.load(row.url_id for row in rows)
        self._distrusted = set(map(origin_of, dates.wrongly_dated(batch.run_id)))

    def make_due(self, row: MapRow, fetched_at: float) -> bool:
        """Tell whether the page's date has moved, or the page has left the sitemap."""
        before = self._before.get(row.url_id)
        if not row.lastmod:
            return row.lastmod is None and before is not None and before.lastmod is not None
        if before and before.lastmod and before.lastmod != row.lastmod:
            return True
        # A date that names only a day does not move with a second edit on that day.
        return fetched_at < _latest_moment(row.lastmod) <= self._started_at

    def are_trusted(self, row: MapRow) -> bool:
        return bool(row.lastmod) and origin_of(row.url) not in self._distrusted


def note_listed(batch: MapBatch, config: CrawlConfig, rows: Sequence[MapRow]) -> None:
    """Remember the first date of pages that are not fetched, so that a later move shows."""
    dates = dates_of(batch, config)
    listed = [row for row in rows if row.lastmod is not None]
    known = {i for i, date in dates.load(r.url_id for r in listed).items() if date.lastmod}
    dates.save(PageDate(row.url_id, row.lastmod) for row in listed if row.url_id not in known)


def note_fetched(batch: MapBatch, config: CrawlConfig, rows: Mapping[Visit, MapRow]) -> None:
    """Store the dates of fetched pages, and mark those that changed under the same date.

    Call this before their documents are stored.
    """
    fetched = {visit: row for visit, row in rows.items() if visit.status is Status.FETCHED}
    dates, ids = dates_of(batch, config), [row.url_id for row in fetched.values()]
    before = dates.load(ids)
    documents = Documents(batch.connection, config.policy.name).load(before)
    after = []
    for visit, row in fetched.items():
        old = before.get(row.url_id) or PageDate(row.url_id, None)
        body_hash = old.body_hash if visit.http_status == 304 else visit.body_hash
        if config.policy.sync:
            kept, made = documents.get(row.url_id), visit.update and visit.update.document
            is_comparable = kept and kept.settings_hash == config.settings_hash and not kept.is_held
            has_changed = bool(is_comparable and kept and made and kept.hash != made.hash)
        else:
            has_changed = old.body_hash is not None and old.body_hash != body_hash
        is_wrong = False
        if row.lastmod and row.lastmod == old.lastmod:
            # The edit may have come later on the day that the date names.
            may_be_true = _is_day(row.lastmod) and 0 < old.checked_at < _latest_moment(row.lastmod)
            is_wrong = old.is_wrong or (has_changed and not may_be_true)
        after.append(PageDate(row.url_id, row.lastmod, config.started_at, body_hash, is_wrong))
    dates.save(after)


def _is_day(lastmod: str) -> bool:
    return "T" not in lastmod


def _latest_moment(lastmod: str) -> float:
    if _is_day(lastmod):
        return datetime.fromisoformat(f"{lastmod}T00:00Z").timestamp() + _LONGEST_DAY
    return datetime.fromisoformat(lastmod).timestamp()
