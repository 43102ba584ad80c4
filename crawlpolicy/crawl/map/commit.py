"""Writing visits to the map, with the URLs that they lead to."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from crawlpolicy.causes import Cause
from crawlpolicy.content.assets import AssetType
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.admission import Admission, Discovery
from crawlpolicy.crawl.map.lastmod import note_fetched, uses_lastmod
from crawlpolicy.crawl.map.redirects import Redirects
from crawlpolicy.crawl.map.traps.traps import Traps
from crawlpolicy.crawl.seeds import blame_seed
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.scope.verdict import ASSET_SOURCES, Source
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.runs.logs import LogLine, append_log
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.site.labels import save_labels
from crawlpolicy.store.site.pages import Outlinks, Pages
from crawlpolicy.store.states import Status
from crawlpolicy.urls import host_of, is_web

if TYPE_CHECKING:
    from crawlpolicy.sync.documents import DocumentStore


class VisitRecorder:
    """Here a URL is committed: its result, its links, labels and document, in one transaction."""

    def __init__(
        self,
        config: CrawlConfig,
        pages: Pages,
        admission: Admission,
        redirects: Redirects,
        traps: Traps,
        document_store: "DocumentStore | None",
    ) -> None:
        self._config = config
        self._pages = pages
        self._admission = admission
        self._redirects = redirects
        self._traps = traps
        self._document_store = document_store

    def record(self, batch: MapBatch, visits: Sequence[Visit]) -> list[Visit]:
        """Return the visits as the map has them, where a redirect may turn out to be a loop."""
        batch.load(visit.task.url_id for visit in visits)
        rows = {visit: row for visit in visits if (row := batch.get(visit.task.url_id))}
        for visit, row in rows.items():
            _fill_row(row, visit)
        if self._document_store:
            self._note_unchanged(batch, rows)
        if uses_lastmod(self._config):
            note_fetched(batch, self._config, rows)
        copies = {
            visit: trap
            for visit, row in rows.items()
            if visit.links
            and _is_read(visit)
            and (trap := self._traps.read(batch, row, visit.links))
        }
        # First the links, since a nearer way to one of these pages follows them from the store.
        self._save_site_data(batch, visits, copies)
        discoveries: list[Discovery] = []
        unread = []
        failed = {}
        for visit, row in rows.items():
            if visit.redirect:
                target = self._redirects.follow(batch, row, visit, visit.redirect)
                if target is None:
                    failed[visit] = replace(visit, status=Status.FAILED, reason=row.reason)
                elif target.source == Source.MOVED and not target.admitted:
                    blame_seed(batch, row, _moved_away(row, target))
                else:
                    self._pass_date_on(row, target)
            elif visit in copies:
                discoveries += self._admission.discoveries_on_copy(
                    row, _outlinks(visit), copies[visit]
                )
            elif _is_read(visit):
                discoveries += self._admission.discoveries_on(row, _outlinks(visit))
            elif visit.status is Status.FETCHED or (self._document_store and visit.transient):
                unread.append(row)
            if row.status == Status.FAILED:
                blame_seed(batch, row, f"{row.url} failed ({row.reason})")
        last_seq = batch.next_seq
        found = self._admission.admit(batch, discoveries)
        new = {row.url_id: row for row in found if row.seq > last_seq}
        admitted = Counter(row.found_on_id for row in new.values() if row.admitted)
        lines = (_log_line(row, failed.get(v, v), admitted[row.url_id]) for v, row in rows.items())
        append_log(batch.connection, batch.run_id, lines)
        self._admission.follow_stored_links(batch, unread)
        return [failed.get(visit, visit) for visit in visits]

    def _pass_date_on(self, row: MapRow, target: MapRow) -> None:
        """A sitemap entry that redirects gives its date to the page that it leads to."""
        if target.lastmod or not row.lastmod:
            return
        target.lastmod = row.lastmod
        if target.status == Status.SKIPPED and Cause.of(target.reason) is Cause.RECRAWL:
            target.reason = "a sitemap entry redirects to it"
            self._admission.enqueue(target)

    def _note_unchanged(self, batch: MapBatch, rows: Mapping[Visit, MapRow]) -> None:
        """Count as unchanged what a server sent in full, though its document is the same.

        An alias has no document of its own, so it does not count.
        """
        from crawlpolicy.sync.documents import rewrites_file

        made = {v: v.update.document for v in rows if v.update and v.update.document}
        documents = Documents(batch.connection, self._config.policy.name)
        kept = documents.load(row.url_id for row in rows.values())
        for visit, document in made.items():
            old = kept.get(visit.task.url_id)
            is_same = old and not old.is_removed and old.hash == document.hash
            if old and is_same and visit.cache is not CacheStatus.UNCACHEABLE:
                rows[visit].reason, rows[visit].rule = f"{Cause.UNCHANGED}: the same content", None
                if rewrites_file(documents, old, document, self._config.settings_hash):
                    rows[visit].reason = f"{Cause.REWRITTEN}: the same text, other metadata"
        for row in rows.values():
            old = kept.get(row.url_id)
            if old and old.is_alias and Cause.of(row.reason) is Cause.UNCHANGED:
                row.reason = f"{Cause.DUPLICATE}: still an alias of another page's document"

    def _save_site_data(
        self, batch: MapBatch, visits: Sequence[Visit], copies: Collection[Visit]
    ) -> None:
        """Store what outlives the map."""
        connection, run_id, now = batch.connection, batch.run_id, time.time()
        read = {v.task.url_id: (_outlinks(v), v.fetched_at or now) for v in visits if _is_read(v)}
        # Stored links are followed unread after a 304, which would lead deeper with each run.
        read |= {v.task.url_id: (Outlinks(), v.fetched_at or now) for v in copies}
        self._pages.save(connection, read)
        self._pages.confirm(
            connection, [v.task.url_id for v in visits if v.http_status == 304], now
        )
        save_notices(connection, run_id, {k: v for each in visits for k, v in each.notices.items()})
        labels: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for target, earned in (each for visit in visits for each in visit.labels.items()):
            labels[target] |= earned
        save_labels(connection, labels)
        if self._document_store:
            updates = [visit.update for visit in visits if visit.update]
            self._document_store.apply_updates(
                connection, run_id, self._config.settings_hash, updates
            )


def _fill_row(row: MapRow, visit: Visit) -> None:
    row.status, row.http_status, row.cache = visit.status, visit.http_status, visit.cache
    row.elapsed, row.fetched_at, row.redirect_id = visit.elapsed, visit.fetched_at, None
    row.expires_at, row.tags = visit.expires_at, " ".join(visit.tags) or None
    if visit.reason:
        row.reason, row.rule = visit.reason, None


def _log_line(row: MapRow, visit: Visit, admitted: int) -> LogLine:
    detail = row.reason
    if visit.status is Status.FETCHED:
        found = len(visit.links.plain) + len(visit.links.nofollow) if visit.links else 0
        detail = f"{found} links found, {admitted} admitted" if _is_read(visit) else "not modified"
        detail += f"; {visit.cache}" if visit.cache else ""
    level = "WARNING" if visit.status is Status.FAILED else "INFO"
    return LogLine(
        visit.fetched_at or time.time(), level, f"{row.status} {row.url[:1000]} ({detail})"
    )


def _is_read(visit: Visit) -> bool:
    return visit.http_status != 304 and visit.status in (Status.FETCHED, Status.REDIRECTED)


def _outlinks(visit: Visit) -> Outlinks:
    if visit.redirect:
        return Outlinks(redirect=(visit.redirect,))
    if not (links := visit.links):
        return Outlinks()
    assets = tuple(links.assets.get(AssetType(each), ()) for each in ASSET_SOURCES if links.assets)
    return Outlinks(links.plain, links.nofollow, links.embedded, (), links.pagination, assets)


def _moved_away(row: MapRow, target: MapRow) -> str:
    message = f"{row.url} redirects to {target.url}"
    if not (Cause.of(target.reason) is Cause.OFFSITE and is_web(target.url)):
        return f"{message}, which is refused ({target.reason})"
    entry = f'{{kind: url_patterns, params: {{allow: [{{hostname: "{host_of(target.url)}"}}]}}}}'
    return f"{message}, on another site; start from there, or add the filter {entry}"
