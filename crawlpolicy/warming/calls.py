"""Serving a policy's `warm` calls. One worker at a time does that, until it resigns or dies."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.waiting import wait_at_most
from crawlpolicy.errors import CannotGoOn
from crawlpolicy.fetch.services import Services
from crawlpolicy.policy.variants import Variant, variants_of
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.runs.runs import load_runs
from crawlpolicy.store.site import calls
from crawlpolicy.store.site.blocklist import ALL_VARIANTS, blocked_among
from crawlpolicy.store.states import Status
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.warming.results import save_results
from crawlpolicy.warming.sender import PageWarmer, WarmResult

POLL_SECONDS = 0.25
PAGES_AT_ONCE = 8
LOOK_AHEAD = 200
MOST_REDIRECTS = 5
# A stale copy is served while the cache fetches the next one.
WAITS_AFTER_STALE = (0.2, 1.0, 3.0)

_Key = tuple[int, int]


@dataclass(frozen=True, slots=True)
class PageOutcome:
    """What became of one page of a call, in one variant. After a redirect, of its target."""

    url: str
    variant: str
    warm: bool | None
    """Null if the policy does not verify."""
    status: str
    http_status: int | None
    cache: str | None
    reason: str | None


def has_living_server(connection: Connection, store: Store, policy: str) -> bool:
    server = calls.load_server(connection, policy)
    return bool(server and server.worker_id and store.locks.is_held(connection, server.worker_id))


class CallServer:
    """Warms the pages that calls have asked for. A page stays open until its result is stored."""

    def __init__(
        self, worker_id: int, thread: StoreThread, services: Services, warmer: PageWarmer
    ) -> None:
        self._worker_id = worker_id
        self._thread = thread
        self._services = services
        self._warmer = warmer
        self._policy = policy = services.policy
        self._variants = variants_of(policy)
        self._verifies = bool(policy.cache and policy.cache.verify)
        self._leave_after: float | None = None
        self._changed = asyncio.Event()

    def leave_when_idle(self, seconds: float = 0.0) -> None:
        """Have `serve` return once no call has been open for so long."""
        self._leave_after = seconds
        self._changed.set()

    async def serve(self) -> None:
        """While the worker's run rests, calls are left to a process of their own."""
        while self._policy.cache:
            self._changed.clear()
            if not self._is_resting and await self._take_over():
                if await self._serve_until_resting():
                    return
                await self._thread.write(calls.remove_server, self._policy.name, self._worker_id)
            elif self._leave_after is not None:
                return
            await wait_at_most(self._changed, POLL_SECONDS)

    async def fail_open_pages(self, reason: str) -> None:
        """Answer the calls that cannot be served, so that nobody waits for them."""
        name = self._policy.name
        while pages := await self._thread.read(calls.open_pages, name, LOOK_AHEAD):
            for call_id, position, url in pages:
                failure = PageOutcome(url, "", False, Status.FAILED, None, None, reason)
                await self._thread.write(self._save, [(call_id, position)], [failure], [])

    @property
    def _is_resting(self) -> bool:
        return self._services.throttle.limits.is_resting

    async def _take_over(self) -> bool:
        store, name = self._thread.store, self._policy.name

        def take(connection: Connection) -> bool:
            if is_free := not has_living_server(connection, store, name):
                calls.set_server(connection, name, self._worker_id, time.time())
            return is_free

        is_taken = await self._thread.read(has_living_server, store, name)
        return not is_taken and await self._thread.write(take)

    def _resign_if_idle(self, connection: Connection) -> bool:
        """In one transaction, so that a call either is seen here or finds no server."""
        if is_idle := not calls.open_pages(connection, self._policy.name, 1):
            calls.remove_server(connection, self._policy.name, self._worker_id)
        return is_idle

    async def _serve_until_resting(self) -> bool:
        """Return whether it has resigned for good instead."""
        under_way: dict[asyncio.Task[None], list[_Key]] = {}
        busy_at = time.monotonic()
        async with asyncio.TaskGroup() as group:
            while not self._is_resting:
                self._changed.clear()
                under_way = {task: keys for task, keys in under_way.items() if not task.done()}
                for url, keys in await self._next_pages(under_way.values()):
                    task = group.create_task(self._warm_page(url, keys))
                    task.add_done_callback(lambda _: self._changed.set())
                    under_way[task] = keys
                if under_way:
                    busy_at = time.monotonic()
                elif self._leave_after is not None:
                    is_due = time.monotonic() - busy_at >= self._leave_after
                    if is_due and await self._thread.write(self._resign_if_idle):
                        return True
                await wait_at_most(self._changed, POLL_SECONDS)
            for task in under_way:
                task.cancel()
        return False

    async def _next_pages(self, under_way: Collection[list[_Key]]) -> list[tuple[str, list[_Key]]]:
        """Calls share a page's requests, unless those have begun: a purge may have come since."""
        if len(under_way) >= PAGES_AT_ONCE:
            return []
        taken = {key for keys in under_way for key in keys}
        limit, by_url = len(taken) + LOOK_AHEAD, defaultdict(list)
        for call_id, at, url in await self._thread.read(calls.open_pages, self._policy.name, limit):
            if (call_id, at) not in taken:
                by_url[url].append((call_id, at))
        return list(by_url.items())[: PAGES_AT_ONCE - len(under_way)]

    async def _warm_page(self, url: str, keys: list[_Key]) -> None:
        chains = [await self._follow(url, variant) for variant in self._variants]
        outcomes = [self._outcome(chain) for chain in chains]
        await self._thread.write(self._save, keys, outcomes, [r for each in chains for r in each])

    async def _follow(self, url: str, variant: Variant) -> list[WarmResult]:
        """Warm a page, and what it redirects to within the scope."""
        chain = [await self._warm(url, variant)]
        while (target := chain[-1].redirect) and len(chain) <= MOST_REDIRECTS:
            verdict = self._services.scope.judge(target)
            where = (self._policy.name, ALL_VARIANTS, [key_of(verdict.url)], time.time())
            is_new = all(each.url != verdict.url for each in chain)
            blocked = await self._thread.read(blocked_among, *where)
            if blocked or not (verdict.admitted and is_new):
                break
            chain.append(await self._warm(verdict.url, variant))
        return chain

    async def _warm(self, url: str, variant: Variant) -> WarmResult:
        try:
            result = await self._warmer.warm(url, variant, refresh=True, verify=self._verifies)
        except CannotGoOn as error:
            return WarmResult(url, variant.name, Status.SKIPPED, reason=str(error))
        for wait in WAITS_AFTER_STALE if self._verifies else ():
            if result.cache is CacheStatus.STALE:
                await self._services.throttle.sleep(wait)
                result = await self._warmer.warm(url, variant, refresh=False, verify=True)
        return result

    def _outcome(self, chain: Sequence[WarmResult]) -> PageOutcome:
        first, last = chain[0], chain[-1]
        is_warm = last.cache in (CacheStatus.HIT, CacheStatus.WARMED)
        reason = last.reason or (first.reason if first is not last else None)
        outcome = PageOutcome(
            first.url, first.variant, is_warm, last.status, last.http_status, last.cache, reason
        )
        if not self._verifies and last.cache in (CacheStatus.MISS, CacheStatus.UNKNOWN):
            return replace(outcome, warm=None, reason="not verified, as cache.verify is false")
        if last.cache is CacheStatus.UNKNOWN:
            return replace(outcome, reason="no header tells a hit from a miss; see cache.header")
        return outcome

    def _save(
        self,
        connection: Connection,
        keys: Collection[_Key],
        outcomes: Sequence[PageOutcome],
        results: Sequence[WarmResult],
    ) -> None:
        for run in load_runs(connection, self._policy.name, limit=1):
            if run.has_map:
                requested = [each for each in results if each.status is not Status.SKIPPED]
                save_results(connection, run.id, requested, new="named in a warm call")
        calls.finish_pages(connection, keys, [asdict(outcome) for outcome in outcomes])
