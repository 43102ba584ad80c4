"""Reading Set-Cookie headers, and a cookie jar for one login session."""

import re
from collections.abc import Iterable, Mapping
from email.message import Message
from http.cookiejar import CookieJar
from io import BytesIO
from ipaddress import ip_address
from urllib.request import Request
from urllib.response import addinfourl

from crawlpolicy.urls import host_of, split_origin

_PAIR = re.compile(r"\s*([^=;\x00-\x20\x7f]+)\s*=\s*([^;\x00-\x1f\x7f]*)")
# A browser ignores a malformed attribute, where `http.cookiejar` would drop the whole cookie.
_KEPT_ATTRIBUTE = re.compile(
    r"\s*(secure|path\s*=\s*/.*|expires\s*=.*|max-age\s*=\s*-?[0-9]{1,18})\s*", re.IGNORECASE
)


def cookies_set_by(set_cookie: Iterable[str]) -> dict[str, str]:
    pairs = filter(None, map(_PAIR.match, set_cookie))
    return {pair[1]: pair[2].strip() for pair in pairs}


def cookie_header(cookies: Mapping[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())


class Jar:
    """The cookies of one session, kept by `http.cookiejar`.

    The session checks each URL's origin before it calls the jar, so Domain is not read.
    """

    def __init__(self) -> None:
        self._cookies = _RedactedCookieJar()

    def take(self, set_cookie_lines: Iterable[str], url: str) -> None:
        """Keep, replace or delete cookies, as the response to `url` says."""
        # One line at a time: given several, the library deletes first and sets afterwards.
        for line in set_cookie_lines:
            if pair := _PAIR.match(line):
                attributes = filter(_KEPT_ATTRIBUTE.fullmatch, line.split(";")[1:])
                headers = Message()
                headers["Set-Cookie"] = ";".join([pair[0], *attributes])
                response = addinfourl(BytesIO(), headers, url)
                self._cookies.extract_cookies(response, _request_for(url))  # type: ignore[arg-type]

    def for_url(self, url: str) -> dict[str, str]:
        """Return the cookies to send. Of two with one name, that with the longer path wins."""
        request = _request_for(url)
        self._cookies.add_cookie_header(request)
        sent: dict[str, str] = {}
        for pair in filter(None, request.get_header("Cookie", "").split("; ")):
            name, _, value = pair.partition("=")
            sent.setdefault(name, value)
        return sent

    def items(self) -> list[tuple[str, str]]:
        """Return every name and value, whatever its path."""
        return [(each.name, each.value or "") for each in self._cookies if not each.is_expired()]


class _RedactedCookieJar(CookieJar):
    """A cookie jar whose repr shows no cookie, since their values are secrets."""

    def __repr__(self) -> str:
        return f"<{len(self)} cookies>"

    __str__ = __repr__


def _request_for(url: str) -> Request:
    """Describe a URL to the library, with one host name for all the session's origins."""
    scheme = "https" if _is_trustworthy(url) else "http"
    return Request(f"{scheme}://session.invalid{split_origin(url)[1]}")


def _is_trustworthy(url: str) -> bool:
    """A browser sends Secure cookies over TLS, and to the machine that it runs on."""
    host = host_of(url)
    if url.startswith("https:") or host == "localhost":
        return True
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
