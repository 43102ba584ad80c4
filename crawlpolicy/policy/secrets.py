"""The secrets of one crawl: the policy's, and the sessions that it earns."""

from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote

from crawlpolicy.policy.credentials import looks_secret, redact

MOST_EARNED = 200
# Shorter values are too likely to stand in a URL by chance.
_DISTINCT, _DISTINCT_WITHOUT_A_NAME = 8, 20


class Secrets:
    def __init__(self, given: Iterable[str]) -> None:
        self._given = {spelling for secret in given for spelling in _spellings(secret)}
        self._earned: dict[str, None] = {}

    def __bool__(self) -> bool:
        return bool(self._given or self._earned)

    def add(self, secret: str) -> None:
        self._given |= _spellings(secret)

    def add_cookies(self, cookies: Iterable[tuple[str, str]]) -> None:
        for name, value in cookies:
            is_named = looks_secret(name) or "sess" in name.lower() or name.lower().endswith("sid")
            shortest = _DISTINCT if is_named else _DISTINCT_WITHOUT_A_NAME
            if len(value) >= shortest and value not in self._earned:
                self._earned |= dict.fromkeys(_spellings(value))
        while len(self._earned) > MOST_EARNED:
            del self._earned[next(iter(self._earned))]

    def redact(self, text: str) -> str:
        return redact(text, [*self._given, *self._earned])

    def redact_distinct(self, text: str) -> str:
        """Redact a page's text, in which a short secret may well be an ordinary word."""
        return redact(text, self._distinct_in(text))

    def scrub(self, urls: tuple[str, ...]) -> tuple[str, ...]:
        """Take the secrets out of URLs that a site has put them in."""
        found = self._distinct_in("\n".join(urls))
        return tuple(_scrub_path(url, found) for url in urls) if found else urls

    def _distinct_in(self, text: str) -> list[str]:
        return [s for s in (*self._given, *self._earned) if len(s) >= _DISTINCT and s in text]


def _scrub_path(url: str, secrets: list[str]) -> str:
    *start, path = url.split("/", 3)
    return "/".join([*start, redact(path, secrets)])


def _spellings(secret: str) -> set[str]:
    raw = secret.encode("utf-8", "surrogateescape")
    return {secret, quote(raw, safe=""), quote_plus(raw), unquote(secret)}
