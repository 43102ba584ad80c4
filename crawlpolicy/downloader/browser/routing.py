"""The browser's only network: each request of a page is fulfilled or aborted here."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress

from playwright.async_api import BrowserContext, Error, Page, Request, Route
from scrapy.http import Response

from crawlpolicy.downloader.browser.subrequests import SubRequest, SubRequestFetcher
from crawlpolicy.downloader.headers import all_headers, header, header_lines
from crawlpolicy.fetch.client import FetchError
from crawlpolicy.urls import is_web, origin_of, resolve

logger = logging.getLogger(__name__)

MOST_REQUESTS = 500
MOST_REPEATS = 5

CODE_TYPES = ("script", "stylesheet")
DATA_TYPES = ("xhr", "fetch")
_METHODS = ("GET", "HEAD", "POST")
_NOT_FROM_BROWSER = ("user-agent", "accept-encoding", "accept-language", "cookie", "sec-ch-")
_NOT_TO_BROWSER = ("content-encoding", "content-length", "content-disposition", "transfer-encoding")
_ALLOW_ORIGIN = "access-control-allow-origin"


class RouteHandler:
    """Playwright's route handler for one page. It fetches scripts, styles and data."""

    def __init__(self, page: Page, document: Response, fetcher: SubRequestFetcher) -> None:
        self.fetcher = fetcher
        self.pending: dict[asyncio.Task[None], str] = {}
        self.events = 0
        """How many sub-requests have begun or ended."""
        self.failure: str | None = None
        """A sub-request to the page's own origin that failed with a transient error."""
        self._page = page
        self._document = document
        self._has_document = False
        self._counts: Counter[tuple[str, bytes | None]] = Counter()

    async def handle(self, route: Route) -> None:
        request = route.request
        with suppress(Error):  # The page has closed.
            if not self._has_document:
                self._has_document = True
                await fulfil(route, self._document)
            elif request.is_navigation_request():
                await route.fulfill(status=204)  # Unlike an error, this leaves a frame as it is.
            elif self._is_wanted(request):
                task = asyncio.create_task(self._fetch(route))
                self.pending[task] = request.url
                self.events += 1
                task.add_done_callback(self._forget)
            else:
                await route.abort()

    def close(self) -> None:
        for task in self.pending:
            task.cancel()

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self.pending[task]
        self.events += 1
        if not task.cancelled() and (error := task.exception()):
            logger.debug("a sub-request of %s was lost: %s", self._document.url, error)

    def _is_wanted(self, request: Request) -> bool:
        if (
            request.resource_type not in (*CODE_TYPES, *DATA_TYPES)
            or request.method not in _METHODS
        ):
            return False
        key = (request.url, request.post_data_buffer)
        if not is_web(request.url) or self._counts[key] >= MOST_REPEATS:
            return False
        self._counts[key] += 1
        if self._counts.total() == MOST_REQUESTS + 1:
            url = self._document.url
            logger.warning("%s makes over %s requests; the rest are refused", url, MOST_REQUESTS)
        return self._counts.total() <= MOST_REQUESTS

    async def _fetch(self, route: Route) -> None:
        sub_request = await sub_request_of(route.request, self._page.context)
        try:
            response = await self.fetcher.fetch(sub_request)
        except FetchError as error:
            where = sub_request.url.partition("?")[0][:200]
            logger.info("%s is rendered without %s (%s)", self._document.url, where, error)
            if error.transient and self.fetcher.is_own(sub_request.url):
                self.failure = f"{where} ({error})"
            await route.abort()
        else:
            is_readable = may_read(self._document.url, sub_request, response)
            await (fulfil(route, response) if is_readable else route.abort())


async def sub_request_of(request: Request, context: BrowserContext) -> SubRequest:
    return SubRequest(
        url=resolve(request.url) or request.url,
        method=request.method,
        headers={k: v for k, v in request.headers.items() if not k.startswith(_NOT_FROM_BROWSER)},
        body=request.post_data_buffer or b"",
        cookies=await cookies_for(request.url, context),
        is_code=request.resource_type in CODE_TYPES,
    )


async def cookies_for(url: str, context: BrowserContext) -> dict[str, str]:
    """Return the browser's cookies. Of two with one name, that with the longer path wins."""
    jar = sorted(await context.cookies(url), key=lambda cookie: len(cookie["path"]))
    return {cookie["name"]: cookie["value"] for cookie in jar}


def may_read(page_url: str, sub_request: SubRequest, response: Response) -> bool:
    """Apply CORS to the target of a redirect, since the browser has not seen the redirect."""
    if sub_request.is_code or origin_of(response.url) == origin_of(sub_request.url):
        return True
    return header(response, _ALLOW_ORIGIN.encode()) in ("*", origin_of(page_url))


async def fulfil(route: Route, response: Response) -> None:
    headers = {k: v for k, v in all_headers(response).items() if k not in _NOT_TO_BROWSER}
    if headers.pop("set-cookie", None) and origin_of(response.url) == origin_of(route.request.url):
        lines = header_lines(response, b"Set-Cookie")
        headers["set-cookie"] = "\n".join(line for line in lines if line.isascii())
    # Where this is missing, Playwright would let any origin read the response.
    headers.setdefault(_ALLOW_ORIGIN, "none")
    await route.fulfill(status=response.status, headers=headers, body=response.body)
