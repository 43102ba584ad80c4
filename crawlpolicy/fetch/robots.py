"""Each origin's robots.txt: fetched once, kept for a while, and never assumed (RFC 9309)."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Protocol

from crawlpolicy.causes import Cause
from crawlpolicy.fetch.client import (
    BlockedError,
    Client,
    FetchError,
    RequestKind,
    get_following,
    status_reason,
)
from crawlpolicy.fetch.identity import Identity
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.seed_urls import SeedUrls
from crawlpolicy.scope.filters import RobotsTxt
from crawlpolicy.scope.robots import MAX_ROBOTS_BYTES, RobotsRules

logger = logging.getLogger(__name__)

WAITS_BETWEEN_TRIES = (5.0, 25.0)
FAILURE_LIFETIME = 600.0
NOTABLE_DELAY = 5.0
LONGEST_DELAY = 86_400.0
SHORTEST_LIFETIME = 1.0
MOST_AUTHORIZATIONS = 10


class RobotsCopies(Protocol):
    """Where robots.txt files are kept between runs."""

    async def load(self, origin: str) -> tuple[bytes, float] | None: ...

    async def save(self, origin: str, body: bytes, fetched_at: float) -> None: ...


@dataclass(frozen=True, slots=True)
class RobotsEntry:
    """An origin's rules, or else the reason for which all its URLs are refused."""

    rules: RobotsRules | str
    expires_at: float

    @property
    def crawl_delay(self) -> float:
        return 0.0 if isinstance(self.rules, str) else self.rules.crawl_delay or 0.0

    def content_signals(self, url: str) -> dict[str, bool]:
        return {} if isinstance(self.rules, str) else self.rules.content_signals(url)

    def refusal_of(self, url: str) -> str | None:
        if isinstance(self.rules, str):
            return self.rules
        return None if self.rules.allows(url) else Cause.ROBOTS_DISALLOWED


