"""What earlier runs know of the URLs that are about to leave the queue."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from math import inf

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.lastmod import IN_SAMPLE, NOT_MOVED, SitemapDates, uses_lastmod
from crawlpolicy.scope.filters import Recrawl
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.site.blocklist import blocked_among
from crawlpolicy.store.site.documents import DocumentRow, Documents
from crawlpolicy.store.site.pages import Pages
from crawlpolicy.store.states import Status


class RecrawlState:
    """The blocklist, fetch times and documents for the rows of one dequeue."""

    def __init__(
        self,
        batch: MapBatch,
        config: CrawlConfig,
        pages: Pages,
        rows: Sequence[MapRow],
        *,
        syncs: bool,
    ) -> None:
        connection, policy, ids = batch.connection, config.policy, [row.url_id for row in rows]
        self._now = time.time()
        self._blocked = blocked_among(connection, policy.name, batch.variant_id, ids, self._now)
        self._fetched = [
            (rule, pages.fetched_at(connection, ids, config.started_at, rule.scope == "global"))
            for rule in policy.filters_of(Recrawl.Params)
        ]
        self._dates = SitemapDates(batch, config, rows) if uses_lastmod(config) else None
        self._documents: dict[int, DocumentRow] | None = None
        if syncs:
            stored = Documents(connection, policy.name).load(ids).values()
            self._documents = {
                row.url_id: row
                for row in stored
                if row.settings_hash == config.settings_hash and not (row.is_removed or row.is_held)
            }
        self._is_conditional = syncs and policy.cache is None
        self._renders = policy.fetch.render

    def needs_no_fetch(self, row: MapRow) -> bool:
        """Return whether a row is blocklisted or not due, and if so give it that status."""
        if row.url_id in self._blocked:
            row.status, row.reason, row.rule = Status.BLOCKLISTED, self._blocked[row.url_id], None
            return True
        if self._documents is not None and not self._has_current_document(row):
            return False
        for rule, fetched in self._fetched:
            if row.url_id not in fetched:
                continue
            if rule.lastmod and self._dates:
                if row.reason == IN_SAMPLE or self._dates.make_due(row, fetched[row.url_id]):
                    continue
                if self._dates.are_trusted(row):
                    row.status, row.reason = Status.SKIPPED, NOT_MOVED
                    row.rule = rule.where("lastmod")
                    return True
            if (due := fetched[row.url_id] + rule.delay) > self._now:
                when = "" if due == inf else f" until {datetime.fromtimestamp(due, UTC):%F %H:%M}Z"
                row.status, row.reason = Status.SKIPPED, f"{Cause.RECRAWL}: not due{when}"
                row.rule = rule.where("minimum_delay")
                return True
        return False

    def conditions(self, row: MapRow) -> dict[str, str]:
        """Return the headers with which the server may answer that nothing has changed."""
        document = (self._documents or {}).get(row.url_id)
        # What scripts make of a page can change though the page does not.
        if not (document and self._is_conditional) or (
            self._renders and self._renders.matches(row.url)
        ):
            return {}
        headers = {"If-None-Match": document.etag, "If-Modified-Since": document.last_modified}
        return {name: value for name, value in headers.items() if value}

    def document_hash(self, row: MapRow) -> str | None:
        document = (self._documents or {}).get(row.url_id)
        return document.hash if document else None

    def _has_current_document(self, row: MapRow) -> bool:
        """A page is always due while its document is missing, outdated, or thought to be gone."""
        document = (self._documents or {}).get(row.url_id)
        return document is not None and document.gone_in is None


def stored_pages(config: CrawlConfig, variant: str) -> Pages:
    """Return a variant's stored links. A global `recrawl` also uses those of other policies."""
    is_global = any(rule.scope == "global" for rule in config.policy.filters_of(Recrawl.Params))
    return Pages(config.policy.name, variant, is_global=is_global)
