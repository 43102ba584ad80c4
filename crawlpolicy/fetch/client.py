"""What the crawl asks of the network for its own errands, such as robots.txt and sitemaps."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from http import HTTPStatus
from typing import Protocol, TypeVar

from crawlpolicy.causes import Cause
from crawlpolicy.urls import is_web

T = TypeVar("T")

MAX_AUXILIARY_REDIRECTS = 10
FIRST_BACKOFF = 1.0
LONGEST_BACKOFF = 60.0
REDIRECT_CODES = frozenset({301, 302, 303, 307, 308})

# What nginx, Apache and Go's server answer to plain HTTP on a port for https.
_WANTS_TLS = re.compile(rb"HTTP (request was sent to HTTPS|to an SSL-enabled|request to an HTTPS)")


class RequestKind(Enum):
    PAGE = auto()
    ROBOTS = auto()
    SITEMAP = auto()
    LOGIN = auto()
    RESOURCE = auto()
    """What a rendered page asks for."""
    EXTERNAL = auto()
    """A request that other code has made."""


@dataclass(frozen=True, slots=True)
class FetchResult:
    url: str
    status: int
    body: bytes
    content_type: str = ""
    redirect: str | None = None
    is_cached: bool = False
    is_host_failure: bool = False
    """Whether the breaker takes a failure for the host's, so that it uses up no retry."""


class FetchError(Exception):
    """A request got no usable answer. The message is the reason that the map shows."""

    def __init__(self, reason: str, *, transient: bool, is_host_failure: bool = False) -> None:
        super().__init__(reason)
        self.is_host_failure = is_host_failure
        self.transient = transient


class BlockedError(FetchError):
    """A rule kept a request from being sent."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, transient=False)


class TooLarge(FetchError):
    def __init__(self, limit: str = "fetch.max_size") -> None:
        super().__init__(f"{Cause.TOO_LARGE}: over {limit}", transient=False)


class Client(Protocol):
    async def get(self, url: str, purpose: RequestKind) -> FetchResult:
        """Make one request, within the host's limits, or raise FetchError."""

    async def post(self, url: str, fields: Sequence[tuple[str, str]], page: str) -> FetchResult:
        """Submit the login form that stands on `page`."""


async def get_following(client: Client, url: str, purpose: RequestKind) -> FetchResult:
    """Follow redirects. The reply is still a redirect if they lead nowhere or never end."""
    reply = await client.get(url, purpose)
    asked = {url}
    while (target := reply.redirect) and is_web(target) and target not in asked:
        if len(asked) > MAX_AUXILIARY_REDIRECTS:
            break
        asked.add(target)
        try:
            reply = await client.get(target, purpose)
        except BlockedError as refusal:
            raise BlockedError(f"{refusal}; {url} redirects there") from None
    return reply


def require_success(reply: FetchResult) -> FetchResult:
    if not 200 <= reply.status < 300:
        transient = is_transient(reply.status)
        reason = status_reason(reply.status, reply.body)
        raise FetchError(reason, transient=transient, is_host_failure=reply.is_host_failure)
    return reply


async def with_retries(errand: Callable[[], Awaitable[T]], retries: int) -> T:
    failures = 0
    while True:
        try:
            return await errand()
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


def status_reason(status: int, body: bytes = b"") -> str:
    if status == 400 and _WANTS_TLS.search(body):
        return f"{Cause.TLS}: this port speaks only https; try https://"
    try:
        return f"HTTP {status}: {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"
