"""Logs a role in, checks its session and renews it. A session is kept only in memory."""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from http import HTTPStatus
from math import inf
from secrets import token_hex

from crawlpolicy.content.headers.cookies import Jar
from crawlpolicy.content.html.forms import asks_for_password, fill_login_form, login_complaint
from crawlpolicy.content.html.links import is_html
from crawlpolicy.content.html.parse import has_element
from crawlpolicy.errors import CannotGoOn
from crawlpolicy.fetch.client import (
    MAX_AUXILIARY_REDIRECTS,
    BlockedRedirect,
    Client,
    FetchError,
    FetchResult,
    RequestKind,
    get_following,
    is_transient,
    require_success,
    status_reason,
    unsupported_scheme,
    with_retries,
)
from crawlpolicy.fetch.login_pages import LoginPages
from crawlpolicy.fetch.secrets import Secrets
from crawlpolicy.policy.sections.simulation import BrowserLogin, Login, Role
from crawlpolicy.scope.unsafe import RoleScope
from crawlpolicy.text import printable
from crawlpolicy.urls import host_of, is_web, origin_of, with_https

logger = logging.getLogger(__name__)

_USE_BROWSER = "if the login needs a script, several steps or another host, use login.browser"
_NEEDS_BROWSER = re.compile(r"[cx]srf|token|script|cookie", re.IGNORECASE)


class LoginFailed(CannotGoOn):
    """A role has no session, and must not be crawled as a guest."""


def session_origins(role: Role, seed_origins: set[str]) -> set[str]:
    """Return the origins that a role's session is for."""
    if role.login is None:
        return seed_origins
    browser, start = role.login.browser, origin_of(role.login.start_url)
    if browser and seed_origins and start not in seed_origins:
        return seed_origins | (set() if browser.lists(host_of(start)) else with_https(start))
    return with_https(start)


