"""Knows a login's pages again, which is how a role without `check` notices a lost session."""

import re
from enum import IntEnum

from crawlpolicy.content.html.forms import PasswordPage, read_password_page
from crawlpolicy.content.html.links import is_html
from crawlpolicy.fetch.client import FetchResult
from crawlpolicy.policy.sections.simulation import Login
from crawlpolicy.urls import host_of, is_web, origin_of, split_origin

MOST_NOTICE_WORDS = 20

_LOGIN_PATH = re.compile(r"/((wp-)?(log|sign)[_-]?(in|on)|sso)(\.\w+|/)?$", re.IGNORECASE)


class Likeness(IntEnum):
    """How much a page is like the login page."""

    NONE = 0
    FORM = 1
    """It has the login form, perhaps as a box beside its own content."""
    HEADINGS = 2
    """It also has the same headings, and adds at most a short notice."""
    TEXT = 3
    """It has no word of its own."""


class LoginPages:
    """The URLs and forms that a role has met while logging in.

    A sign of a lost session that is still there after a new login is no longer taken for one.
    So a login box that members see too costs one login, not one for each page.
    """

    def __init__(self, login: Login | None) -> None:
        self._login = login
        self._urls = {_without_query(login.start_url)} if login else set()
        self._pages: dict[str, PasswordPage] = {}
        self._least_likeness = Likeness.FORM
        self._harmless_targets: set[str] = set()
        self._suspected: dict[str, str | None] = {}

    def add(self, page: FetchResult) -> None:
        """Remember a page on which the login has filled in a form."""
        self._urls.add(url := _without_query(page.url))
        names = self._login.fields if self._login else ()
        if found := read_password_page(page.body, page.content_type, names):
            self._pages[url] = found

    def is_known(self, url: str) -> bool:
        """Return whether the URL is a page of the login. A site's root is more than that."""
        return (page := _without_query(url)) in self._urls and page != f"{origin_of(url)}/"

    def is_login(self, url: str) -> bool:
        """Return whether a redirect to the URL may mean that the session is lost."""
        if self._login is None or not is_web(url):
            return False
        page, browser = _without_query(url), self._login.browser
        if self.is_known(url) or (browser and browser.lists(host_of(url))):
            return True
        return page not in self._harmless_targets and (page in self._urls or _is_named_login(url))

    def is_shown_by(self, page: FetchResult) -> bool:
        return self._likeness(page) >= max(self._least_likeness, Likeness.HEADINGS)

    def suspects(self, page: FetchResult) -> bool:
        """Return whether a member's response calls for a new login. Learn from those that recur."""
        likeness = Likeness.NONE if page.redirect else self._likeness(page)
        if not (self.is_login(page.redirect or "") or likeness >= self._least_likeness):
            if target := self._suspected.pop(page.url, None):
                self._urls.add(_without_query(target))  # A new login has ended that redirect.
            return False
        if page.url in self._suspected:
            if page.redirect:
                self._harmless_targets.add(_without_query(page.redirect))
            elif likeness < Likeness.TEXT:
                self._least_likeness = Likeness(likeness + 1)
        self._suspected[page.url] = page.redirect
        return True

    def _likeness(self, page: FetchResult) -> Likeness:
        if not self._pages or self.is_known(page.url) or _is_named_login(page.url):
            return Likeness.NONE
        if not is_html(page.content_type, page.body):
            return Likeness.NONE
        found = read_password_page(page.body, page.content_type)
        if found is None:
            return Likeness.NONE
        return max(_compare(found, known) for known in self._pages.values())


def _compare(page: PasswordPage, login: PasswordPage) -> Likeness:
    if not any(known <= form for known in login.forms for form in page.forms):
        return Likeness.NONE
    own_words = page.words - login.words
    if not own_words:
        return Likeness.TEXT
    is_alike = page.headings and page.headings == login.headings
    return Likeness.HEADINGS if is_alike and len(own_words) <= MOST_NOTICE_WORDS else Likeness.FORM


def _is_named_login(url: str) -> bool:
    return bool(_LOGIN_PATH.search(split_origin(_without_query(url))[1]))


def _without_query(url: str) -> str:
    return url.partition("#")[0].partition("?")[0]
