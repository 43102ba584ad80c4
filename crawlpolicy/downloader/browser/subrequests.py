"""A rendered page's sub-requests, which pass the downloader middlewares like any request."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from scrapy import Request
from scrapy.http import Response

from crawlpolicy.crawl.visits import Task
from crawlpolicy.downloader.client import redirect_of
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import RequestContext
from crawlpolicy.downloader.errors import explain
from crawlpolicy.downloader.headers import header
from crawlpolicy.fetch.client import (
    MAX_AUXILIARY_REDIRECTS,
    BlockedError,
    FetchError,
    RequestKind,
    is_transient,
    status_reason,
    with_retries,
)
from crawlpolicy.scope.verdict import Source
from crawlpolicy.urls import is_web, origin_of

MOST_AT_ONCE = 6
MOST_KEPT_BYTES = 32_000_000

_NOT_TO_KEEP = re.compile(r"no-store|no-cache|max-age=0\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class SubRequest:
    """A request that a rendered page makes, as the browser would send it."""

    url: str
    method: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    cookies: Mapping[str, str] = field(repr=False)
    is_code: bool
    """Whether it is for a script or a style sheet."""

    def redirected(self, target: str, status: int) -> "SubRequest":
        dropped = set() if origin_of(target) == origin_of(self.url) else {"authorization"}
        sub_request = replace(self, url=target.partition("#")[0])
        if self.method == "POST" and status not in (307, 308):
            sub_request = replace(sub_request, method="GET", body=b"")
            dropped.add("content-type")
        return replace(
            sub_request, headers={k: v for k, v in self.headers.items() if k not in dropped}
        )


class CodeCache:
    """A cache of scripts and style sheets, so that a site's pages share one download of each."""

    def __init__(self) -> None:
        self._responses: dict[object, Response] = {}
        self._size = 0

    def get(self, key: object) -> Response | None:
        return self._responses.get(key)

    def offer(self, key: object, response: Response) -> None:
        if response.status != 200 or _NOT_TO_KEEP.search(header(response, b"Cache-Control")):
            return
        if self._size > MOST_KEPT_BYTES:
            self._responses, self._size = {}, 0
        self._responses[key] = response
        self._size += len(response.body) + 4096


class SubRequestFetcher:
    """Fetches the sub-requests of one page through Scrapy's downloader."""

    def __init__(self, components: Components, task: Task, cache: CodeCache) -> None:
        self._components = components
        self._task = task
        self._cache = cache
        self._contexts: dict[Request, RequestContext] = {}
        self._semaphore = asyncio.Semaphore(MOST_AT_ONCE)

    @property
    def is_sending(self) -> bool:
        return any(c.permit and c.permit.sent_at is not None for c in self._contexts.values())

    def is_own(self, url: str) -> bool:
        return origin_of(url) == origin_of(self._task.url)

    async def fetch(self, sub_request: SubRequest) -> Response:
        """Return the response at the end of the redirects, or raise FetchError."""
        key = (sub_request.url, origin_of(self._task.url), self._task.variant, self._task.as_guest)
        if sub_request.is_code and (cached := self._cache.get(key)):
            return cached
        async with self._semaphore:
            if sub_request.method == "GET" and self.is_own(sub_request.url):
                retries = self._components.policy.fetch.retries
                response = await with_retries(lambda: self._follow(sub_request), retries)
            else:
                response = await self._follow(sub_request)
        if sub_request.is_code:
            self._cache.offer(key, response)
        return response

    async def _follow(self, sub_request: SubRequest) -> Response:
        # Chromium would follow a redirect without asking us.
        for _ in range(MAX_AUXILIARY_REDIRECTS + 1):
            # Shielded, so that a request whose page has closed still gives its permit back.
            result = await asyncio.shield(self._send(sub_request))
            if isinstance(result, FetchError):
                raise result
            target = redirect_of(result)
            if target is None and not 300 <= result.status < 400:
                return result
            if target is None or not is_web(target):
                break
            sub_request = sub_request.redirected(target, result.status)
        raise FetchError("its redirects lead nowhere", transient=False)

    async def _send(self, sub_request: SubRequest) -> Response | FetchError:
        verdict = self._components.scope.judge_by_patterns(sub_request.url, Source.LISTED)
        if not verdict.admitted:
            return BlockedError(verdict.reason)
        page = None
        if self.is_own(sub_request.url):
            page = replace(self._task, cookies={**self._task.cookies, **sub_request.cookies})
        context = RequestContext(RequestKind.RESOURCE, part_of=page)
        request = context.request(
            sub_request.url,
            method=sub_request.method,
            headers=sub_request.headers,
            body=sub_request.body,
        )
        self._contexts[request] = context
        try:
            response = await self._components.crawler.engine.download_async(request)
        except Exception as error:  # noqa: BLE001 - it is raised by whoever still waits for it
            cause = explain(error)
            return FetchError(
                str(cause), transient=cause.transient, is_host_failure=context.is_host_failure
            )
        finally:
            del self._contexts[request]
        if is_transient(response.status):
            reason = status_reason(response.status)
            return FetchError(reason, transient=True, is_host_failure=context.is_host_failure)
        return response
