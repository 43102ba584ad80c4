"""Cookies, read as leniently as a browser reads them, and kept as it keeps them (RFC 6265)."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from ipaddress import ip_address
from math import inf
from urllib.parse import urlsplit

from crawlpolicy.content.headers.fields import parameters
from crawlpolicy.urls import host_of

_PAIR = re.compile(r"\s*([^=;\x00-\x20\x7f]+)\s*=\s*([^;\x00-\x1f\x7f]*)")


def cookies_set_by(set_cookie: Iterable[str]) -> dict[str, str]:
    pairs = filter(None, map(_PAIR.match, set_cookie))
    return {pair[1]: pair[2].strip() for pair in pairs}


def cookie_header(cookies: Mapping[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())


@dataclass(frozen=True, slots=True)
class _Cookie:
    name: str
    value: str = field(repr=False)
    path: str
    is_secure: bool
    expires: float

    def goes_to(self, url: str) -> bool:
        path = urlsplit(url).path
        is_below = path == self.path or path.startswith(self.path.removesuffix("/") + "/")
        return is_below and (not self.is_secure or _is_trustworthy(url))


class Jar:
    """The cookies of one origin. Its owner keeps other origins away, so Domain is not read."""

    def __init__(self) -> None:
        self._cookies: dict[tuple[str, str], _Cookie] = {}

    def take(self, set_cookie_lines: Iterable[str], url: str) -> None:
        """Keep, replace or delete cookies, as the response to `url` says."""
        for line in set_cookie_lines:
            if cookie := _read_cookie(line, url):
                self._cookies[cookie.name, cookie.path] = cookie
        self._cookies = {(cookie.name, cookie.path): cookie for cookie in self._live()}

    def for_url(self, url: str) -> dict[str, str]:
        """Longer paths come first, and of two cookies with one name the first is sent."""
        sent: dict[str, str] = {}
        for cookie in sorted(self._live(), key=lambda cookie: -len(cookie.path)):
            if cookie.goes_to(url):
                sent.setdefault(cookie.name, cookie.value)
        return sent

    def items(self) -> list[tuple[str, str]]:
        """Every name and value, whatever its path."""
        return [(cookie.name, cookie.value) for cookie in self._live()]

    def _live(self) -> list[_Cookie]:
        now = time.time()
        return [cookie for cookie in self._cookies.values() if cookie.expires > now]


def _read_cookie(line: str, url: str) -> _Cookie | None:
    pair = _PAIR.match(line)
    if pair is None:
        return None
    said = {name.lower(): value for name, value in parameters(line.split(";")[1:]).items()}
    path = said.get("path", "")
    if not path.startswith("/"):
        path = urlsplit(url).path.rpartition("/")[0] or "/"
    return _Cookie(pair[1], pair[2].strip(), path, "secure" in said, _expiry(said))


def _expiry(attributes: Mapping[str, str]) -> float:
    if re.fullmatch(r"-?[0-9]+", max_age := attributes.get("max-age", "")):
        return time.time() + float(max_age)
    try:
        date = parsedate_tz(attributes.get("expires", ""))
        return mktime_tz(date) if date else inf
    except (ValueError, OverflowError):
        return inf


def _is_trustworthy(url: str) -> bool:
    """A browser sends Secure cookies over TLS, and to the machine that it runs on."""
    host = host_of(url)
    if url.startswith("https:") or host == "localhost":
        return True
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
