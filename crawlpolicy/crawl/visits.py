"""A URL that has left the queue, and the result of requesting it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from crawlpolicy.content.assets import AssetType
from crawlpolicy.content.headers.cache import CacheResult, CacheStatus
from crawlpolicy.content.html.links import Links
from crawlpolicy.fetch.identity import Identity
from crawlpolicy.store.states import Status

if TYPE_CHECKING:
    from crawlpolicy.sync.updates import DocumentUpdate


class Phase(Enum):
    """What a task's next request is for."""

    FETCH = auto()
    VERIFY = auto()
    """To see whether the first request has warmed the cache."""
    GUEST_CHECK = auto()
    """To see whether a member's page has leaked into the guests' cache."""
    SECOND_COPY = auto()
    """To warm the copy that the cache keeps for returning visitors."""
    PHONE_CHECK = auto()
    """To see whether the cache keeps another copy for phones."""


@dataclass(slots=True, eq=False)
class Task:
    """A URL that has left the queue. Until its visit is committed, the store has it as waiting."""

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
    document_hash: str | None = None
    """The hash of the document that a sync has for it."""
    not_before: float = 0.0
    """On the monotonic clock: the end of the wait that a redirect to it has asked for."""
    failures: int = 0
    phase: Phase = Phase.FETCH
    loaded_as: AssetType | None = None
    """The type as which a page embeds it."""
    identity: Identity | None = field(default=None, repr=False)
    """As whom it is sent, if it is no part of the variant being crawled. It then goes first."""
    refreshes: bool = True
    """Whether its first request carries `cache.refresh`."""

    @property
    def as_guest(self) -> bool:
        return self.phase is Phase.GUEST_CHECK

    @property
    def is_refreshing(self) -> bool:
        """Whether its next request carries `cache.refresh`, if the policy has it."""
        return self.refreshes and self.phase in (Phase.FETCH, Phase.SECOND_COPY)

    @property
    def has_begun(self) -> bool:
        return self.failures > 0 or self.phase is not Phase.FETCH


@dataclass(frozen=True, slots=True)
class CacheObservation:
    """What one response shows of the cache that it came through."""

    result: CacheResult
    cause: str
    """Why it would not be cached."""
    varies_on: set[str]
    is_html: bool
    is_members: bool | None
    digest: int
    is_personal: bool = False
    """Whether a member's page forbids caches to store it."""
    second_copy: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The cookies under which the cache keeps another copy of the page."""


@dataclass(frozen=True, slots=True)
class PageContent:
    """A response's headers and body, for the pipelines. Header names are in lower case."""

    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class Visit:
    """The result of requesting a URL. A later step that learns more makes a copy."""

    task: Task
    status: Status
    reason: str | None = None
    """Left out when the reason for which the URL was admitted says it all."""
    transient: bool = False
    is_host_failure: bool = False
    """Whether the breaker blames the host, so that the failure uses up no retry."""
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
    body_hash: int | None = None
    """By which a later run can tell that the page has changed."""
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By origin or URL."""
    update: "DocumentUpdate | None" = None
    observation: CacheObservation | None = None
    cache: CacheStatus | None = None
    expires_at: float | None = None
    tags: tuple[str, ...] = ()
    notices: Mapping[str, str] = field(default_factory=dict)
    """For the closing report, by topic."""