class Session:
    """The login session of one role: its cookies, and the means to check and renew it."""

    def __init__(
        self,
        role: Role,
        client: Client,
        secrets: Secrets,
        origins: Collection[str],
        home: str,
        retries: int,
    ) -> None:
        self.role = role
        self.scope = RoleScope(role)
        self.logins = 0
        self.lock = asyncio.Lock()
        """It is held while the session is checked or renewed."""
        self._client = client
        self._secrets = secrets
        self._origins = origins
        self._retries = retries
        self._jars: defaultdict[str, Jar] = defaultdict(Jar)
        self._is_in_browser = False
        self._login_pages = LoginPages(role.login)
        if role.login and not (role.login.browser and home in origins):
            home = origin_of(role.login.start_url)
        self._check_url = (role.check and role.check.url) or f"{home}/"
        self._alive_at = -inf

    def covers(self, url: str) -> bool:
        return is_web(url) and origin_of(url) in self._origins

    def cookies_for(self, url: str) -> dict[str, str]:
        return self._jars[host_of(url)].for_url(url) if self.covers(url) else {}

    def take_cookies(self, url: str, set_cookie: Sequence[str]) -> None:
        if set_cookie and self.covers(url) and self.role.login and not self._is_in_browser:
            jar = self._jars[host_of(url)]
            jar.take(set_cookie, url)
            self._secrets.add_cookies(jar.items(), self._origins, is_login=self.lock.locked())

    def recognises(self, page: FetchResult) -> bool | None:
        """Return whether the page shows a logged-in user, or None if `check` cannot tell."""
        if not self.role.check or page.redirect or not is_html(page.content_type, page.body):
            return None
        return has_element(page.body, page.content_type, self.role.check.selector)

    def looks_lost(self, page: FetchResult, is_members: bool | None) -> bool:
        if not self.covers(page.url) or page.status >= 500 or page.status == 429:
            return False
        if unsupported_scheme(page.status, page.challenge):
            return False
        if page.status == HTTPStatus.UNAUTHORIZED:
            return True
        if self.role.check:
            # A guest may be sent anywhere, as to a paywall; only a check can clear that up.
            return bool(page.redirect) or is_members is False
        return self._login_pages.suspects(page)

    def is_login(self, url: str) -> bool:
        return self._login_pages.is_login(url)

    def shows_login_form(self, page: FetchResult) -> bool:
        """Return whether the login page has come in place of the page that was requested."""
        return self.covers(page.url) and self._login_pages.is_shown_by(page)

    async def open(self) -> None:
        async with self.lock:
            await self._establish()

    async def renew_if_lost(self, logins_at_request: int) -> bool:
        """Log in again if the session is lost. Return whether to request the page again."""
        suspected_at = time.monotonic()
        async with self.lock:
            if logins_at_request != self.logins:
                return True
            if self._alive_at >= suspected_at or not (self.role.check or self.role.login):
                return False
            if self.role.check and await self._is_alive_with_retries():
                return False
            logger.warning('the session of "%s" was lost', self.role.name)
            await self._establish()
            return True

    async def _is_alive_with_retries(self) -> bool:
        try:
            return await with_retries(self._is_alive, self._retries)
        except FetchError:
            return False

    async def _establish(self) -> None:
        try:
            await with_retries(self._log_in_and_check, self._retries)
        except FetchError as error:
            what = "login" if self.role.login else "check"
            cause = printable(self._secrets.redact(str(error)))
            raise LoginFailed(f'the {what} of role "{self.role.name}" failed: {cause}') from None
        self.logins += 1

    async def _log_in_and_check(self) -> None:
        login, page = self.role.login, None
        self._jars.clear()
        if login:
            page = await (self._take_steps(login.browser) if login.browser else self._submit(login))
        if page and self.covers(page.url) and self.recognises(page):
            return
        hint = f"; {_USE_BROWSER}" if login and not login.browser else ""
        if page and asks_for_password(page.body, page.content_type):
            complaint = login_complaint(page.body, page.content_type)
            if complaint is None:
                raise _login_error(f"the form came back{hint}")
            hint = hint if _NEEDS_BROWSER.search(complaint) else ""
            raise _login_error(f'the site says "{complaint}"{hint}')
        if self.role.check and not await self._is_alive():
            selector = self.role.check.selector
            raise _login_error(
                f"{self._check_url} has no {selector}; mend the credentials or the selector{hint}"
            )

    async def _take_steps(self, login: BrowserLogin) -> FetchResult:
        """Log in with the browser, and take over its cookies. Return the page that it ends on."""
        self._is_in_browser = True  # Until the end, the browser's cookies are the only ones.
        try:
            result = await self._client.log_in(login, self._origins)
        finally:
            self._is_in_browser = False
        for origin, lines in result.cookies.items():
            self.take_cookies(f"{origin}/", lines)
        for form in result.forms:
            self._login_pages.add(form)
        page = result.page
        if asks_for_password(page.body, page.content_type):
            return page
        if not self.role.check and self.covers(login.url) and not self.covers(page.url):
            raise _login_error(f"the steps end on {origin_of(page.url)}, not back on the site")
        if not any(result.cookies.values()):
            raise _login_error("the site has set no cookie, and only cookies reach the crawl")
        if result.is_repeatable:
            self._adopt_for_check(page)
        return page

    async def _submit(self, login: Login) -> FetchResult | None:
        """Submit the login form. Return the page that it leads to, if that is safe to request."""
        try:
            page = await get_following(self._client, login.start_url, RequestKind.LOGIN)
        except BlockedRedirect as error:
            raise _login_error(f"{error}; {_USE_BROWSER}") from None
        require_success(page)
        form = fill_login_form(page.body, page.content_type, page.url, login.fields)
        if form is None:
            raise _login_error(f"{page.url} has no login form; {_USE_BROWSER}")
        if not self.covers(form.action):
            raise _login_error(
                f"the form posts to {form.action}, which is not login.url's origin; {_USE_BROWSER}"
            )
        self._login_pages.add(page)
        result = await self._follow(await self._client.post(form.action, form.fields, page.url))
        if result.redirect:
            return None
        if result.status >= 400 and not asks_for_password(result.body, result.content_type):
            if result.challenge or is_transient(result.status):
                require_success(result)
            raise _login_error(f"{status_reason(result.status, result.body)}; {_USE_BROWSER}")
        if result.url != form.action:
            self._adopt_for_check(result)
        return result

    def _adopt_for_check(self, page: FetchResult) -> None:
        """Check the session on the page that the login has led to, unless `check` names one."""
        check = self.role.check
        is_safe = self.covers(page.url) and not self.scope.refusal_of(page.url)
        if check and not check.url and is_safe and self.recognises(page):
            self._check_url = page.url

    async def _is_alive(self) -> bool:
        requested_at, url = time.monotonic(), self._check_url
        page = await self._follow(await self._client.get(url, RequestKind.LOGIN))
        if page.is_cached and not self.recognises(page):
            # A cache has served the guests' copy, which says nothing about the session.
            url = f"{page.url}{'&' if '?' in page.url else '?'}crawlpolicy={token_hex(4)}"
            page = await self._follow(await self._client.get(url, RequestKind.LOGIN))
        is_unanswerable = unsupported_scheme(page.status, page.challenge)
        if page.status >= 500 or page.status == 429 or is_unanswerable:
            require_success(page)
        if self.recognises(page):
            self._alive_at = requested_at
        return self._alive_at == requested_at

    async def _follow(self, result: FetchResult) -> FetchResult:
        for _ in range(MAX_AUXILIARY_REDIRECTS):
            target = result.redirect
            if not target or not self.covers(target):
                break
            if self.scope.refusal_of(target) and not self._is_login_again(target):
                break
            result = await self._client.get(target, RequestKind.LOGIN)
        return result

    def _is_login_again(self, url: str) -> bool:
        """Return whether the URL is the login form, where a failed login shows its error."""
        return (
            self._login_pages.is_known(url) and "action=" not in url and "logout" not in url.lower()
        )


def _login_error(reason: str) -> FetchError:
    return FetchError(reason, transient=False)
