"""Renewing the pages of a run's map as they expire, and probing for purges."""

import asyncio
import logging
import time
from dataclasses import dataclass, field, replace

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.fetch.services import Services
from crawlpolicy.policy.sections.cache import KeepWarm, Warming
from crawlpolicy.policy.variants import Variant, variants_of
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.kept import KeptRow, expire_urls, load_kept, visited_since
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.site.blocklist import ALL_VARIANTS, load_blocklist
from crawlpolicy.store.states import VISITED, Status
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.urls import host_of, origin_of
from crawlpolicy.warming.lifetimes import AGE_SLACK, SHORTEST
from crawlpolicy.warming.results import save_results
from crawlpolicy.warming.schedule import Found, KeptPage, Observation, RenewalSchedule
from crawlpolicy.warming.sender import PageWarmer, WarmResult

logger = logging.getLogger(__name__)

PROBES = 2
CONFIRMING_PROBES = 6
PURGED_SHARE = 1 / 3
ROWS_AT_ONCE = 2500
MOST_PAGES = 1_000_000
"""Counted in each variant, since each copy has its place in memory."""
COMMIT_SECONDS = 30.0
"""How long after its response a crawled page may still be on its way to the map."""
LATE_SECONDS = 5.0
LONGEST_SLEEP = 60.0
"""Timers stand still while the machine is suspended, and the cache's clock does not."""
LONGEST_REST = 5.0

_FOUND = {
    CacheStatus.HIT: Found.HIT,
    CacheStatus.MISS: Found.FILLED,
    CacheStatus.WARMED: Found.FILLED,
    CacheStatus.STALE: Found.STALE,
    CacheStatus.UNCACHEABLE: Found.NOTHING,
}


