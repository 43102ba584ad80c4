"""Auxiliary requests (robots.txt, sitemaps, logins), sent through the downloader middlewares."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlencode

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlpolicy.content.headers.cache import CacheResult, CacheStatus, read_cache
from crawlpolicy.content.html.links import redirect_target
from crawlpolicy.content.sitemaps.parser import MAX_SITEMAP_BYTES
from crawlpolicy.downloader.context import RequestContext
from crawlpolicy.downloader.errors import CrawlStoppingIgnored, explain
from crawlpolicy.downloader.headers import all_headers, header
from crawlpolicy.fetch.client import REDIRECT_CODES, FetchResult, RequestKind, TooLarge
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.policy.schema import Policy
from crawlpolicy.urls import origin_of

# `fetch.max_size` is for pages, and may be far less than these files are entitled to.
_OWN_LIMITS = {
    RequestKind.ROBOTS: (16_000_000, "robots.txt"),
    RequestKind.SITEMAP: (MAX_SITEMAP_BYTES, "sitemaps"),
}


class EngineClient:
    """The `Client` that sends its requests through Scrapy's engine."""

    def __init__(self, crawler: Crawler, policy: Policy) -> None:
        self._crawler = crawler
        self._policy = policy

    async def get(self, url: str, kind: RequestKind) -> FetchResult:
        context = RequestContext(kind)
        request = context.request(url)
        request.meta["allow_offsite"] = True
        if kind not in _OWN_LIMITS:
            return await self._send(request, context)
        size, files = _OWN_LIMITS[kind]
        request.meta["download_maxsize"] = size
        try:
            return await self._send(request, context)
        except TooLarge:
            raise TooLarge(f"the limit for {files}, {size:,} bytes") from None

    async def post(self, url: str, fields: Sequence[tuple[str, str]], page: str) -> FetchResult:
        context = RequestContext(RequestKind.LOGIN)
        headers = {"Referer": page, "Origin": origin_of(page)}
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        request = context.request(url, method="POST", headers=headers, body=urlencode(fields))
        return await self._send(request, context)

    async def _send(self, request: Request, context: RequestContext) -> FetchResult:
        download = asyncio.ensure_future(self._crawler.engine.download_async(request))
        # If we are cancelled, how it ends is nobody's concern.
        download.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            # Cancelled half way, a request would never give its permit back.
            response = await asyncio.shield(download)
        except CrawlStoppingIgnored:
            raise CrawlStopping from None
        except Exception as error:
            cause = explain(error)
            cause.is_host_failure = context.is_host_failure
            raise cause from error
        is_cached = cache_result_of(all_headers(response), self._policy).status in (
            CacheStatus.HIT,
            CacheStatus.STALE,
        )
        return replace(
            result_of(response), is_host_failure=context.is_host_failure, is_cached=is_cached
        )


def result_of(response: Response) -> FetchResult:
    content_type = header(response, b"Content-Type")
    return FetchResult(
        response.url, response.status, response.body, content_type, redirect_of(response)
    )


def redirect_of(response: Response) -> str | None:
    if response.status in REDIRECT_CODES and (location := response.headers.get("Location")):
        return redirect_target(location, response.url)
    return None


def cache_result_of(headers: dict[str, str], policy: Policy) -> CacheResult:
    own = policy.cache.header if policy.cache else None
    return read_cache(headers, (own.name.lower(), own.hit, own.miss) if own else None)
