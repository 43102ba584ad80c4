"""Takes the steps of a `login.browser` in a Chromium that lasts for that one login."""

import asyncio
from collections.abc import Collection, Coroutine
from contextlib import suppress
from email.utils import formatdate
from typing import Any
from urllib.parse import quote, quote_plus

from playwright.async_api import Cookie, Error, Page
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from crawlpolicy.content.html.forms import login_complaint
from crawlpolicy.downloader.browser.login_routing import LoginRouteHandler
from crawlpolicy.downloader.browser.page import QUIET_TICKS, TICK
from crawlpolicy.downloader.browser.pool import CLOSE_SECONDS, SharedBrowser
from crawlpolicy.downloader.components import Components
from crawlpolicy.errors import CannotGoOn
from crawlpolicy.fetch.client import BrowserResult, FetchError, FetchResult
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.policy.sections.simulation import BrowserLogin, LoginStep
from crawlpolicy.urls import host_of, resolve

_HTML = "text/html; charset=utf-8"
# A script that has logged in often only hides its form.
_VISIBLE_HTML = """() => {
    const copy = document.documentElement.cloneNode(true), fields = "input[type=password]";
    const copies = copy.querySelectorAll(fields);
    document.querySelectorAll(fields).forEach((e, n) => e.checkVisibility() || copies[n].remove());
    return copy.outerHTML;
}"""


async def log_in(
    crawler: Crawler, login: BrowserLogin, site: Collection[str], options: dict[str, Any]
) -> BrowserResult:
    components = Components.from_crawler(crawler)
    browser = SharedBrowser(Settings({**crawler.settings, "PLAYWRIGHT_LAUNCH_OPTIONS": options}))
    user_agent = components.identity.headers(login.url, {}, as_guest=True).get("User-Agent", "")
    try:
        async with browser.context(user_agent) as context:
            return await StepRunner(await context.new_page(), components, login, site).run()
    except CannotGoOn as error:
        raise FetchError(str(error), transient=False) from None
    except (Error, TimeoutError) as error:
        raise FetchError(f"the browser failed: {_first_line(error)}", transient=True) from None
    finally:
        await browser.close()


class StepRunner:
    """Takes a login's steps on one page. Each has `fetch.timeout`, besides waiting for permits."""

    def __init__(
        self, page: Page, components: Components, login: BrowserLogin, site: Collection[str]
    ) -> None:
        self._page = page
        self._components = components
        self._login = login
        self._site = site
        self._routes = LoginRouteHandler(page, components, login, site)
        self._forms: list[FetchResult] = []

    async def run(self) -> BrowserResult:
        page, login = self._page, self._login
        page.set_default_timeout(0)
        # Only this page is routed, so popups and WebSockets have no network.
        await page.route("**", self._routes.handle)
        try:
            await self._attempt(f"opening {login.url} ({login.where('url')})", self._open())
            for number, step in enumerate(login.steps, 1):
                name = f"step {number}, {step} ({step.at})"
                await self._attempt(name, self._take(step))
            # A page that never stops polling is accepted as it is.
            await self._attempt(name, self._settle(QUIET_TICKS, with_data=True), must_end=False)
            last = await asyncio.wait_for(self._snapshot(), self._components.policy.fetch.timeout)
            cookies = await page.context.cookies()
        finally:
            self._routes.close()
        by_origin = {
            origin: [_as_set_cookie(each) for each in cookies if _is_for(each, host_of(origin))]
            for origin in self._site
        }
        is_repeatable = last.url == self._routes.last_get and "?" not in last.url
        return BrowserResult(last, self._forms, by_origin, is_repeatable)

    async def _open(self) -> None:
        await self._page.goto(self._login.url, wait_until="commit")
        await self._settle()

    async def _take(self, step: LoginStep) -> None:
        selector = step.fill or step.click or step.wait_for
        found = self._page.locator(f"css={selector}")
        # What is waited for may be a mark that takes no room, such as a class of an empty body.
        element = found.first if step.wait_for else found.locator("visible=true").first
        await element.wait_for(state="attached")
        if step.click:
            await element.click()
        elif step.value is not None:
            form = await self._snapshot()
            if not self._routes.is_trusted(form.url):
                raise FetchError("the page is not on the site or on hosts", transient=False)
            self._forms.append(form)
            if step.types_secret or await element.evaluate("e => e.type === 'password'"):
                self._guard(step.value)
            await element.fill(step.value)
        await self._settle()

    def _guard(self, secret: str) -> None:
        self._routes.holds_secret = True
        # As a form, and as encodeURIComponent, would put it into a URL that is logged.
        in_form = quote_plus(secret, safe="*").replace("~", "%7E")
        for spelling in (secret, in_form, quote(secret, safe="!*'()"), quote(secret, safe="!*()")):
            self._components.identity.secrets.add(spelling)

    async def _settle(self, ticks: int = 2, *, with_data: bool = False) -> None:
        quiet = 0
        while quiet < ticks:
            await asyncio.sleep(TICK)
            await self._page.wait_for_load_state("domcontentloaded")
            quiet = 0 if self._routes.is_busy(with_data=with_data) else quiet + 1

    async def _attempt(
        self, name: str, action: Coroutine[Any, Any, None], *, must_end: bool = True
    ) -> None:
        """Wait for an action, and raise a FetchError that starts with its name if it fails."""
        routes, work = self._routes, asyncio.create_task(action)
        left = self._components.policy.fetch.timeout
        try:
            while left > 0 and not (work.done() or routes.failure):
                await asyncio.wait([work], timeout=TICK)
                left -= 0 if routes.is_throttled else TICK
                if self._components.throttle.is_closed:
                    raise CrawlStopping
        finally:
            work.cancel()
            (outcome,) = await asyncio.gather(work, return_exceptions=True)
        if error := routes.failure:
            raise FetchError(
                f"{name}: {error}", transient=error.transient, is_host_failure=error.is_host_failure
            )
        if isinstance(outcome, Exception):
            raise FetchError(f"{name}: {_first_line(outcome)}", transient=False)
        if outcome is not None and must_end:
            # Not tried again, as a wrong password ends here and could lock the account.
            raise FetchError(f"{name}: {await self._why_stuck()}", transient=False)

    async def _why_stuck(self) -> str:
        reasons = [f"not done within fetch.timeout, on {self._page.url.partition('?')[0][:200]}"]
        with suppress(Error, TimeoutError):
            page = await asyncio.wait_for(self._snapshot(), CLOSE_SECONDS)
            if complaint := login_complaint(page.body, _HTML):
                reasons.append(f'the site says "{complaint}"')
        return "; ".join(filter(None, [*reasons, self._routes.last_problem]))

    async def _snapshot(self) -> FetchResult:
        html = str(await self._page.evaluate(_VISIBLE_HTML))
        url = (resolve(self._page.url) or self._page.url).partition("#")[0]
        return FetchResult(url, 200, html.encode(errors="replace"), _HTML)


def _is_for(cookie: Cookie, host: str) -> bool:
    domain = cookie["domain"]
    return f".{host}".endswith(domain) if domain.startswith(".") else host == domain


def _as_set_cookie(cookie: Cookie) -> str:
    parts = [f"{cookie['name']}={cookie['value']}", f"Path={cookie['path']}"]
    if cookie["expires"] > 0:
        parts.append(f"Expires={formatdate(cookie['expires'], usegmt=True)}")
    return "; ".join([*parts, "Secure"] if cookie["secure"] else parts)


def _first_line(error: Exception) -> str:
    """Playwright's further lines are its call log, which quotes what was typed."""
    return str(error).partition("\n")[0]
