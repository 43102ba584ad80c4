"""The client for auxiliary requests, such as those for robots.txt, sitemaps and logins."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from http import HTTPStatus
from typing import Protocol, TypeVar

from crawlpolicy.causes import Cause
from crawlpolicy.policy.sections.simulation import BrowserLogin
from crawlpolicy.urls import is_web

T = TypeVar("T")

MAX_AUXILIARY_REDIRECTS = 10
FIRST_BACKOFF = 1.0
LONGEST_BACKOFF = 60.0
REDIRECT_CODES = frozenset({301, 302, 303, 307, 308})

# What nginx, Apache and Go's server respond to plain HTTP on a port for https.
_WANTS_TLS = re.compile(rb"HTTP (request was sent to HTTPS|to an SSL-enabled|request to an HTTPS)")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_SCHEME = re.compile(r"(?:^|,)\s*([\w-]+)(?=\s*(?:,|$)|\s+[^\s=])")
_UNSUPPORTED_SCHEMES = ("Digest", "NTLM", "Negotiate")


class RequestKind(Enum):
    """What a request is for."""

    PAGE = auto()
    ROBOTS = auto()
    SITEMAP = auto()
    LOGIN = auto()
    HEALTH_CHECK = auto()
    RESOURCE = auto()
    """A sub-request of a rendered page."""
    EXTERNAL = auto()
    """A request that other code has made."""


@dataclass(frozen=True, slots=True)
class FetchResult:
    """A response, in a form that does not depend on Scrapy."""

    url: str
    status: int
    body: bytes
    content_type: str = ""
    redirect: str | None = None
    is_cached: bool = False
    is_host_failure: bool = False
    """Whether the breaker counts a failure against the host, so that it uses up no retry."""
    challenge: str = ""
    """The WWW-Authenticate header."""
    cookies: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What the response sets."""


@dataclass(frozen=True, slots=True)
class BrowserResult:
    """What the steps of a browser login have led to."""

    page: FetchResult
    """The last page, as its scripts have left it."""
    forms: Sequence[FetchResult]
    """The pages on which the steps have typed."""
    cookies: Mapping[str, Sequence[str]] = field(repr=False)
    """For each of the site's origins, its cookies as Set-Cookie lines."""
    is_repeatable: bool
    """Whether a plain GET gave the last page. A POST or a query may be good only once."""


class FetchError(Exception):
    """A request got no usable response. The message is the reason that the map shows."""

    def __init__(self, reason: str, *, transient: bool, is_host_failure: bool = False) -> None:
        super().__init__(reason)
        self.is_host_failure = is_host_failure
        self.transient = transient


class BlockedError(FetchError):
    """A rule kept a request from being sent."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, transient=False)


class BlockedRedirect(BlockedError):
    """A rule kept a redirect from being followed."""


class TooLarge(FetchError):
    """A response was larger than its limit."""

    def __init__(self, limit: str = "fetch.max_size") -> None:
        super().__init__(f"{Cause.TOO_LARGE}: over {limit}", transient=False)


class Client(Protocol):
    """Sends auxiliary requests. The downloader implements it."""

    async def get(self, url: str, kind: RequestKind) -> FetchResult:
        """Make one request, within the host's limits, or raise FetchError."""

    async def post(self, url: str, fields: Sequence[tuple[str, str]], page: str) -> FetchResult:
        """Submit a form that is on `page`."""

    async def log_in(self, login: BrowserLogin, site: Collection[str]) -> BrowserResult:
        """Take the steps in a browser, for the site with these origins, or raise FetchError."""


async def get_following(client: Client, url: str, kind: RequestKind) -> FetchResult:
    """Follow redirects. The result is still a redirect if they lead nowhere or never end."""
    result = await client.get(url, kind)
    requested = {url}
    while (target := result.redirect) and is_web(target) and target not in requested:
        if len(requested) > MAX_AUXILIARY_REDIRECTS:
            break
        requested.add(target)
        try:
            result = await client.get(target, kind)
        except BlockedError as error:
            raise BlockedRedirect(f"{error}; {url} redirects there") from None
    return result


def require_success(result: FetchResult) -> FetchResult:
    if not 200 <= result.status < 300:
        transient = is_transient(result.status)
        reason = status_reason(result.status, result.body, result.challenge)
        raise FetchError(reason, transient=transient, is_host_failure=result.is_host_failure)
    return result


async def with_retries(attempt: Callable[[], Awaitable[T]], retries: int) -> T:
    failures = 0
    while True:
        try:
            return await attempt()
        except FetchError as error:
            failures += not error.is_host_failure
            if not error.transient or failures > retries:
                raise
        await asyncio.sleep(backoff(max(failures, 1)))


def is_transient(status: int) -> bool:
    return status in (408, 429) or (status >= 500 and status != 501)


def backoff(failures: int) -> float:
    """Return how long to wait before the next try."""
    return min(FIRST_BACKOFF * 2.0 ** min(failures - 1, 16), LONGEST_BACKOFF)


def unsupported_scheme(status: int, challenge: str) -> str | None:
    """Name the authentication scheme that a 401 asks for, if no role can answer it."""
    offered = _SCHEME.findall(_QUOTED.sub('""', challenge).lower()) if status == 401 else []
    if "basic" in offered or "bearer" in offered:
        return None
    return next((name for name in _UNSUPPORTED_SCHEMES if name.lower() in offered), None)


def status_reason(status: int, body: bytes = b"", challenge: str = "") -> str:
    if scheme := unsupported_scheme(status, challenge):
        return f"HTTP 401: the server asks for {scheme} authentication, which is not supported"
    if status == 400 and _WANTS_TLS.search(body):
        return f"{Cause.TLS}: this port speaks only https; try https://"
    try:
        return f"HTTP {status}: {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"
