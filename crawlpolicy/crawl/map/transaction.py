"""One variant's transactions. Everything here runs on the store's thread."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from crawlpolicy.content.assets import AssetType
from crawlpolicy.crawl.cluster.liveness import WorkerFenced
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.admission import Admission
from crawlpolicy.crawl.map.commit import VisitRecorder
from crawlpolicy.crawl.map.dequeue import DequeueRequest, DequeueResult, dequeue
from crawlpolicy.crawl.map.lastmod import note_listed, uses_lastmod
from crawlpolicy.crawl.map.ranking import Ranking
from crawlpolicy.crawl.map.recrawl import RecrawlState, stored_pages
from crawlpolicy.crawl.map.redirects import Redirects
from crawlpolicy.crawl.map.traps.traps import Traps
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.errors import StoreError
from crawlpolicy.policy.variants import Variant
from crawlpolicy.scope.rankers import PageRank
from crawlpolicy.scope.verdict import ASSET_SOURCES
from crawlpolicy.store.advisory import lock_map
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.concurrent import ConcurrentBatch
from crawlpolicy.store.map.queues import QueueRow, hold_queues, save_queues, waiting_queues
from crawlpolicy.store.runs.runs import RunSnapshot, share_run, touch_run, update_run
from crawlpolicy.store.runs.workers import keep_worker, worker_ids_of
from crawlpolicy.store.site.blocklist import blocked_by_hand
from crawlpolicy.store.states import Status

if TYPE_CHECKING:
    from crawlpolicy.sync.documents import DocumentStore

logger = logging.getLogger(__name__)

T = TypeVar("T")

BLOCKLISTED_AT_ONCE = 2000
RESERVED_SEQS = 100_000


class Access(Enum):
    """What a transaction keeps the run's other workers from doing."""

    EXCLUSIVE = auto()
    QUEUES = auto()
    """It assigns queues and changes no row of the map, so concurrent batches go on."""
    CONCURRENT = auto()
    """Nothing, where the store and the policy allow. After a conflict it is redone exclusively."""


class RunReset(Exception):
    """The run was sent back to its start."""


@dataclass(frozen=True, slots=True)
class CommitResult(Generic[T]):
    """What a transaction's work returned, and how the run stood at its commit."""

    result: T
    enqueued_in: Collection[QueueRow]
    run_status: str
    worker_count: int


