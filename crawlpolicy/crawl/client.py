"""What the crawl asks of the network for its own errands, such as robots.txt and sitemaps."""

from dataclasses import dataclass
from enum import Enum, auto
from http import HTTPStatus
from typing import Protocol

from crawlpolicy.policy.urls import is_web

MAX_ERRAND_REDIRECTS = 10
FIRST_BACKOFF = 1.0
LONGEST_BACKOFF = 60.0
REDIRECT_CODES = frozenset({301, 302, 303, 307, 308})


class Purpose(Enum):
    PAGE = auto()
    ROBOTS = auto()
    SITEMAP = auto()
    FOREIGN = auto()
    """A request that other code has made."""


@dataclass(frozen=True, slots=True)
class Reply:
    url: str
    status: int
    body: bytes
    redirect: str | None = None
    is_excused: bool = False
    """Whether the breaker takes a failure for the host's, so that it uses up no retry."""


class FetchError(Exception):
    """A request got no usable answer. The message is the reason that the map shows."""

    def __init__(self, reason: str, *, transient: bool, is_excused: bool = False) -> None:
        super().__init__(reason)
        self.is_excused = is_excused
        self.transient = transient


class Refusal(FetchError):
    """A rule kept a request from being sent."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, transient=False)


class Client(Protocol):
    async def get(self, url: str, purpose: Purpose) -> Reply:
        """Make one request, within the host's limits, or raise FetchError."""


async def get_following(client: Client, url: str, purpose: Purpose) -> Reply:
    """Follow redirects. The reply is still a redirect if they lead nowhere or never end."""
    reply = await client.get(url, purpose)
    asked = {url}
    while (target := reply.redirect) and is_web(target) and target not in asked:
        if len(asked) > MAX_ERRAND_REDIRECTS:
            break
        asked.add(target)
        reply = await client.get(target, purpose)
    return reply


def is_transient(status: int) -> bool:
    return status in (408, 429) or (status >= 500 and status != 501)


def backoff(failures: int) -> float:
    """Return how long to wait before the next try."""
    return min(FIRST_BACKOFF * 2.0 ** min(failures - 1, 16), LONGEST_BACKOFF)


def status_reason(status: int) -> str:
    try:
        return f"HTTP {status}: {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"
