"""One variant's transactions. Everything here runs on the store's thread."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.cluster.liveness import WorkerFenced
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.admission import Admission, Discovery
from crawlpolicy.crawl.map.dequeue import DequeueRequest, dequeue
from crawlpolicy.crawl.map.ranking import Ranking
from crawlpolicy.crawl.map.recrawl import RecrawlState
from crawlpolicy.crawl.map.redirects import Redirects
from crawlpolicy.crawl.seeds import blame_seed
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.policy.variants import Variant
from crawlpolicy.scope.filters import Recrawl
from crawlpolicy.scope.rankers import PageRank
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.queues import QueueRow, hold_queues, save_queues
from crawlpolicy.store.runs.logs import LogLine, append_log
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.runs.runs import touch_run, update_run
from crawlpolicy.store.runs.workers import worker_ids_of
from crawlpolicy.store.site.labels import save_labels
from crawlpolicy.store.site.pages import Outlinks, Pages
from crawlpolicy.store.states import Status
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.urls import host_of, is_web

T = TypeVar("T")


class RunReset(Exception):
    """The run was sent back to its start."""


@dataclass(frozen=True, slots=True)
class CommitResult(Generic[T]):
    result: T
    notified: Collection[QueueRow]
    run_status: str
    worker_count: int


@dataclass(frozen=True, slots=True)
class Supply:
    """The answer to a claim."""

    tasks: list[Task]
    more: bool


class MapTransaction:
    def __init__(
        self,
        store: Store,
        config: CrawlConfig,
        variant: Variant,
        document_store: DocumentStore | None = None,
    ) -> None:
        self.config = config
        self.variant = variant
        self.variant_id = key_of(variant.name)
        self._store = store
        self.document_store = document_store
        policy = config.policy
        is_global = any(rule.scope == "global" for rule in policy.filters_of(Recrawl.Params))
        self._pages = Pages(policy.name, variant.name, is_global=is_global)
        ranker = policy.ranker.params
        self.ranking = (
            Ranking(config, ranker, self._pages) if isinstance(ranker, PageRank.Params) else None
        )
        self.admission = Admission(config, self._pages, variant, self.ranking)
        self._redirects = Redirects(self.admission, policy)
        self._crew: set[int] = set()
        self._known_queues: set[QueueRow] = set()

    def transact(self, work: Callable[[MapBatch], T]) -> CommitResult[T]:
        try:
            return self._transact(work)
        except BaseException:
            # What they remember as stored may have been rolled back.
            self._pages.forget()
            self.admission.forget()
            raise

    def exchange(
        self,
        batch: MapBatch,
        visits: Sequence[Visit],
        claims: Sequence[DequeueRequest],
        revived: Sequence[int] = (),
    ) -> list[Supply]:
        """Write what was visited, together with its links, and hand out what is next."""
        if visits:
            self._settle(batch, visits)
        batch.load(revived)
        for row in filter(None, map(batch.get, revived)):
            row.reason = "asked again after its host's trouble"
            self.admission.enqueue(row)
        if self.ranking:
            self.ranking.note(batch, len(visits))
        if not claims:
            return []
        batch.save()
        wanted = (claim.queue_id for claim in claims)
        ours = hold_queues(
            batch.connection, batch.run_id, wanted, self.config.worker_id, self._crew
        )
        claims = [each if each.queue_id in ours else replace(each, look_ahead=0) for each in claims]
        recall = partial(
            RecrawlState, batch, self.config, self._pages, syncs=self.document_store is not None
        )
        grants = dequeue(batch, self.config, claims, recall)
        self.admission.follow_stored_links(batch, [row for each in grants for row in each.spared])
        return [
            Supply([self._task(claim, *each) for each in granted.rows], granted.more)
            for claim, granted in zip(claims, grants, strict=True)
        ]

    def _transact(self, work: Callable[[MapBatch], T]) -> CommitResult[T]:
        run_id = self.config.run_id
        notified = self.admission.notified = {}
        with self._store.write(is_exclusive=False, is_long=self.ranking is not None) as connection:
            pulse = touch_run(connection, run_id)
            if pulse is None or pulse.epoch != self.config.epoch:
                raise RunReset
            self._crew = worker_ids_of(connection, run_id)
            if self.config.worker_id not in self._crew:
                raise WorkerFenced
            batch = MapBatch(connection, run_id, self.variant_id, pulse.next_seq)
            result = work(batch)
            batch.save()
            save_queues(connection, run_id, notified.keys() - self._known_queues)
            if batch.next_seq != pulse.next_seq:
                update_run(connection, run_id, next_seq=batch.next_seq)
        self._known_queues.update(notified)
        if self.document_store:
            self.document_store.write_files()
        return CommitResult(result, notified, pulse.status, len(self._crew))

    def _settle(self, batch: MapBatch, visits: Sequence[Visit]) -> None:
        batch.load(visit.task.url_id for visit in visits)
        settled = [(row, visit) for visit in visits if (row := batch.get(visit.task.url_id))]
        for row, visit in settled:
            _note(row, visit)
        # First the links, since a nearer way to one of these pages follows them from the store.
        self._remember(batch, visits)
        discoveries: list[Discovery] = []
        unread = []
        for row, visit in settled:
            if visit.redirect:
                target = self._redirects.follow(batch, row, visit, visit.redirect)
                if target and target.source == Source.MOVED and not target.admitted:
                    blame_seed(batch, row, _moved_away(row, target))
            elif _is_read(visit):
                discoveries += self.admission.discoveries_on(row, _outlinks(visit))
            elif visit.status is Status.FETCHED or (self.document_store and visit.transient):
                unread.append(row)
            if row.status == Status.FAILED:
                blame_seed(batch, row, f"{row.url} failed ({row.reason})")
        last_seq = batch.next_seq
        new = {
            row.url_id: row
            for row in self.admission.admit(batch, discoveries)
            if row.seq > last_seq
        }
        admitted = Counter(row.found_on_id for row in new.values() if row.admitted)
        lines = (_log_line(row, visit, admitted[row.url_id]) for row, visit in settled)
        append_log(batch.connection, batch.run_id, lines)
        self.admission.follow_stored_links(batch, unread)

    def _remember(self, batch: MapBatch, visits: Sequence[Visit]) -> None:
        """Store what outlives the map."""
        connection, run_id, now = batch.connection, batch.run_id, time.time()
        read = {v.task.url_id: (_outlinks(v), v.fetched_at or now) for v in visits if _is_read(v)}
        self._pages.save(connection, read)
        self._pages.confirm(
            connection, [v.task.url_id for v in visits if v.http_status == 304], now
        )
        save_notices(connection, run_id, {k: v for each in visits for k, v in each.notices.items()})
        labels: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for target, earned in (each for visit in visits for each in visit.labels.items()):
            labels[target] |= earned
        save_labels(connection, labels)
        if self.document_store:
            readings = [visit.reading for visit in visits if visit.reading]
            self.document_store.apply_updates(connection, run_id, self.config.recipe, readings)

    def _task(self, claim: DequeueRequest, row: MapRow, conditions: dict[str, str]) -> Task:
        cookies, not_before = self._redirects.terms_for(row.url_id)
        place = (row.url, row.url_id, claim.queue_id, self.variant.name)
        return Task(*place, row.depth, row.found_on, row.reason, cookies, conditions, not_before)


def _note(row: MapRow, visit: Visit) -> None:
    row.status, row.http_status, row.cache = visit.status, visit.http_status, visit.cache
    row.elapsed, row.fetched_at, row.redirect_id = visit.elapsed, visit.fetched_at, None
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
    links = visit.links
    return Outlinks(links.plain, links.nofollow, links.embedded) if links else Outlinks()


def _moved_away(row: MapRow, target: MapRow) -> str:
    message = f"{row.url} redirects to {target.url}"
    if not (Cause.of(target.reason) is Cause.OFFSITE and is_web(target.url)):
        return f"{message}, which is refused ({target.reason})"
    entry = f'{{kind: url_patterns, params: {{allow: [{{hostname: "{host_of(target.url)}"}}]}}}}'
    return f"{message}, on another site; start from there, or add the filter {entry}"