class Robots:
    """The robots.txt rules of each origin that a crawl has met."""

    def __init__(
        self,
        policy: Policy,
        client: Client,
        throttle: Throttle,
        identity: Identity,
        copies: RobotsCopies | None = None,
        waits: Sequence[float] = WAITS_BETWEEN_TRIES,
    ) -> None:
        self._copies = copies
        scale = min(policy.breaker.give_up_after / sum(WAITS_BETWEEN_TRIES), 1.0)
        self._waits = [wait * scale for wait in waits]
        self._agent = policy.fetch.agent
        self._ttl = min(
            entry.cache_ttl for entry in policy.filters_of(RobotsTxt.Params) or [RobotsTxt.Params()]
        )
        self._client = client
        self._throttle = throttle
        self._identity = identity
        self._seeds = SeedUrls()
        self._entries: dict[str, RobotsEntry] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: dict[str, str] = {}

    @property
    def waiting_for(self) -> str | None:
        """Name a file that has failed and will be tried again, if no request is in flight."""
        if self._throttle.in_flight:
            return None
        for url, reason in self._failures.items():
            return f"a retry of {url}, which failed ({reason})"
        return None

    def set_seeds(self, seeds: SeedUrls) -> None:
        """Name the URLs that a stored copy may not refuse: the file may have been mended since."""
        self._seeds = seeds

    def last_entry(self, origin: str) -> RobotsEntry | None:
        """Return what is known, however old, with no request."""
        return self._entries.get(origin)

    async def fresh_entry(self, origin: str) -> RobotsEntry:
        """Renew the entry if it has expired. That needs a permit, so the caller must hold none."""
        if not self._is_fresh(origin):
            async with self._locks[origin]:
                if not self._is_fresh(origin):
                    self._entries[origin] = await self._renew(origin)
        return self._entries[origin]

    def _is_fresh(self, origin: str) -> bool:
        return origin in self._entries and self._entries[origin].expires_at > time.time()

    async def _renew(self, origin: str) -> RobotsEntry:
        known = self._entries.get(origin)
        if known is None and self._copies and (copy := await self._copies.load(origin)):
            # Even a stale copy's Crawl-delay holds for the request that renews it.
            known = self._adopt(origin, copy[0], copy[1] + self._ttl)
            refusals = map(known.refusal_of, self._seeds.urls_on(origin))
            if known.expires_at > time.time() and not any(refusals):
                return known
        try:
            body = await self._fetch_with_retries(f"{origin}/robots.txt")
        except FetchError as error:
            return self._after_failure(origin, error, known)
        if body is None:
            # It is not stored, since the next run may have the credentials that this one lacks.
            return self._adopt(origin, b"", time.time() + max(self._ttl, SHORTEST_LIFETIME))
        if len(body) > MAX_ROBOTS_BYTES:
            limit = f"{MAX_ROBOTS_BYTES:,} bytes"
            logger.warning(
                "%s/robots.txt is over %s; the rules past that are ignored", origin, limit
            )
        if self._copies:
            await self._copies.save(origin, body, time.time())
        return self._adopt(origin, body, time.time() + max(self._ttl, SHORTEST_LIFETIME))

    def _adopt(self, origin: str, body: bytes, expires_at: float) -> RobotsEntry:
        entry = RobotsEntry(RobotsRules(body, self._agent), expires_at)
        if entry.crawl_delay > LONGEST_DELAY:
            asked = f"{origin}/robots.txt asks for more than a day between requests"
            logger.warning("%s; no page there is fetched", asked)
            return RobotsEntry(f"{Cause.ROBOTS_TXT}: {asked}", expires_at)
        self._throttle.obey_crawl_delay(origin, entry.crawl_delay)
        if entry.crawl_delay:
            level = logging.WARNING if entry.crawl_delay >= NOTABLE_DELAY else logging.INFO
            logger.log(
                level, "%s/robots.txt asks for %g s between requests", origin, entry.crawl_delay
            )
        return entry

    def _after_failure(
        self, origin: str, error: FetchError, known: RobotsEntry | None
    ) -> RobotsEntry:
        expires_at = time.time() + FAILURE_LIFETIME
        if isinstance(error, BlockedError):
            return RobotsEntry(str(error), expires_at)
        if known and not isinstance(known.rules, str):
            logger.warning("%s/robots.txt failed (%s); obeying its last copy", origin, error)
            return RobotsEntry(known.rules, expires_at)
        logger.warning("%s/robots.txt failed (%s); no page there is fetched", origin, error)
        return RobotsEntry(
            f"{Cause.ROBOTS_TXT}: {origin}/robots.txt could not be read ({error})", expires_at
        )

    async def _fetch_with_retries(self, url: str) -> bytes | None:
        for wait in self._waits:
            try:
                return await self._fetch(url)
            except FetchError as error:
                if not error.transient:
                    raise
                logger.warning("%s failed (%s); trying again in %g s", url, error, wait)
                self._failures[url] = str(error)
            try:
                await self._throttle.sleep(wait)
            finally:
                self._failures.pop(url, None)
        return await self._fetch(url)

    async def _fetch(self, url: str) -> bytes | None:
        """Return the file, which is empty if there is none, or None if it needs credentials."""
        result = await get_following(self._client, url, RequestKind.ROBOTS)
        tries = 0
        while result.status == HTTPStatus.UNAUTHORIZED:
            tries += 1
            if tries > MOST_AUTHORIZATIONS or not self._identity.try_next_authorization(result.url):
                return None
            result = await get_following(self._client, result.url, RequestKind.ROBOTS)
        if result.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            # That is the proxy's answer, and says nothing of the site.
            raise FetchError(status_reason(result.status), transient=False)
        if result.status == 429 or result.status >= 500:
            raise FetchError(status_reason(result.status), transient=True)
        # One byte over the limit tells the parser that the last line may be cut.
        return result.body[: MAX_ROBOTS_BYTES + 1] if 200 <= result.status < 300 else b""
