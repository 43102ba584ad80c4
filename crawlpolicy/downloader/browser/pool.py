"""One Chromium for a crawl: started for the first page that needs it, and again after a crash."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from playwright.async_api import Browser, BrowserContext
from scrapy.settings import BaseSettings, Settings
from scrapy_playwright.handler import Config
from scrapy_playwright.provider import PlaywrightBrowserProvider

from crawlpolicy.causes import Cause
from crawlpolicy.downloader.errors import brief
from crawlpolicy.errors import CannotGoOn

MOST_OPEN_PAGES = 4
START_SECONDS = 60
CLOSE_SECONDS = 5


class SharedBrowser:
    """The Chromium process that all rendered pages of a crawl share."""

    def __init__(self, settings: BaseSettings) -> None:
        # A remote browser would lack the flags that keep ours off the network.
        config = Config.from_settings(Settings(settings))
        self._config = replace(config, cdp_url=None, connect_url=None, browser_type_name="chromium")
        self._provider: PlaywrightBrowserProvider | None = None
        self._browser: Browser | None = None
        self._launch: asyncio.Task[Browser] | None = None
        self._open_pages = asyncio.Semaphore(MOST_OPEN_PAGES)

    @asynccontextmanager
    async def context(self, user_agent: str) -> AsyncIterator[BrowserContext]:
        """Open a context for one page, once few enough are open. Nothing stored outlives it."""
        async with self._open_pages:
            browser = await self._running()
            try:
                async with asyncio.timeout(START_SECONDS):
                    context = await browser.new_context(
                        user_agent=user_agent, service_workers="block", accept_downloads=False
                    )
            except Exception:
                if self._browser is browser:
                    self._browser = None
                raise
            try:
                yield context
            finally:
                await _wait_quietly(context.close())

    async def close(self) -> None:
        if self._launch:
            await _wait_quietly(self._launch)
        await self._stop()

    async def _running(self) -> Browser:
        if self._browser and self._browser.is_connected():
            return self._browser
        if self._launch is None or self._launch.done():
            self._launch = asyncio.create_task(self._start())
        return await asyncio.shield(self._launch)

    async def _start(self) -> Browser:
        await self._stop()
        self._provider = PlaywrightBrowserProvider(self._config)
        try:
            async with asyncio.timeout(START_SECONDS):
                await self._provider.start()
                self._browser = await self._provider.launch_browser()
        except Exception as error:
            path = self._config.launch_options["executable_path"]
            cause = brief(error) or "it does not answer"
            raise CannotGoOn(
                f"{Cause.RENDER}: the browser at {path} did not start: {cause}"
            ) from error
        return self._browser

    async def _stop(self) -> None:
        """Stop Playwright's driver, which also ends its browser."""
        provider, self._provider, self._browser = self._provider, None, None
        if provider:
            await _wait_quietly(provider.close())


async def _wait_quietly(closing: Awaitable[object]) -> None:
    """Wait briefly and ignore errors: a crashed browser may raise anything, or hang."""
    with suppress(Exception):
        await asyncio.wait_for(closing, CLOSE_SECONDS)
