"""One variant's transactions. Everything here runs on the store's thread."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from crawlpolicy.crawl.cluster.liveness import Deposed
from crawlpolicy.crawl.config import Course
from crawlpolicy.crawl.map.admission import Admission, Find
from crawlpolicy.crawl.map.dequeue import Claim, grant
from crawlpolicy.crawl.map.ranking import Ranking
from crawlpolicy.crawl.map.recrawl import Memory
from crawlpolicy.crawl.map.redirects import Redirects
from crawlpolicy.crawl.seeds import blame_seed
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.policy.filters import Recrawl
from crawlpolicy.policy.rankers import PageRank
from crawlpolicy.policy.variants import Variant
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapRow, Sheet
from crawlpolicy.store.map.queues import LaneRow, hold_lanes, save_lanes
from crawlpolicy.store.runs.logs import LogLine, append_log
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.runs.runs import take_pulse, update_run
from crawlpolicy.store.runs.workers import crew_of
from crawlpolicy.store.site.labels import save_labels
from crawlpolicy.store.site.pages import Outlinks, Pages
from crawlpolicy.store.states import Status
from crawlpolicy.sync.documents import Shelf
from crawlpolicy.urls import host_of, is_web

T = TypeVar("T")


class Reset(Exception):
    """The run was sent back to its start."""


@dataclass(frozen=True, slots=True)
class Receipt(Generic[T]):
    result: T
    stirred: Collection[LaneRow]
    run_status: str
    crew_size: int


@dataclass(frozen=True, slots=True)
class Supply:
    """The answer to a claim."""

    tasks: list[Task]
    more: bool


class Ledger:
    def __init__(
        self, store: Store, course: Course, variant: Variant, shelf: Shelf | None = None
    ) -> None:
        self.course = course
        self.variant = variant
        self.variant_id = key_of(variant.name)
        self._store = store
        self.shelf = shelf
        policy = course.policy
        is_global = any(rule.scope == "global" for rule in policy.filters_of(Recrawl))
        self._pages = Pages(policy.name, variant.name, is_global=is_global)
        ranker = policy.ranker.params
        self.ranking = (
            Ranking(course, ranker, self._pages) if isinstance(ranker, PageRank) else None
        )
        self.admission = Admission(course, self._pages, variant, self.ranking)
        self._redirects = Redirects(self.admission, policy)
        self._crew: set[int] = set()
        self._known_lanes: set[LaneRow] = set()

    def transact(self, work: Callable[[Sheet], T]) -> Receipt[T]:
        try:
            return self._transact(work)
        except BaseException:
            # What they remember as stored may have been rolled back.
            self._pages.forget()
            self.admission.forget()
            raise

    def exchange(
        self,
        sheet: Sheet,
        visits: Sequence[Visit],
        claims: Sequence[Claim],
        revived: Sequence[int] = (),
    ) -> list[Supply]:
        """Write what was visited, together with its links, and hand out what is next."""
        if visits:
            self._settle(sheet, visits)
        sheet.load(revived)
        for row in filter(None, map(sheet.get, revived)):
            row.reason = "asked again after its host's trouble"
            self.admission.enqueue(row)
        if self.ranking:
            self.ranking.note(sheet, len(visits))
        if not claims:
            return []
        sheet.save()
        wanted = (claim.lane_id for claim in claims)
        ours = hold_lanes(sheet.connection, sheet.run_id, wanted, self.course.worker_id, self._crew)
        claims = [each if each.lane_id in ours else replace(each, look_ahead=0) for each in claims]
        recall = partial(Memory, sheet, self.course, self._pages, syncs=self.shelf is not None)
        grants = grant(sheet, self.course, claims, recall)
        self.admission.follow_stored_links(sheet, [row for each in grants for row in each.spared])
        return [
            Supply([self._task(claim, *each) for each in granted.rows], granted.more)
            for claim, granted in zip(claims, grants, strict=True)
        ]

    def _transact(self, work: Callable[[Sheet], T]) -> Receipt[T]:
        run_id = self.course.run_id
        stirred = self.admission.stirred = {}
        with self._store.write(is_exclusive=False, is_long=self.ranking is not None) as connection:
            pulse = take_pulse(connection, run_id)
            if pulse is None or pulse.epoch != self.course.epoch:
                raise Reset
            self._crew = crew_of(connection, run_id)
            if self.course.worker_id not in self._crew:
                raise Deposed
            sheet = Sheet(connection, run_id, self.variant_id, pulse.next_seq)
            result = work(sheet)
            sheet.save()
            save_lanes(connection, run_id, stirred.keys() - self._known_lanes)
            if sheet.next_seq != pulse.next_seq:
                update_run(connection, run_id, next_seq=sheet.next_seq)
        self._known_lanes.update(stirred)
        if self.shelf:
            self.shelf.write_files()
        return Receipt(result, stirred, pulse.status, len(self._crew))

    def _settle(self, sheet: Sheet, visits: Sequence[Visit]) -> None:
        sheet.load(visit.task.url_id for visit in visits)
        settled = [(row, visit) for visit in visits if (row := sheet.get(visit.task.url_id))]
        for row, visit in settled:
            _note(row, visit)
        # First the links, since a nearer way to one of these pages follows them from the store.
        self._remember(sheet, visits)
        finds: list[Find] = []
        unread = []
        for row, visit in settled:
            if visit.redirect:
                target = self._redirects.follow(sheet, row, visit, visit.redirect)
                if target and target.source == Source.MOVED and not target.admitted:
                    blame_seed(sheet, row, _moved_away(row, target))
            elif _is_read(visit):
                finds += self.admission.finds_on(row, _outlinks(visit))
            elif visit.status is Status.FETCHED or (self.shelf and visit.transient):
                unread.append(row)
            if row.status == Status.FAILED:
                blame_seed(sheet, row, f"{row.url} failed ({row.reason})")
        last_seq = sheet.next_seq
        new = {row.url_id: row for row in self.admission.admit(sheet, finds) if row.seq > last_seq}
        admitted = Counter(row.found_on_id for row in new.values() if row.admitted)
        lines = (_log_line(row, visit, admitted[row.url_id]) for row, visit in settled)
        append_log(sheet.connection, sheet.run_id, lines)
        self.admission.follow_stored_links(sheet, unread)

    def _remember(self, sheet: Sheet, visits: Sequence[Visit]) -> None:
        """Store what outlives the map."""
        connection, run_id, now = sheet.connection, sheet.run_id, time.time()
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
        if self.shelf:
            readings = [visit.reading for visit in visits if visit.reading]
            self.shelf.take(connection, run_id, self.course.recipe, readings)

    def _task(self, claim: Claim, row: MapRow, conditions: dict[str, str]) -> Task:
        cookies, not_before = self._redirects.terms_for(row.url_id)
        place = (row.url, row.url_id, claim.lane_id, self.variant.name)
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
    if not (target.reason.startswith("offsite") and is_web(target.url)):
        return f"{message}, which is refused ({target.reason})"
    entry = f'{{kind: url_patterns, params: {{allow: [{{hostname: "{host_of(target.url)}"}}]}}}}'
    return f"{message}, on another site; start from there, or add the filter {entry}"
