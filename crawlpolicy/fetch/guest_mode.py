"""LiteSpeed's Guest Mode, which keeps one copy of a page for first visits and one for later ones.

A script in the page posts to `guest.vary.php`, gets a cookie, and loads the page again.
"""

import asyncio
import logging
import re
from collections.abc import Mapping

from crawlpolicy.fetch.client import BlockedError, Client, FetchError
from crawlpolicy.fetch.identity import Identity
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.verdict import Source
from crawlpolicy.urls import origin_of, resolve

logger = logging.getLogger(__name__)

COOKIE = "_lscache_vary"

_SCRIPT = re.compile(
    rb"""fetch\(\s*["'](?:https?://[^/"']{1,255})?(/[\w./~%-]{0,500}guest\.vary\.php)["']"""
)


class GuestMode:
    """Gets the cookie of a returning visitor, once for each origin."""

    def __init__(self, client: Client, scope: Scope) -> None:
        self._scope = scope
        self._client = client
        self._cookies: dict[str, Mapping[str, str]] = {}
        self._lock = asyncio.Lock()

    async def cookies_for(self, page: str, body: bytes, identity: Identity) -> Mapping[str, str]:
        """Return the cookies of the page's second copy, or none if there is none to warm."""
        variant = identity.variant
        if variant.role or COOKIE in variant.cookies or b"guest.vary.php" not in body:
            return {}
        origin, script = origin_of(page), _SCRIPT.search(body)
        if not (script and (url := resolve(origin + script[1].decode()))):
            return {}
        async with self._lock:
            if origin not in self._cookies:
                try:
                    with identity.owning_logins():
                        self._cookies[origin] = await self._ask(url, page)
                except CrawlStopping:
                    return {}
        return self._cookies[origin]

    async def _ask(self, url: str, page: str) -> Mapping[str, str]:
        try:
            if not (verdict := self._scope.judge_by_patterns(url, Source.LISTED)).admitted:
                raise BlockedError(verdict.reason)
            answer = await self._client.post(url, (), page)
        except FetchError as error:
            fault = str(error)
        else:
            if cookies := {k: v for k, v in answer.cookies.items() if k.startswith(COOKIE)}:
                return cookies
            fault = f"HTTP {answer.status} without it"
        logger.warning(
            "LiteSpeed's Guest Mode is on, but %s gave no %s cookie (%s), so returning visitors "
            "may miss. List null and a browser's value of it under simulation.cookies",
            *(url, COOKIE, fault),
        )
        return {}
