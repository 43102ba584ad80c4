"""The records of a run's reports. The fields are those of `--format jsonl` and of the API."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class QueueReport:
    """How many runs are pending and running, and how many may run at once."""

    waiting: int
    running: int
    limit: int


@dataclass(frozen=True, slots=True)
class RunReport:
    """A run's status, times and counts."""

    id: int
    policy: str
    status: str
    reason: str | None
    created_at: str | None
    started_at: str | None
    last_activity_at: str | None
    finished_at: str | None
    duration: float
    visited: int
    queued: int
    total: int
    queue_position: int | None
    queue: QueueReport | None
    priority: int
    workers: int
    threads: int
    """The requests in flight."""
    waiting_for: str | None
    will_be_started: bool
    """Whether a running `serve` will start a process for it."""
    resume_at: str | None
    job: str | None
    has_map: bool
    pages: dict[str, int]
    cache: dict[str, int]
    coverage: float | None
    warm: float | None
    """The share of pages and variants that a visitor would hit, if it is known."""
    warm_is_estimate: bool
    variant: str | None
    """The variant that is being crawled, or that the run would resume with."""
    growing: str | None
    """A URL pattern that keeps growing while the run is unfinished, with a filter for it."""
    keep_state: str | None
    """`warm` or `cold`, by `cache.require`, while the run is keeping a cache warm."""
    failed_seeds: int
    """The seeds that failed, wholly or in part."""
    holds_documents: bool
    """Whether its reason asks for `accept` or `prune`."""
    advice: str | None
    """What to do about a run that an error has ended or paused."""


@dataclass(frozen=True, slots=True)
class SeedReport:
    """One seed's progress in a run."""

    id: int
    kind: str
    url: str
    status: str
    reason: str | None
    follow_links: bool
    max_pages: int | None
    progress: float
    visited: int
    queued: int
    limit_reached: bool
    advice: str | None
    """What to do about its `reason`."""


@dataclass(frozen=True, slots=True)
class VariantReport:
    """One variant's counts and coverage in a run."""

    name: str
    done: bool
    pages: dict[str, int]
    cache: dict[str, int]
    coverage: float | None
    warm: float | None


@dataclass(frozen=True, slots=True)
class CauseCount:
    """URLs that were skipped, failed or uncacheable for one reason."""

    status: str
    cause: str
    rule: str | None
    count: int


@dataclass(frozen=True, slots=True)
class TripReport:
    """One trip of a host's breaker, and how many seconds it held the host."""

    at: str | None
    cause: str
    hold: float | None


@dataclass(frozen=True, slots=True)
class PathRule:
    """An impact rule that limits a part of a host further."""

    site: str
    rule: str | None
    concurrency: int
    delay: float


@dataclass(frozen=True, slots=True)
class HostReport:
    """What a run has done to one host: the evidence for tuning the impact rules."""

    host: str
    site: str | None
    rule: str | None
    concurrency: int
    delay: float
    requests: int
    errors: int
    peak_concurrency: int
    shortest_rest: float | None
    requests_per_second: float | None
    latency: float | None
    slowest: float
    bytes: int
    trips: list[TripReport]
    learnt_rate: float | None
    """The requests a second that its rate limiter has been found to allow."""
    learnt_concurrency: int | None
    """The requests at once that its origin takes without slowing down."""
    fitting_rule: str | None
    """An impact rule that keeps within what was learnt."""
    path_rules: list[PathRule]


@dataclass(frozen=True, slots=True)
class MapReport:
    """One URL in one variant on a run's map."""

    url: str
    variant: str
    status: str
    http_status: int | None
    cache: str | None
    depth: int
    reason: str
    rule: str | None
    found_on: str | None
    redirect_to: str | None
    labels: dict[str, str]
    elapsed: float | None
    fetched_at: str | None
    rank: float | None
    expires_at: str | None
    """When the cache's copy expires, by the response's headers."""
    tags: list[str]
    """The tags by which the cache purges the page."""


@dataclass(frozen=True, slots=True)
class DestinationReport:
    """How far one destination of the policy is behind the change feed."""

    name: str
    cursor: int
    pending: int
    """The events that it still lacks."""
    lag: float
    """The age of the oldest of them, in seconds."""
    error: str | None
    """Why the last attempt failed."""


@dataclass(frozen=True, slots=True)
class RunDetails(RunReport):
    """A run's report with its seeds, variants, hosts, causes and warnings."""

    seeds: list[SeedReport]
    variants: list[VariantReport]
    hosts: list[HostReport]
    causes: list[CauseCount]
    warnings: list[str]
    notices: list[str]
    changes: dict[str, int]
    slowest_misses: list[MapReport]
    destinations: list[DestinationReport]
