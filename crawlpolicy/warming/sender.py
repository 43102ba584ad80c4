"""Warming one page now, as any variant, ahead of the requests of a crawl."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crawlpolicy.content.assets import AssetType
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.frontier.retries import Retries
from crawlpolicy.crawl.frontier.warming import COLDEST_FIRST, verified, with_cache_status
from crawlpolicy.crawl.visits import CacheObservation, Phase, Task, Visit
from crawlpolicy.fetch.identity import Identity
from crawlpolicy.fetch.services import Services
from crawlpolicy.fetch.session import LoginFailed
from crawlpolicy.policy.variants import Variant
from crawlpolicy.scope.verdict import ASSET_SOURCES
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.queries import source_among
from crawlpolicy.store.states import Status
from crawlpolicy.store.thread import StoreThread

SECONDS_BETWEEN_LOGINS = 60.0
"""After a failed one: a try for every page could lock the account."""

SendTask = Callable[[Task], Awaitable[Visit]]
"""Makes a task's next request through the middlewares, or raises CrawlStopping."""


@dataclass(frozen=True, slots=True)
class WarmResult:
    """How one page stands in the cache, for one variant, after it was requested."""

    url: str
    variant: str
    status: Status
    http_status: int | None = None
    cache: CacheStatus | None = None
    reason: str | None = None
    age: float | None = None
    """The age of the copy that the last request got."""
    lifetime: float | None = None
    expires_at: float | None = None
    tags: tuple[str, ...] = ()
    first: CacheStatus | None = None
    """What the first request met, before any verification."""
    elapsed: float | None = None
    fetched_at: float | None = None
    redirect: str | None = None


class PageWarmer:
    """Requests pages within the limits of the worker's throttle. Each role logs in once."""

    def __init__(
        self, services: Services, send: SendTask, thread: StoreThread | None = None
    ) -> None:
        """With `thread`, an asset's type is read from the map, and else from its extension."""
        self._thread = thread
        self._services = services
        self._send = send
        self._identities: dict[str, Identity] = {}
        self._failed_logins: dict[str, tuple[str, float]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def warm(self, url: str, variant: Variant, *, refresh: bool, verify: bool) -> WarmResult:
        """Request a page, and with `verify` again after a miss. Raise CrawlStopping or LoginFailed.

        With `refresh`, the first request carries `cache.refresh`, if the policy has it.
        """
        task = Task(url, key_of(url), 0, variant.name, 0, None, "")
        task.loaded_as = await self._loaded_as(task)
        task.identity, task.refreshes = await self._identity_of(variant), refresh
        visit = await self._send_with_retries(task)
        result = await self._verify(visit, verify=verify)
        cookies = visit.observation.second_copy if visit.observation else None
        if not cookies or result.cache is CacheStatus.UNCACHEABLE:
            return result
        task.phase, task.cookies = Phase.SECOND_COPY, cookies
        second = await self._verify(await self._send_with_retries(task), verify=verify)
        # A page is as warm as the colder of its copies.
        return min(result, second, key=lambda copy: COLDEST_FIRST.index(copy.cache))

    async def _verify(self, visit: Visit, *, verify: bool) -> WarmResult:
        visit, second = with_cache_status(visit), None
        if verify and visit.cache is CacheStatus.MISS:
            visit.task.phase = Phase.VERIFY
            if second := (await self._send_with_retries(visit.task)).observation:
                visit = verified(visit, second)
        return _result_of(visit, second)

    async def _loaded_as(self, task: Task) -> AssetType | None:
        policy = self._services.policy
        if not (self._thread and policy.cache and policy.cache.assets):
            return None
        source = await self._thread.read(source_among, policy.name, task.url_id, ASSET_SOURCES)
        return AssetType(source) if source else None

    async def _identity_of(self, variant: Variant) -> Identity:
        async with self._locks[variant.name]:
            failure, until = self._failed_logins.get(variant.name, ("", 0.0))
            if time.monotonic() < until:
                raise LoginFailed(failure)
            if variant.name not in self._identities:
                try:
                    self._identities[variant.name] = await self._services.identity.beside(variant)
                except LoginFailed as error:
                    until = time.monotonic() + SECONDS_BETWEEN_LOGINS
                    self._failed_logins[variant.name] = (str(error), until)
                    raise
        return self._identities[variant.name]

    async def _send_with_retries(self, task: Task) -> Visit:
        retries = Retries(self._services.policy.fetch.retries)
        while (wait := retries.wait_before_next_try(visit := await self._send(task))) is not None:
            await self._services.throttle.sleep(wait)
        return visit


def _result_of(visit: Visit, last: CacheObservation | None) -> WarmResult:
    first = visit.observation.result if visit.observation else None
    latest = last.result if last else first
    return WarmResult(
        visit.task.url,
        visit.task.variant,
        visit.status,
        visit.http_status,
        reason=visit.reason,
        elapsed=visit.elapsed,
        fetched_at=visit.fetched_at,
        redirect=visit.redirect,
        cache=visit.cache,
        first=first.status if first else None,
        age=latest.age if latest else None,
        lifetime=(first.lifetime or latest.lifetime) if first and latest else None,
        expires_at=visit.expires_at,
        tags=tuple(visit.tags),
    )
