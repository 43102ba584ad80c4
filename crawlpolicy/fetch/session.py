"""Logs a role in, checks its session and renews it. A session is kept only in memory."""

import asyncio
import logging
import time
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
    Client,
    FetchError,
    FetchResult,
    RequestKind,
    get_following,
    require_success,
    with_retries,
)
from crawlpolicy.policy.secrets import Secrets
from crawlpolicy.policy.sections.simulation import Login, Role
from crawlpolicy.scope.unsafe import RoleScope
from crawlpolicy.text import printable
from crawlpolicy.urls import is_web, origin_of

logger = logging.getLogger(__name__)


class LoginFailed(CannotGoOn):
    """A role has no session, and must not be crawled as a guest."""


def with_https(origin: str) -> set[str]:
    """Return the origin and its https form, which may receive the same credentials."""
    return {origin, origin.replace("http:", "https:", 1)}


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
        self._jar = Jar()
        home = origin_of(role.login.url) if role.login else home
        self._check_url = (role.check and role.check.url) or f"{home}/"
        self._alive_at = -inf

    def covers(self, url: str) -> bool:
        return is_web(url) and origin_of(url) in self._origins

    def cookies_for(self, url: str) -> dict[str, str]:
        return self._jar.for_url(url) if self.covers(url) else {}

    def take_cookies(self, url: str, set_cookie: Sequence[str]) -> None:
        if set_cookie and self.covers(url) and self.role.login:
            self._jar.take(set_cookie, url)
            self._secrets.add_cookies(self._jar.items())

    def recognises(self, page: FetchResult) -> bool | None:
        """Return whether the page shows a logged-in user, or None if `check` cannot tell."""
        if not self.role.check or page.redirect or not is_html(page.content_type, page.body):
            return None
        return has_element(page.body, page.content_type, self.role.check.selector)

    def looks_lost(self, page: FetchResult, is_members: bool | None) -> bool:
        if not self.covers(page.url) or page.status >= 500 or page.status == 429:
            return False
        if page.redirect:
            # A guest may be sent anywhere, as to a paywall; only a check can clear that up.
            return bool(self.role.check) or self.is_login(page.redirect)
        return page.status == HTTPStatus.UNAUTHORIZED or is_members is False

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
        page = await self._submit(self.role.login) if self.role.login else None
        if page and self.recognises(page):
            return
        if page and asks_for_password(page.body, page.content_type):
            complaint = login_complaint(page.body, page.content_type)
            raise _login_error(
                f'the site says "{complaint}"' if complaint else "the form came back"
            )
        if self.role.check and not await self._is_alive():
            selector = self.role.check.selector
            raise _login_error(
                f"{self._check_url} has no {selector}; mend the credentials or the selector"
            )

    async def _submit(self, login: Login) -> FetchResult | None:
        """Submit the login form. Return the page that it leads to, if that is safe to request."""
        self._jar = Jar()
        page = require_success(await get_following(self._client, login.url, RequestKind.LOGIN))
        form = fill_login_form(page.body, page.content_type, page.url, login.fields)
        if form is None:
            raise _login_error(f"{page.url} has no login form")
        if not self.covers(form.action):
            raise _login_error(f"the form posts to {form.action}, which is not login.url's origin")
        result = await self._follow(await self._client.post(form.action, form.fields, page.url))
        if result.redirect:
            return None
        if result.status >= 400 and not asks_for_password(result.body, result.content_type):
            require_success(result)
        if self.role.check and not self.role.check.url and result.url != form.action:
            self._check_url = result.url if self.recognises(result) else self._check_url
        return result

    async def _is_alive(self) -> bool:
        requested_at, url = time.monotonic(), self._check_url
        page = await self._follow(await self._client.get(url, RequestKind.LOGIN))
        if page.is_cached and not self.recognises(page):
            # A cache has served the guests' copy, which says nothing about the session.
            url = f"{page.url}{'&' if '?' in page.url else '?'}crawlpolicy={token_hex(4)}"
            page = await self._follow(await self._client.get(url, RequestKind.LOGIN))
        if page.status >= 500 or page.status == 429:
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

    def is_login(self, url: str) -> bool:
        login = self.role.login
        return (
            login is not None and _page_of(url) == _page_of(login.url) != f"{origin_of(login.url)}/"
        )

    def _is_login_again(self, url: str) -> bool:
        """Return whether the URL is the login form, where a failed login shows its error."""
        return self.is_login(url) and "action=" not in url and "logout" not in url.lower()


def _page_of(url: str) -> str:
    return url.partition("?")[0]


def _login_error(reason: str) -> FetchError:
    return FetchError(reason, transient=False)