class MapTransaction:
    """Runs work on one variant's map, if the run and this worker are still current."""

    def __init__(
        self,
        store: Store,
        config: CrawlConfig,
        variant: Variant,
        document_store: "DocumentStore | None" = None,
    ) -> None:
        self.config = config
        self.variant = variant
        self.variant_id = key_of(variant.name)
        self._store = store
        self.document_store = document_store
        policy = config.policy
        self._pages = stored_pages(config, variant.name)
        ranker = policy.ranker.params
        self.ranking = (
            Ranking(config, ranker, self._pages) if isinstance(ranker, PageRank.Params) else None
        )
        self.admission = Admission(config, self._pages, variant, self.ranking)
        self._redirects = Redirects(self.admission, policy)
        self._traps = Traps(config)
        self._recorder = VisitRecorder(
            config, self._pages, self.admission, self._redirects, self._traps, document_store
        )
        self._workers: set[int] = set()
        # Ranks need the whole graph, and the feed's cursors must grow in the order of commits.
        self._allows_concurrency = not (store.is_local or self.ranking or document_store)
        self._reserved_seqs = range(0)
        """For the new rows of concurrent batches. There are none while this worker is alone."""
        self._known_queues: set[QueueRow] = set()
        self._blocklist_edits: int | None = None
        self.blocked: frozenset[int] = frozenset()
        """The ids of the URLs that a person has blocklisted, which may already be in a buffer."""

    def run(
        self, work: Callable[[MapBatch], T], access: Access = Access.EXCLUSIVE
    ) -> CommitResult[T]:
        if access is not Access.CONCURRENT:
            return self._try(work, access)
        if self._reserved_seqs:
            try:
                return self._try(work, access)
            except StoreError as error:  # A fault of the store comes again, and is raised then.
                logger.debug("a concurrent batch is done again: %r", error)
        return self._try(work, Access.EXCLUSIVE)

    def _try(self, work: Callable[[MapBatch], T], access: Access) -> CommitResult[T]:
        self._redirects.begin()
        try:
            return self._run(work, access)
        except BaseException:
            # What they remember as stored may have been rolled back.
            self._pages.forget()
            self.admission.forget()
            self._traps.forget()
            self._redirects.forget()
            self._reserved_seqs = range(0)
            raise

    def commit_and_dequeue(
        self,
        batch: MapBatch,
        visits: Sequence[Visit],
        requests: Sequence[DequeueRequest],
        requeued: Sequence[int] = (),
    ) -> tuple[list[Visit], list[DequeueResult]]:
        """Write what was visited, and hand out what is next. Return the visits as stored."""
        stored = self._recorder.record(batch, visits) if visits else []
        batch.load(requeued)
        for row in filter(None, map(batch.get, requeued)):
            row.reason = "asked again after its host's trouble"
            self.admission.enqueue(row)
        if self.ranking:
            self.ranking.note(batch, len(visits))
        return stored, self._dequeue(batch, requests) if requests else []

    def _dequeue(self, batch: MapBatch, requests: Sequence[DequeueRequest]) -> list[DequeueResult]:
        batch.save()
        wanted, me = (request.queue_id for request in requests), self.config.worker_id
        ours = hold_queues(
            batch.connection,
            batch.run_id,
            wanted,
            me,
            self._workers,
            may_take=not batch.is_concurrent,
        )
        requests = [r if r.queue_id in ours else replace(r, look_ahead=0) for r in requests]
        syncs = self.document_store is not None
        recrawl_state = partial(RecrawlState, batch, self.config, self._pages, syncs=syncs)
        results, not_fetched = dequeue(
            batch, self.config, requests, self._traps, recrawl_state, self._task
        )
        if uses_lastmod(self.config):
            note_listed(batch, self.config, not_fetched)
        self.admission.follow_stored_links(batch, not_fetched)
        return results

    def _run(self, work: Callable[[MapBatch], T], access: Access) -> CommitResult[T]:
        run_id = self.config.run_id
        self.admission.take_enqueued()
        with self._store.write(is_exclusive=False, is_long=self.ranking is not None) as connection:
            snapshot, batch = self._begin(connection, access)
            is_edited = snapshot.blocklist_edits != self._blocklist_edits
            reopened = self._follow_blocklist(batch) if is_edited else {}
            result = work(batch)
            batch.save()
            enqueued_in = reopened | self.admission.take_enqueued()
            save_queues(connection, run_id, enqueued_in.keys() - self._known_queues)
            self._reserve_seqs(batch, snapshot)
            batch.finish()
        self._known_queues.update(enqueued_in)
        self._blocklist_edits = snapshot.blocklist_edits
        if self.document_store:
            self.document_store.write_files()
        return CommitResult(result, enqueued_in, snapshot.status, len(self._workers))

    def _begin(self, connection: Connection, access: Access) -> tuple[RunSnapshot, MapBatch]:
        run_id, me = self.config.run_id, self.config.worker_id
        if access is Access.CONCURRENT:
            snapshot = share_run(connection, run_id)
            keep_worker(connection, me)
        else:
            snapshot = touch_run(connection, run_id, locks_map=access is Access.EXCLUSIVE)
        if snapshot is None or snapshot.epoch != self.config.epoch:
            raise RunReset
        self._workers = worker_ids_of(connection, run_id)
        if me not in self._workers:
            raise WorkerFenced
        if access is Access.CONCURRENT:
            return snapshot, ConcurrentBatch(
                connection, run_id, self.variant_id, self._reserved_seqs
            )
        if access is Access.QUEUES and snapshot.blocklist_edits != self._blocklist_edits:
            lock_map(connection, run_id)
        return snapshot, MapBatch(connection, run_id, self.variant_id, snapshot.next_seq)

    def _reserve_seqs(self, batch: MapBatch, snapshot: RunSnapshot) -> None:
        """Each rebalance reserves anew, so that `seq` roughly keeps the order among workers too."""
        is_shared = self._allows_concurrency and len(self._workers) > 1
        end = self._reserved_seqs.stop if batch.is_concurrent else batch.next_seq + RESERVED_SEQS
        self._reserved_seqs = range(batch.next_seq, end if is_shared else batch.next_seq)
        if not batch.is_concurrent and self._reserved_seqs.stop != snapshot.next_seq:
            update_run(batch.connection, batch.run_id, next_seq=self._reserved_seqs.stop)

    def _follow_blocklist(self, batch: MapBatch) -> dict[QueueRow, None]:
        """Catch up with an edit that has changed the map's rows. Return the queues with URLs."""
        self.blocked = blocked_by_hand(batch.connection, self.config.policy.name)
        after = 0
        while rows := batch.in_order(Status.BLOCKLISTED, after, BLOCKLISTED_AT_ONCE):
            self.admission.follow_stored_links(batch, rows)
            after = rows[-1].seq
        batch.flush()
        waiting = waiting_queues(batch.connection, batch.run_id, self.variant_id)
        return dict.fromkeys(queue for queue, _ in waiting)

    def _task(self, row: MapRow, queue_id: int, recrawl: RecrawlState) -> Task:
        state = self._redirects.state_for(row.url_id)
        return Task(
            url=row.url,
            url_id=row.url_id,
            queue_id=queue_id,
            variant=self.variant.name,
            depth=row.depth,
            found_on=row.found_on,
            admitted_for=row.reason,
            cookies=state.cookies,
            conditions=recrawl.conditions(row),
            document_hash=recrawl.document_hash(row),
            not_before=state.not_before,
            loaded_as=AssetType(row.source) if row.source in ASSET_SOURCES else None,
        )
