"""One page in the browser, from its downloaded document until its scripts have done their work."""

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
_STAY = """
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
    html: str
    target: str
    """Where a script wanted to take the visitor, if anywhere."""
    fault: str | None
    """Why this is not the whole page."""


class PageRenderer:
    def __init__(self, wait_for: str | None, timeout: float) -> None:
        self._wait_for = wait_for
        self._timeout = timeout
        self._spent = 0.0
        self._relay: RouteHandler | None = None

    async def load(
        self, context: BrowserContext, document: Response, resources: SubRequestFetcher
    ) -> Snapshot:
        work = asyncio.create_task(self._load(context, document, resources))
        try:
            while not (await asyncio.wait([work], timeout=TICK))[0]:
                self._spent += 0 if self._is_held_up() else TICK
                if self._spent > self._timeout + GRACE_SECONDS:
                    raise RenderFailed("the page's scripts were still running after fetch.timeout")
            return work.result()
        finally:
            work.cancel()
            if self._relay:
                self._relay.close()

    def _is_held_up(self) -> bool:
        """Whether the page waits for our slots, which is no fault of its own."""
        relay = self._relay
        return bool(relay and relay.pending and not relay.resources.is_sending)

    async def _load(
        self, context: BrowserContext, document: Response, resources: SubRequestFetcher
    ) -> Snapshot:
        await context.add_init_script(_STAY)
        page = await context.new_page()
        relay = self._relay = RouteHandler(page, document, resources)
        # Only this page is answered: popups and WebSockets meet a browser with no network.
        await page.route("**", relay.answer)
        await page.goto(document.url, wait_until="commit", timeout=0)
        fault = await self._settle(page, relay)
        target = await page.evaluate("window.__crawlpolicyTarget")
        return Snapshot(await page.content(), target if isinstance(target, str) else "", fault)

    async def _settle(self, page: Page, relay: RouteHandler) -> str | None:
        """Wait until the page is ready or its time is up, and return what is wrong with it."""
        events, quiet, last_event_at, is_ready = 0, 0, 0.0, False
        while self._spent < self._timeout and quiet < QUIET_TICKS:
            is_ready = await page.evaluate(_IS_READY, self._wait_for)
            if is_ready and self._wait_for:
                return None
            if relay.events != events:
                events, quiet, last_event_at = relay.events, 0, self._spent
            quiet = quiet + 1 if is_ready and not relay.pending else 0
            await asyncio.sleep(TICK)
        if self._wait_for:
            return f"nothing matched wait_for {quoted(self._wait_for)} within fetch.timeout"
        if relay.loss:
            return f"the page needs {relay.loss}; deny that URL if it does not"
        # A page that never stops asking is taken as it is, but not one that is kept waiting.
        is_awaiting = any(map(relay.resources.is_own, relay.pending.values()))
        if not is_ready or (is_awaiting and last_event_at < self._timeout / 2):
            return "the page was still loading after fetch.timeout; raise that, or set wait_for"
        return None
