"""A URL on its way out of the frontier, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crawlpolicy.content.headers.cache import CacheSignal, CacheStatus
from crawlpolicy.content.html.links import Links
from crawlpolicy.store.states import Status
from crawlpolicy.sync.updates import DocumentUpdate


@dataclass(slots=True, eq=False)
class Task:
    """A URL that has left the queue. Until its visit is written, the store has it as waiting."""

    url: str
    url_id: int
    queue_id: int
    variant: str
    depth: int
    found_on: str | None
    admitted_for: str
    cookies: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What was set along the redirects that led here."""
    conditions: Mapping[str, str] = field(default_factory=dict)
    """The headers of a conditional request."""
    not_before: float = 0.0
    """On the monotonic clock: the end of the wait that a redirect to it has asked for."""
    failures: int = 0
    first: "Visit | None" = None
    """The visit that this request only verifies."""
    as_guest: bool = False


@dataclass(frozen=True, slots=True)
class CacheObservation:
    """What one response shows of the cache that it came through."""

    signal: CacheSignal
    cause: str
    """Why it would not be cached."""
    varies_on: set[str]
    is_html: bool
    is_members: bool | None
    digest: int


@dataclass(frozen=True, slots=True)
class PageContent:
    """An answer, for the pipelines. Header names are in lower case."""

    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)


@dataclass(slots=True, eq=False)
class Visit:
    task: Task
    status: Status
    reason: str | None = None
    """Left out when the reason for which the URL was admitted says it all."""
    transient: bool = False
    http_status: int | None = None
    elapsed: float | None = None
    fetched_at: float | None = None
    links: Links | None = None
    redirect: str | None = None
    cookies: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What a redirect set."""
    retry_after: float = 0.0
    """How long a redirect asks us to wait."""
    page: PageContent | None = None
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """By origin or URL."""
    reading: DocumentUpdate | None = None
    observation: CacheObservation | None = None
    cache: CacheStatus | None = None
    notices: dict[str, str] = field(default_factory=dict)
    """For the closing report, by topic."""
    is_host_failure: bool = False
    is_recorded: bool = False