@dataclass(slots=True, eq=False)
class _OriginPages:
    """The pages of one origin in one variant, which one cache is taken to hold."""

    origin: str
    variant: Variant
    schedule: RenewalSchedule
    concurrency: asyncio.Semaphore
    """Shared by the origin's variants. The choice of a page waits until it can soon be sent."""
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Renewer:
    """Follows each origin's schedule for as long as `tasks` lasts. The map holds its state."""

    def __init__(
        self,
        run_id: int,
        thread: StoreThread,
        services: Services,
        warmer: PageWarmer,
        tasks: asyncio.TaskGroup,
    ) -> None:
        cache = services.policy.cache
        assert cache is not None
        assert cache.keep_warm is not None
        self.is_crawling = True
        """Whether a crawl is under way, which must get its share of the requests."""
        self.page_count = 0
        self._is_full = False
        self._cache: Warming = cache
        self._settings: KeepWarm = cache.keep_warm
        self._policy_name = services.policy.name
        self._run_id = run_id
        self._thread = thread
        self._throttle = services.throttle
        self._warmer = warmer
        self._tasks = tasks
        self._variants = {key_of(each.name): each for each in variants_of(services.policy)}
        self._all: dict[tuple[str, int], _OriginPages] = {}
        self._concurrency: dict[str, asyncio.Semaphore] = {}
        self._unsaved: list[WarmResult] = []
        self._loaded_until = 0.0
        self._blocked: set[tuple[int, int]] = set()
        self._ignores_refresh: set[str] = set()

    def count_late(self) -> int:
        """Count the pages that are cold because the limits have left no request for them."""
        before = time.time() - LATE_SECONDS
        return sum(pages.schedule.count_late(before) for pages in self._all.values())

    async def load(self) -> None:
        """Take in the pages that have come onto the map since the last call."""
        await self.load_blocklist()
        since, until = self._loaded_until, time.time() - COMMIT_SECONDS
        for status in (Status.FETCHED, Status.FAILED):
            after = 0
            while rows := await self._thread.read(
                visited_since, self._run_id, status, since, after, ROWS_AT_ONCE
            ):
                after = rows[-1].seq
                taken = [self._take_in(row) for row in rows if row.variant_id in self._variants]
                if not (all(taken) or self._is_full):
                    await self._warn_of_limit()
        self._loaded_until = until

    def _take_in(self, row: KeptRow) -> bool:
        """Return whether there is room for the page."""
        known = self._all.get((origin_of(row.url), row.variant_id))
        if not (known and row.url in known.schedule.pages):
            if self.page_count >= MOST_PAGES:
                return False
            self.page_count += 1
        pages, at = known or self._add_origin(row), row.fetched_at or time.time()
        pages.schedule.add(row.url, row.priority, row.seq, _observed_before(row), at)
        pages.changed.set()
        return True

    async def _warn_of_limit(self) -> None:
        self._is_full = True
        notice = (
            f"keep_warm renews at most {MOST_PAGES:,} pages, counting each variant, and those "
            "after them on the map go cold. Divide the site among several policies"
        )
        logger.warning("%s", notice)
        await self._thread.write(save_notices, self._run_id, {"keep_warm limit": notice})

    async def load_blocklist(self) -> None:
        """It is held in memory, so that no renewal waits for the store."""
        entries = await self._thread.read(load_blocklist, self._policy_name, time.time())
        self._blocked = {(entry.url_id, entry.variant_id) for _, entry in entries}

    async def save(self) -> None:
        results, self._unsaved = self._unsaved, []
        if results:
            await self._thread.write(save_results, self._run_id, results)

    def _add_origin(self, row: KeptRow) -> _OriginPages:
        origin = origin_of(row.url)
        if origin not in self._concurrency:
            host = self._throttle.slots.host(host_of(origin))
            self._concurrency[origin] = asyncio.Semaphore(host.concurrency)
        schedule = RenewalSchedule(
            self._settings.ttl, self._settings.check_every, can_refresh=bool(self._cache.refresh)
        )
        pages = _OriginPages(
            origin, self._variants[row.variant_id], schedule, self._concurrency[origin]
        )
        self._all[origin, row.variant_id] = pages
        self._tasks.create_task(self._keep_renewing(pages))
        if self._cache.verify:
            self._tasks.create_task(self._keep_probing(pages))
        return pages

    async def _keep_renewing(self, pages: _OriginPages) -> None:
        while True:
            pages.changed.clear()
            if (wait := pages.schedule.next_at() - time.time()) > 0:
                await wait_at_most(pages.changed, min(wait, LONGEST_SLEEP))
                continue
            await pages.concurrency.acquire()
            if page := pages.schedule.take(time.time()):
                self._tasks.create_task(self._renew(pages, page))
            else:
                pages.concurrency.release()

    async def _renew(self, pages: _OriginPages, page: KeptPage) -> None:
        began, refresh = time.monotonic(), page.needs_refresh
        result = await self._request(pages, page, refresh=refresh)
        if refresh and (result.age or 0) > AGE_SLACK and result.first is CacheStatus.HIT:
            self._warn_of_ignored_refresh(pages.origin, page.url)
        pages.schedule.record(page, _observed(result), result.fetched_at or time.time())
        self._note(pages, page, result)
        if self.is_crawling:
            # Renewals go ahead of the crawl, which would never end if they took every turn.
            delay = self._throttle.slots.host(host_of(page.url)).delay
            await asyncio.sleep(min(time.monotonic() - began, LONGEST_REST) + delay)
        pages.concurrency.release()

    async def _keep_probing(self, pages: _OriginPages) -> None:
        while True:
            await asyncio.sleep(self._settings.check_every)
            found = await self._probe(pages, PROBES)
            if all(age is None for age in found.values()):
                continue
            found |= await self._probe(pages, CONFIRMING_PROBES)
            lost = [(page, age) for page, age in found.items() if age is not None]
            # A single page may have been edited or evicted.
            if len(lost) >= max(len(found) * PURGED_SHARE, min(len(found), 2)):
                await self._after_purge(pages, lost, len(found))

    async def _probe(self, pages: _OriginPages, count: int) -> dict[KeptPage, float | None]:
        """Return the probed pages, each with the age at which its copy was lost, if it was."""
        schedule, found = pages.schedule, {}
        chosen = {page.url: page for page in schedule.take_probes(count, time.time())}
        if not chosen:
            return {}
        for row in await self._thread.read(
            load_kept, self._run_id, key_of(pages.variant.name), list(chosen)
        ):
            seen, at = _observed_before(row), row.fetched_at or 0.0
            # A `warm` call has renewed it, which would look like a purge.
            if seen.found is Found.FILLED and at > chosen[row.url].stored_at + AGE_SLACK:
                schedule.record(chosen.pop(row.url), seen, at)
                pages.changed.set()

        async def probe(page: KeptPage) -> None:
            result = await self._request(pages, page, refresh=False)
            found[page] = schedule.probed(page, _observed(result), time.time())
            if result.first is CacheStatus.HIT and found[page] is None:
                pages.changed.set()
            else:
                self._note(pages, page, result)

        async with asyncio.TaskGroup() as group:
            for page in chosen.values():
                group.create_task(probe(page))
        return found

    async def _after_purge(
        self, pages: _OriginPages, lost: list[tuple[KeptPage, float]], of: int
    ) -> None:
        now, filled = time.time(), {page for page, _ in lost}
        logger.warning(
            "%s has lost %d of %d probed pages before their time; warming all its pages as %s",
            *(pages.origin, len(lost), of, pages.variant.name),
        )
        pages.schedule.note_purge(lost, now)
        pages.changed.set()
        if learnt := [page.lifetime.seconds for page in filled if page.lifetime.is_shortened]:
            logger.warning(
                "%s seems to keep pages for only %.0f s, so they are renewed that often",
                *(pages.origin, min(learnt)),
            )
        urls = [page.url for page in pages.schedule.pages.values() if page not in filled]
        # Nothing may be awaited before this, or it would expire pages that are warm again.
        await self._thread.write(expire_urls, self._run_id, key_of(pages.variant.name), urls, now)

    async def _request(self, pages: _OriginPages, page: KeptPage, *, refresh: bool) -> WarmResult:
        url_id, name = key_of(page.url), pages.variant.name
        if not self._blocked.isdisjoint({(url_id, key_of(name)), (url_id, ALL_VARIANTS)}):
            return WarmResult(page.url, name, Status.BLOCKLISTED)
        verify = self._cache.verifies(url_id)
        return await self._warmer.warm(page.url, pages.variant, refresh=refresh, verify=verify)

    def _note(self, pages: _OriginPages, page: KeptPage, result: WarmResult) -> None:
        pages.changed.set()
        if page.failures == 1:
            why = result.reason or result.cache or result.status
            logger.info("%s was not renewed, and is tried again later (%s)", page.url, why)
        # The map would keep a refusal for good, and this page is tried again.
        if result.status in VISITED:
            expires_at = None if page.failures else page.expires_at
            self._unsaved.append(replace(result, expires_at=expires_at))

    def _warn_of_ignored_refresh(self, origin: str, url: str) -> None:
        if origin not in self._ignores_refresh:
            self._ignores_refresh.add(origin)
            logger.warning(
                "cache.refresh did not renew %s, so pages are renewed only after they expire; "
                "check the cache's rule and the secret",
                url,
            )


def _observed(result: WarmResult) -> Observation:
    if result.status is not Status.FETCHED or result.cache is CacheStatus.UNCACHEABLE:
        return Observation(Found.NOTHING)
    found = _FOUND.get(result.first or CacheStatus.UNKNOWN, Found.UNKNOWN)
    # The verification of a new copy may report a second of rounding.
    is_new = found is Found.FILLED and (result.age or 0) <= AGE_SLACK
    return Observation(found, None if is_new else result.age, result.lifetime)


def _observed_before(row: KeptRow) -> Observation:
    """The map knows only what was left of the lifetime. The next response gives the whole."""
    if row.status != Status.FETCHED:
        return Observation(Found.NOTHING)
    found = _FOUND.get(CacheStatus(row.cache or CacheStatus.UNKNOWN), Found.UNKNOWN)
    if row.expires_at is None or row.fetched_at is None:
        return Observation(found)
    return Observation(found, lifetime=max(row.expires_at - row.fetched_at, SHORTEST))
