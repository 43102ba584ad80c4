"""When each page is renewed, and which are probed. It is given the time and does no I/O."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from random import Random

from crawlpolicy.warming.lifetimes import AGE_SLACK, Lifetime

LEAD_SHARE = 0.1
LEAST_LEAD = 1.5
JUST_AFTER = 0.05
RETRY_SECONDS = 1.0
"""nginx counts whole seconds, so a page may stay this much longer than it says."""
CANDIDATES = 8
"""A probe takes the least visited of this many pages: visitors refill the popular ones."""


class Found(Enum):
    """What a request has found in the cache."""

    HIT = auto()
    FILLED = auto()
    """The origin has rendered the page."""
    STALE = auto()
    UNKNOWN = auto()
    """The cache gives no signal."""
    NOTHING = auto()
    """The page failed, or cannot be cached."""


@dataclass(frozen=True, slots=True)
class Observation:
    """What the schedule needs to know of a response."""

    found: Found
    age: float | None = None
    lifetime: float | None = None


@dataclass(slots=True, eq=False)
class KeptPage:
    """A page in one variant, and what is known of its copy in the cache."""

    url: str
    priority: float
    seq: int
    lifetime: Lifetime
    stored_at: float
    expires_at: float
    due_at: float | None = None
    """None while it is being requested."""
    needs_refresh: bool = False
    failures: int = 0
    overdue_hits: int = 0

    @property
    def rank(self) -> tuple[float, int]:
        """The most visited page has the lowest."""
        return self.priority, self.seq


class RenewalSchedule:
    """The pages of one origin in one variant. Of those that are due, the most visited is next."""

    def __init__(self, ttl: float, check_every: float, *, can_refresh: bool) -> None:
        self.pages: dict[str, KeptPage] = {}
        self._ttl = ttl
        self._check_every = check_every
        self._can_refresh = can_refresh
        self._in_order: list[KeptPage] = []
        self._lifetimes: dict[int | None, Lifetime] = {}
        self._controls: dict[Lifetime, KeptPage] = {}
        """For each shortened lifetime, a page that is left to age, to show if that is wrong."""
        # An entry of either heap is void once its page has another `due_at`.
        self._waiting: list[tuple[float, int, KeptPage]] = []
        self._due: list[tuple[float, int, float, KeptPage]] = []
        self._random = Random(0)

    def add(
        self, url: str, priority: float, seq: int, seen: Observation, fetched_at: float
    ) -> None:
        """Take in a page that the crawl has fetched."""
        if known := self.pages.get(url):
            known.priority = priority
            is_newer = seen.found is Found.FILLED and fetched_at > known.stored_at + AGE_SLACK
            if is_newer and known.due_at is not None:
                self.record(known, seen, fetched_at)
            return
        page = self.pages[url] = KeptPage(url, priority, seq, self._lifetime_of(seen), -inf, -inf)
        self._in_order.append(page)
        self.record(page, seen, fetched_at)

    def next_at(self) -> float:
        """Return when `take` may next have a page."""
        if self._due:
            return -inf
        return self._waiting[0][0] if self._waiting else inf

    def take(self, now: float) -> KeptPage | None:
        """Return the page to request now. What it finds must then be recorded."""
        while self._waiting and self._waiting[0][0] <= now:
            due_at, _, page = heapq.heappop(self._waiting)
            if page.due_at == due_at:
                heapq.heappush(self._due, (*page.rank, due_at, page))
        while self._due:
            *_, due_at, page = heapq.heappop(self._due)
            if page.due_at == due_at:
                page.due_at = None
                return page
        return None

    def count_late(self, before: float) -> int:
        """Count the pages that had expired by then, and still wait for their turn."""
        return sum(
            page.due_at == due_at and max(page.expires_at, due_at) < before and not page.failures
            for *_, due_at, page in self._due
        )

    def record(self, page: KeptPage, seen: Observation, now: float) -> None:
        """Learn from the response to a request for the page, and plan the next."""
        if seen.found is Found.NOTHING:
            page.failures += 1
            page.expires_at = min(page.expires_at, now)
            wait = self._check_every * 2 ** min(page.failures - 1, 20)
            wait = min(wait, max(self._ttl, self._check_every))
            self._plan(page, now + wait, refresh=self._can_refresh)  # An error may be cached too.
            return
        page.failures, page.lifetime = 0, self._lifetime_of(seen)
        if not self._is_same_copy(page, seen, now):
            page.stored_at, page.overdue_hits = now - (seen.age or 0.0), 0
        page.expires_at = page.stored_at + self._seconds_for(page)
        if page.expires_at > now and seen.found is not Found.STALE:
            self._plan_renewal(page, now, is_hit=seen.found is Found.HIT)
            return
        page.overdue_hits += 1
        age = now - page.stored_at
        # The first such hit may be a stale copy, which the cache then renews by itself.
        if page.overdue_hits > 1 and seen.found is Found.HIT and seen.age is not None:
            page.lifetime.note_outliving(seen.age)
        wait = max(RETRY_SECONDS, age * LEAD_SHARE) if page.overdue_hits > 1 else RETRY_SECONDS
        if seen.found is Found.HIT:
            page.expires_at = now + wait
        self._plan(page, now + wait, refresh=self._can_refresh and page.overdue_hits == 1)

    def take_probes(self, count: int, now: float) -> list[KeptPage]:
        """Return unpopular pages that should be cached. Each must then be given to `probed`."""
        pool = self._random.sample(self._in_order, min(count * CANDIDATES, len(self._in_order)))
        pool.sort(key=lambda page: page.rank, reverse=True)
        chosen = [
            page
            for page in dict.fromkeys([*self._controls.values(), *pool])
            if page.due_at is not None
            and page.stored_at + RETRY_SECONDS < now < min(page.due_at, page.expires_at - AGE_SLACK)
        ][:count]
        for page in chosen:
            page.due_at = None
        return chosen

    def probed(self, page: KeptPage, seen: Observation, now: float) -> float | None:
        """Record a probe. If the copy was gone before its time, return its age when it went."""
        age, lost_at = now - page.stored_at, None
        if now < page.expires_at - RETRY_SECONDS:  # It may have waited long for its turn.
            if seen.found is Found.FILLED:
                lost_at = age
            elif seen.found is Found.HIT and self._is_same_copy(page, seen, now):
                page.lifetime.note_survival(age)
            elif seen.found is Found.HIT:
                lost_at = age - (seen.age or 0.0)
        is_control = self._controls.get(page.lifetime) is page
        if is_control and not page.lifetime.is_shortened:
            del self._controls[page.lifetime]
        self.record(page, seen, now)
        return None if is_control else lost_at

    def note_purge(self, lost: Iterable[tuple[KeptPage, float]], now: float) -> None:
        """Make all pages due, but for the lost ones, which their probes have filled."""
        ages = dict(lost)
        for lifetime in {page.lifetime for page in ages}:
            ours = [page for page in ages if page.lifetime is lifetime]
            lifetime.note_loss(min(ages[page] for page in ours))
            if lifetime.is_shortened:
                self._controls.setdefault(lifetime, max(ours, key=lambda page: page.rank))
        self._waiting, self._due = [], []
        for page in self._in_order:
            if page.due_at is None:
                continue
            if page.failures:
                self._plan(page, page.due_at, refresh=page.needs_refresh)
            elif page in ages:
                page.expires_at = page.stored_at + self._seconds_for(page)
                self._plan_renewal(page, now, is_hit=False)
            else:
                # Without a refresh, so that a page which a visitor has refilled costs no render.
                self._plan(page, now)

    def _is_same_copy(self, page: KeptPage, seen: Observation, now: float) -> bool:
        if seen.found is Found.UNKNOWN:
            return not page.needs_refresh and now < page.expires_at
        if seen.found is Found.FILLED or page.stored_at == -inf:
            return False
        if seen.age is not None:
            return abs(now - seen.age - page.stored_at) <= AGE_SLACK
        return seen.found is Found.STALE or now < page.expires_at or not page.overdue_hits

    def _plan_renewal(self, page: KeptPage, now: float, *, is_hit: bool) -> None:
        seconds = page.expires_at - page.stored_at
        lead = min(max(seconds * LEAD_SHARE, LEAST_LEAD), seconds / 2)
        # A hit in answer to a refresh means that the cache has ignored it.
        if self._can_refresh and not (
            is_hit and page.needs_refresh and page.expires_at - lead < now
        ):
            self._plan(page, page.expires_at - lead, refresh=True)
        else:
            self._plan(page, page.expires_at + JUST_AFTER)

    def _plan(self, page: KeptPage, due_at: float, *, refresh: bool = False) -> None:
        page.due_at, page.needs_refresh = due_at, refresh
        heapq.heappush(self._waiting, (due_at, page.seq, page))
        if len(self._waiting) > 2 * len(self.pages) + CANDIDATES:
            valid = {each: at for at, _, each in self._waiting if each.due_at == at}
            self._waiting = sorted((at, each.seq, each) for each, at in valid.items())

    def _seconds_for(self, page: KeptPage) -> float:
        is_control = self._controls.get(page.lifetime) is page
        return page.lifetime.claimed if is_control else page.lifetime.seconds

    def _lifetime_of(self, seen: Observation) -> Lifetime:
        # A cached page that claims no lifetime at all is speaking to browsers only.
        claimed = round(seen.lifetime or 0) or None
        if claimed not in self._lifetimes:
            if len(self._lifetimes) > len(self.pages):  # A fixed `Expires` gives ever other values.
                self._lifetimes.clear()
            self._lifetimes[claimed] = Lifetime(claimed or self._ttl)
        return self._lifetimes[claimed]
