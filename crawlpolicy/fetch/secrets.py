"""A run's secrets, and how they are kept out of logs, documents and stored URLs."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

from crawlpolicy.causes import Cause
from crawlpolicy.policy.placeholders import (
    COOKIE,
    WITHHELD,
    Placeholder,
    fill,
    hide_in_url,
    is_distinct,
    names_in,
    withhold,
)
from crawlpolicy.policy.secrets import looks_random, looks_secret, names_session, redact
from crawlpolicy.policy.source.variables import REDACTED

MOST_EARNED = 200
# A link with such a cookie's value in it is an action, which a role must not take.
_GUARDS_ACTIONS = re.compile(r"[cx]srf|nonce", re.IGNORECASE)


class Secrets:
    """The secrets of a run: the policy's credentials and its sessions' cookies."""

    def __init__(self, given: Iterable[str], placeholders: Iterable[Placeholder] = ()) -> None:
        self._given = {spelling for secret in given for spelling in _spellings(secret)}
        self._placeholders = tuple(placeholders)
        self._earned: dict[str, Placeholder] = {}
        """By value, with each cookie's newest value last."""

    def __bool__(self) -> bool:
        return bool(self._given or self._earned)

    def copy(self) -> "Secrets":
        """Return the secrets so far, for another thread or process to read."""
        twin = Secrets((), self._placeholders)
        twin._given, twin._earned = set(self._given), dict(self._earned)
        return twin

    def add(self, secret: str) -> None:
        self._given |= _spellings(secret)

    def add_cookies(
        self, cookies: Iterable[tuple[str, str]], origins: Collection[str], *, is_login: bool
    ) -> None:
        """Note the cookies that may hold a session: by their name, or as a login has set them."""
        known = {each.name for each in self._earned.values()}
        for name, value in cookies:
            label = COOKIE + re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
            guards_actions = _GUARDS_ACTIONS.search(name)
            is_named = looks_secret(name) or names_session(name) or guards_actions
            is_likely = (is_login or label in known) and looks_random(value)
            if is_distinct(value) and (is_named or is_likely):
                self._earned.pop(value, None)
                sent_to = () if guards_actions else origins
                self._earned[value] = Placeholder(label, value, sent_to)
        while len(self._earned) > MOST_EARNED:
            del self._earned[next(iter(self._earned))]

    def end_session(self) -> None:
        """Go on hiding the cookies so far, but send none of them in a URL again."""
        self._earned = {value: replace(each, origins=()) for value, each in self._earned.items()}

    def redact(self, text: str) -> str:
        """Redact a message. A secret that is an ordinary word stays in the path of a URL."""
        text = self.redact_distinct(text)
        if words := [secret for secret in self._given if secret in text]:
            parts = re.split(r"(?<=://)([^\s?@]+)(?=[\s?]|$)", text)
            parts[::2] = [redact(part, words) for part in parts[::2]]
            return "".join(parts)
        return text

    def redact_distinct(self, text: str) -> str:
        """Redact a page's text, in which a secret may well be an ordinary word or number."""
        for placeholder in self._placeholders:
            if placeholder.is_in_seed:
                text = placeholder.hide(text)
        earned = (spelling for value in list(self._earned) for spelling in _spellings(value))
        found = [each for each in (*self._given, *earned) if each in text and is_distinct(each)]
        for secret in sorted(found, key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        return text

    def hide(self, urls: tuple[str, ...], found_on: str) -> tuple[str, ...]:
        """Put placeholders in place of the secrets in the URLs that a site has given."""
        if not self:
            return urls
        whole = "\n".join(urls)
        # A link that spells out a placeholder must not get the secret for it.
        if forged := set(filter(self._is_ours, names_in(whole))) - {*names_in(found_on)}:
            urls = tuple(withhold(url, forged) for url in urls)
        found = [each for each in self._all() if each.hide(whole) != whole]
        return tuple(hide_in_url(url, found) for url in urls) if found else urls

    def fill(self, url: str) -> str:
        """Return the URL as it is sent."""
        return fill(url, self._all()) if names_in(url) else url

    def refusal_of(self, url: str) -> str | None:
        """Say why a URL cannot be sent, if one of its placeholders cannot be filled."""
        if names_in(url) and (name := next(filter(self._is_ours, names_in(self.fill(url))), None)):
            return f"{Cause.UNSAFE}: the credential ${{{name}}} is not sent to this URL"
        return None

    def _all(self) -> list[Placeholder]:
        return [*self._placeholders, *self._earned.values()]

    def _is_ours(self, name: str) -> bool:
        is_given = any(each.name == name for each in self._placeholders)
        return is_given or name == WITHHELD or name.startswith(COOKIE)


@lru_cache(maxsize=2 * MOST_EARNED)
def _spellings(secret: str) -> set[str]:
    raw = secret.encode("utf-8", "surrogateescape")
    return {secret, quote(raw, safe=""), quote_plus(raw), unquote(secret)}
