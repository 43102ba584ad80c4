"""Putting the URLs that a crawl meets on its map.

Whatever order they are met in, each ends with its shortest depth, and its links are followed if
any way to it allows that.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from crawlpolicy.crawl.config import Course
from crawlpolicy.crawl.map.ranking import Ranking
from crawlpolicy.crawl.map.recrawl import NOT_DUE
from crawlpolicy.policy.variants import Variant
from crawlpolicy.scope.unsafe import RoleScope
from crawlpolicy.scope.verdict import SEED_SOURCES, Source, Verdict
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapRow, Sheet
from crawlpolicy.store.map.queues import LaneRow
from crawlpolicy.store.site.pages import Outlinks, Pages
from crawlpolicy.store.states import Status
from crawlpolicy.urls import host_of, is_web, without_www

NO_SEED = 0
REMEMBERED_LINKS = 20_000


class Find(NamedTuple):
    """One meeting with a URL."""

    url: str
    source: Source
    depth: int
    seed_id: int
    follow: bool
    found_on_id: int | None = None
    hops: int = 0


class Admission:
    def __init__(
        self, course: Course, pages: Pages, variant: Variant, ranking: Ranking | None
    ) -> None:
        self.stirred: dict[LaneRow, None] = {}
        """The lanes that gained a waiting URL, in the order in which they did."""
        self._course = course
        self._pages = pages
        self._ranking = ranking
        role = variant.role
        self._role_scope = RoleScope(role) if role else None
        self.follows_links = not role or role.follow_links or not course.policy.simulation.guest
        # The least depth at which each link was offered: most links are met again and again.
        self._offered: defaultdict[Source, dict[str, int]] = defaultdict(dict)

    def judge(self, url: str, depth: int, source: Source) -> Verdict:
        verdict = self._course.scope.judge(url, depth, source)
        if (
            self._role_scope
            and verdict.admitted
            and (why := self._role_scope.refusal_of(verdict.url))
        ):
            return Verdict.refusal(verdict.url, why)
        return verdict

    def admit(self, sheet: Sheet, finds: Iterable[Find]) -> list[MapRow]:
        """Judge and store finds. Return their rows, in the same order."""
        rows, improved = self._merge(sheet, finds)
        self.follow_stored_links(sheet, improved)
        return rows

    def follow_stored_links(self, sheet: Sheet, rows: list[MapRow]) -> None:
        """Offer the links of pages that are not being read now."""
        while rows:
            stored = self._pages.links_of(sheet.connection, (row.url_id for row in rows))
            known = [(row, stored[row.url_id]) for row in rows if row.url_id in stored]
            _, rows = self._merge(sheet, [f for page in known for f in self.finds_on(*page)])

    def finds_on(self, page: MapRow, links: Outlinks) -> Iterator[Find]:
        """Yield what a page leads to, but for links that are already known to be as near."""
        for target in links.redirect:
            source = _redirect_source(page, target)
            way = (page.seed_id, page.follow, page.url_id, page.hops + 1)
            yield Find(target, source, page.depth, *way)
        if not (page.follow and self.follows_links):
            return
        depth = page.depth + 1
        for source, urls in (
            (Source.LINK, links.plain),
            (Source.NOFOLLOW, links.nofollow),
            (Source.EMBEDDED, links.embedded),
        ):
            offered = self._offered[source]
            if len(offered) > REMEMBERED_LINKS:
                offered.clear()
            for url in urls:
                if offered.get(url, inf) > depth:
                    offered[url] = depth
                    yield Find(url, source, depth, page.seed_id, True, page.url_id)

    def apply(self, row: MapRow, verdict: Verdict, follow: bool) -> None:
        """Queue or refuse a row."""
        row.admitted, row.follow = verdict.admitted, verdict.follow and follow
        row.reason, row.rule = verdict.reason, verdict.rule
        if verdict.admitted:
            self.enqueue(row)
        else:
            row.status = Status.SKIPPED

    def enqueue(self, row: MapRow) -> None:
        lane = self._course.lane_of(row.url)
        row.status, row.lane_id = Status.WAITING, lane.id
        if self._ranking:
            row.priority = self._ranking.priority(row.url_id)
        else:
            row.priority = self._course.ranker.priority(row.url, row.depth)
        self.stirred[lane] = None

    def forget(self) -> None:
        self._offered.clear()

    def _merge(self, sheet: Sheet, finds: Iterable[Find]) -> tuple[list[MapRow], list[MapRow]]:
        """Return the finds' rows, and those among them whose links must be offered again."""
        verdicts = [(find, self.judge(find.url, find.depth, find.source)) for find in finds]
        ids = [key_of(verdict.url) for _, verdict in verdicts]
        sheet.load(ids)
        rows, improved = [], []
        for url_id, (find, verdict) in zip(ids, verdicts, strict=True):
            row = sheet.get(url_id)
            if row is None:
                row = sheet.add(url_id, verdict.url, find.source, find.depth, find.seed_id)
                self._take(row, find, verdict)
            elif not row.admitted:
                if verdict.admitted or find.depth < row.depth:
                    self._take(row, find, verdict)
            elif verdict.admitted and self._improve(row, find, verdict) and _has_links(row):
                improved.append(row)
            rows.append(row)
        return rows, improved

    def _take(self, row: MapRow, find: Find, verdict: Verdict) -> None:
        row.source, row.depth, row.seed_id = find.source, find.depth, find.seed_id
        row.found_on_id, row.hops = find.found_on_id, find.hops
        self.apply(row, verdict, find.follow)

    def _improve(self, row: MapRow, find: Find, verdict: Verdict) -> bool:
        """Take what a further way to an admitted URL adds, and tell whether it added anything."""
        if find.seed_id == NO_SEED:
            return False  # A look at a known page is no way from a seed.
        if find.source is Source.LISTED:
            row.source, row.seed_id = find.source, find.seed_id
        elif row.seed_id not in self._course.seeds:
            row.seed_id = find.seed_id
        nearer = find.depth < row.depth
        opened = verdict.follow and find.follow and not row.follow
        if nearer:
            row.depth, row.found_on_id = find.depth, find.found_on_id
            if row.status == Status.WAITING:
                self.enqueue(row)
        if opened:
            row.follow = True
        return nearer or opened


def _has_links(row: MapRow) -> bool:
    is_read = row.status in (Status.FETCHED, Status.REDIRECTED, Status.BLOCKLISTED)
    return is_read or row.reason.startswith(NOT_DUE)


def _redirect_source(page: MapRow, target: str) -> Source:
    if page.source in SEED_SOURCES:
        return Source.MOVED
    stays = is_web(target) and without_www(host_of(target)) == without_www(host_of(page.url))
    return Source.REDIRECT if stays else Source.LINK
