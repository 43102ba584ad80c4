"""Renders one downloaded page in the browser, until its scripts have done their work."""

import asyncio
from dataclasses import dataclass

from playwright.async_api import BrowserContext, Page
from scrapy.http import Response

from crawlpolicy.downloader.browser.routing import RouteHandler
from crawlpolicy.downloader.browser.subrequests import SubRequestFetcher
from crawlpolicy.downloader.errors import RenderFailed
from crawlpolicy.text import quoted

TICK = 0.05
QUIET_TICKS = 10
GRACE_SECONDS = 10

# A navigation that has begun stops the parser, so it is cancelled before it begins.
_BLOCK_NAVIGATION = """
window.open = () => null;
window.navigation?.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument) return;
    event.preventDefault();
    if (!event.formData) window.__crawlpolicyTarget ??= event.destination.url;
});
"""
_IS_READY = """(selector) =>
    document.readyState !== "loading" && (!selector || !!document.querySelector(selector))"""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A page's HTML after its scripts have run."""

    html: str
    target: str
    """Where a script wanted to take the visitor, if anywhere."""
    fault: str | None
    """Why the page is incomplete, if it is."""


class PageRenderer:
    """Renders one page. Time spent waiting for the throttle does not count toward its timeout."""

    def __init__(self, wait_for: str | None, timeout: float) -> None:
        self._wait_for = wait_for
        self._timeout = timeout
        self._spent = 0.0
        self._routes: RouteHandler | None = None

    async def load(
        self, context: BrowserContext, document: Response, fetcher: SubRequestFetcher
    ) -> Snapshot:
        work = asyncio.create_task(self._load(context, document, fetcher))
        try:
            while not (await asyncio.wait([work], timeout=TICK))[0]:
                self._spent += 0 if self._is_throttled() else TICK
                if self._spent > self._timeout + GRACE_SECONDS:
                    raise RenderFailed("the page's scripts were still running after fetch.timeout")
            return work.result()
        finally:
            work.cancel()
            if self._routes:
                self._routes.close()

    def _is_throttled(self) -> bool:
        """Return whether the page is waiting only for permits."""
        routes = self._routes
        return bool(routes and routes.pending and not routes.fetcher.is_sending)

    async def _load(
        self, context: BrowserContext, document: Response, fetcher: SubRequestFetcher
    ) -> Snapshot:
        await context.add_init_script(_BLOCK_NAVIGATION)
        page = await context.new_page()
        routes = self._routes = RouteHandler(page, document, fetcher)
        # Only this page is routed, so popups and WebSockets have no network.
        await page.route("**", routes.handle)
        await page.goto(document.url, wait_until="commit", timeout=0)
        fault = await self._wait_until_ready(page, routes)
        target = await page.evaluate("window.__crawlpolicyTarget")
        return Snapshot(await page.content(), target if isinstance(target, str) else "", fault)

    async def _wait_until_ready(self, page: Page, routes: RouteHandler) -> str | None:
        """Wait until the page is ready or its time is up, and return what is wrong with it."""
        events, quiet, last_event_at, is_ready = 0, 0, 0.0, False
        while self._spent < self._timeout and quiet < QUIET_TICKS:
            is_ready = await page.evaluate(_IS_READY, self._wait_for)
            if is_ready and self._wait_for:
                return None
            if routes.events != events:
                events, quiet, last_event_at = routes.events, 0, self._spent
            quiet = quiet + 1 if is_ready and not routes.pending else 0
            await asyncio.sleep(TICK)
        if self._wait_for:
            return f"nothing matched wait_for {quoted(self._wait_for)} within fetch.timeout"
        if routes.failure:
            return f"the page needs {routes.failure}; deny that URL if it does not"
        # A page that keeps polling is accepted. One that still waits for a response is not.
        is_awaiting = any(map(routes.fetcher.is_own, routes.pending.values()))
        if not is_ready or (is_awaiting and last_event_at < self._timeout / 2):
            return "the page was still loading after fetch.timeout; raise that, or set wait_for"
        return None
