"""Auxiliary requests (robots.txt, sitemaps, logins), sent through the downloader middlewares."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlpolicy.content.headers.cache import CacheResult, CacheStatus, read_cache
from crawlpolicy.content.headers.cookies import cookies_set_by
from crawlpolicy.content.html.links import redirect_target
from crawlpolicy.content.sitemaps.parser import MAX_SITEMAP_BYTES
from crawlpolicy.downloader.browser.launch import launch_options
from crawlpolicy.downloader.context import RequestContext
from crawlpolicy.downloader.errors import CrawlStoppingIgnored, explain
from crawlpolicy.downloader.headers import all_headers, header, header_lines
from crawlpolicy.fetch.client import (
    REDIRECT_CODES,
    BrowserResult,
    FetchResult,
    RequestKind,
    TooLarge,
)
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.sections.simulation import BrowserLogin
from crawlpolicy.urls import origin_of

# `fetch.max_size` is for pages, and may be far less than these files are entitled to.
_OWN_LIMITS = {
    RequestKind.ROBOTS: (16_000_000, "robots.txt"),
    RequestKind.SITEMAP: (MAX_SITEMAP_BYTES, "sitemaps"),
}


class EngineClient:
    """The `Client` that sends its requests through Scrapy's engine."""

    def __init__(self, crawler: Crawler, policy: Policy, hide: Callable[[str, str], str]) -> None:
        """`hide` takes the secrets out of a URL, given the URL that has led to it."""
        self._hide = hide
        self._crawler = crawler
        self._policy = policy
        for login in policy.simulation.browser_logins:
            self._launch_options(login)  # It says what is missing, before the first request.

    async def get(self, url: str, kind: RequestKind) -> FetchResult:
        context = RequestContext(kind)
        request = context.request(url)
        request.meta["allow_offsite"] = True
        if kind not in _OWN_LIMITS:
            return await self._send(request, context)
        size, files = _OWN_LIMITS[kind]
        request.meta["download_maxsize"] = size
        try:
            result = await self._send(request, context)
        except TooLarge:
            raise TooLarge(f"the limit for {files}, {size:,} bytes") from None
        return replace(result, redirect=result.redirect and self._hide(result.redirect, url))

    async def post(self, url: str, fields: Sequence[tuple[str, str]], page: str) -> FetchResult:
        context = RequestContext(RequestKind.LOGIN)
        headers = {"Referer": page, "Origin": origin_of(page)}
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        request = context.request(url, method="POST", headers=headers, body=urlencode(fields))
        return await self._send(request, context)

    async def log_in(self, login: BrowserLogin, site: Collection[str]) -> BrowserResult:
        from crawlpolicy.downloader.browser.login import log_in

        return await log_in(self._crawler, login, site, self._launch_options(login))

    def _launch_options(self, login: BrowserLogin) -> dict[str, Any]:
        render = self._policy.fetch.render
        section = render if render and render.executable and not login.executable else login
        return launch_options(section, self._crawler.settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS"))

    async def _send(self, request: Request, context: RequestContext) -> FetchResult:
        response = await download(self._crawler, request, context)
        is_cached = cache_result_of(all_headers(response), self._policy).status in (
            CacheStatus.HIT,
            CacheStatus.STALE,
        )
        return replace(
            result_of(response), is_host_failure=context.is_host_failure, is_cached=is_cached
        )


async def download(crawler: Crawler, request: Request, context: RequestContext) -> Response:
    """Send one request through the middlewares. Raise FetchError or CrawlStopping."""
    sending = asyncio.ensure_future(crawler.engine.download_async(request))
    # If we are cancelled, how it ends is nobody's concern.
    sending.add_done_callback(lambda done: done.cancelled() or done.exception())
    try:
        # Cancelled half way, a request would never give its permit back.
        return await asyncio.shield(sending)
    except CrawlStoppingIgnored:
        raise CrawlStopping from None
    except Exception as error:
        cause = explain(error)
        cause.is_host_failure = context.is_host_failure
        raise cause from error


def result_of(response: Response) -> FetchResult:
    return FetchResult(
        response.url,
        response.status,
        response.body,
        header(response, b"Content-Type"),
        redirect_of(response),
        challenge=", ".join(header_lines(response, b"WWW-Authenticate")),
        cookies=cookies_set_by(header_lines(response, b"Set-Cookie")),
    )


def redirect_of(response: Response) -> str | None:
    if response.status in REDIRECT_CODES and (location := response.headers.get("Location")):
        return redirect_target(location, response.url)
    return None


def cache_result_of(
    headers: dict[str, str], policy: Policy, *, is_proxied: bool = False
) -> CacheResult:
    own = policy.cache.header if policy.cache else None
    return read_cache(
        headers, (own.name.lower(), own.hit, own.miss) if own else None, is_proxied=is_proxied
    )
