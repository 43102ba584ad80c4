"""The browser's only network during a login, which keeps what is typed from other hosts."""

import asyncio
import logging
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error, Frame, Page, Request, Route
from scrapy.http import Response

from crawlpolicy.content.headers.cookies import cookies_set_by
from crawlpolicy.crawl.visits import Task
from crawlpolicy.downloader.browser.routing import (
    CODE_TYPES,
    DATA_TYPES,
    MOST_REQUESTS,
    cookies_for,
    fulfil,
    may_read,
    sub_request_of,
)
from crawlpolicy.downloader.browser.subrequests import SubRequest
from crawlpolicy.downloader.client import download, redirect_of, result_of
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import RequestContext
from crawlpolicy.downloader.headers import header_lines
from crawlpolicy.fetch.client import (
    BlockedError,
    FetchError,
    RequestKind,
    is_transient,
    status_reason,
    unsupported_scheme,
)
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.policy.sections.simulation import BrowserLogin
from crawlpolicy.scope.verdict import Source
from crawlpolicy.urls import host_of, is_web, origin_of

logger = logging.getLogger(__name__)

MOST_REDIRECTS = 20


class LoginRouteHandler:
    """Playwright's route handler for a login.

    A script can disguise a secret in any way, so requests are not searched for it. Other hosts may
    supply scripts and styles until a secret is typed, and from then on get no request at all.
    """

    def __init__(
        self, page: Page, components: Components, login: BrowserLogin, site: Collection[str]
    ) -> None:
        self.holds_secret = False
        self.failure: FetchError | None = None
        """Why the page could not go where it was sent."""
        self.last_problem = ""
        """The last refusal or error response, which may explain a step that fails."""
        self.last_get = ""
        """The URL of the page's document, if a GET has fetched it."""
        self._page = page
        self._components = components
        self._login = login
        self._site = {*site, origin_of(login.url)}
        self._pending: dict[asyncio.Task[None], str] = {}
        self._contexts: dict[int, RequestContext] = {}
        self._redirects: dict[Frame, SubRequest] = {}
        self._hops: Counter[Frame] = Counter()
        self._others_code: dict[str, Response] = {}
        self._requests = 0

    def is_trusted(self, url: str) -> bool:
        if not is_web(url):
            return False
        is_downgrade = self._login.url.startswith("https:") and not url.startswith("https:")
        return not is_downgrade and (
            origin_of(url) in self._site or self._login.lists(host_of(url))
        )

    def is_busy(self, *, with_data: bool) -> bool:
        """Return whether a document or its code is on the way, or else data, if that counts."""
        kinds = self._pending.values()
        is_redirecting = self._page.main_frame in self._redirects
        return is_redirecting or any(with_data or kind not in DATA_TYPES for kind in kinds)

    @property
    def is_throttled(self) -> bool:
        """Whether the page is waiting only for permits."""
        permits = [context.permit for context in self._contexts.values()]
        return bool(permits) and not any(each and each.sent_at is not None for each in permits)

    async def handle(self, route: Route) -> None:
        request = route.request
        if request.is_navigation_request() or request.resource_type in (*CODE_TYPES, *DATA_TYPES):
            task = asyncio.create_task(self._answer(route))
            self._pending[task] = request.resource_type
            task.add_done_callback(self._pending.pop)
        else:
            with suppress(Error):
                await route.abort()

    def close(self) -> None:
        for task in self._pending:
            task.cancel()

    async def _answer(self, route: Route) -> None:
        request = route.request
        is_navigation = request.is_navigation_request()
        with suppress(Error, CrawlStopping):  # The page has closed, or is about to.
            try:
                response = await (self._navigate if is_navigation else self._fetch)(request)
            except FetchError as error:
                if is_navigation and request.frame is self._page.main_frame:
                    self.failure = self.failure or error
                else:
                    logger.info("the login goes on without a request: %s", error)
                    self.last_problem = str(error)
                await (route.fulfill(status=204) if is_navigation else route.abort())
            else:
                await fulfil(route, response)

    async def _navigate(self, request: Request) -> Response:
        frame = request.frame
        sub_request = await sub_request_of(request, self._page.context)
        redirected = self._redirects.pop(frame, None)
        if redirected and redirected.url == sub_request.url:
            sub_request = replace(redirected, cookies=sub_request.cookies)
        else:
            self._hops[frame] = 0
        response = await self._send(sub_request)
        if (target := self._target_of(response, self._hops[frame])) is None:
            if frame is self._page.main_frame:
                self.last_get = sub_request.url if sub_request.method == "GET" else ""
            return response
        # Chromium would follow a redirect without asking us. It does ask for a refresh.
        self._hops[frame] += 1
        self._redirects[frame] = sub_request.redirected(target, response.status)
        headers = {"Content-Type": "text/html", "Refresh": f"0; url={target}"}
        refresh = Response(response.url, headers=headers, body=b"<!doctype html>")
        refresh.headers.setlist("Set-Cookie", response.headers.getlist("Set-Cookie"))
        return refresh

    async def _fetch(self, request: Request) -> Response:
        first = sub_request = await sub_request_of(request, self._page.context)
        if first.is_code and first.url in self._others_code:
            return self._others_code[first.url]
        set_cookie: list[str] = []
        for hops in range(MOST_REDIRECTS + 1):
            response = await self._send(sub_request)
            if origin_of(response.url) == origin_of(first.url):
                set_cookie += header_lines(response, b"Set-Cookie")
            if (target := self._target_of(response, hops)) is None:
                break
            cookies = await cookies_for(target, self._page.context)
            if origin_of(target) == origin_of(first.url):
                cookies |= cookies_set_by(set_cookie)
            sub_request = replace(sub_request.redirected(target, response.status), cookies=cookies)
        if not may_read(self._page.url, first, response):
            raise BlockedError(f"{origin_of(response.url)} does not let the page read its response")
        response = response.replace(url=first.url)
        response.headers.setlist("Set-Cookie", [line for line in set_cookie if line.isascii()])
        if not self.is_trusted(first.url):
            self._others_code[first.url] = response
        return response

    def _target_of(self, response: Response, hops: int) -> str | None:
        if not 300 <= response.status < 400:
            return None
        target = redirect_of(response)
        if target is None or not is_web(target) or hops >= MOST_REDIRECTS:
            raise BlockedError(f"the redirects of {_shown(response.url)} lead nowhere")
        return target

    async def _send(self, sub_request: SubRequest) -> Response:
        url, context = sub_request.url, self._context_for(sub_request)
        request = context.request(
            url, method=sub_request.method, headers=sub_request.headers, body=sub_request.body
        )
        request.meta.update(allow_offsite=True, dont_cache=True)
        self._contexts[id(context)] = context
        try:
            response = await download(self._components.crawler, request, context)
        except FetchError as error:
            reason, transient = str(error), error.transient
        else:
            status, challenge = response.status, result_of(response).challenge
            reason, transient = status_reason(status, challenge=challenge), is_transient(status)
            if not (transient or unsupported_scheme(status, challenge)):
                if status >= 400:
                    self.last_problem = f"{_shown(url)}: {reason}"
                return response
        finally:
            del self._contexts[id(context)]
        raise FetchError(
            f"{_shown(url)}: {reason}", transient=transient, is_host_failure=context.is_host_failure
        )

    def _context_for(self, sub_request: SubRequest) -> RequestContext:
        """Return the context to send a request with, or raise if it must not be sent."""
        url = sub_request.url
        self._requests += 1
        if self._requests > MOST_REQUESTS:
            raise BlockedError(f"the login makes over {MOST_REQUESTS} requests")
        if not is_web(url):
            raise BlockedError("the login leads to a URL that is not http or https")
        if self.is_trusted(url):
            variant = self._components.identity.variant.name
            page = replace(Task(url, 0, 0, variant, 0, None, ""), cookies=sub_request.cookies)
            return RequestContext(RequestKind.LOGIN, part_of=page)
        if self.holds_secret or not sub_request.is_code:
            if self.is_trusted(url.replace("http:", "https:", 1)):
                raise BlockedError(f"{origin_of(url)} is not https, as the login's start is")
            raise BlockedError(
                f"{origin_of(url)} is neither the site nor in login.browser.hosts; "
                f"add {host_of(url)} there if it may get the password"
            )
        verdict = self._components.scope.judge_by_patterns(url, Source.LISTED)
        if not verdict.admitted:
            raise BlockedError(f"{_shown(url)}: {verdict.reason}")
        return RequestContext(RequestKind.RESOURCE)


def _shown(url: str) -> str:
    """Leave out the query, in which a sign-on passes its codes."""
    return url.partition("?")[0][:200]
