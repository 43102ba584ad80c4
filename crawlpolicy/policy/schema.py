"""A whole policy, and the record of where it came from."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, PrivateAttr, field_validator

from crawlpolicy.policy.base import Many, Section, Text
from crawlpolicy.policy.kinds import FilterEntry, MutatorEntry, RankerEntry, SeedEntry
from crawlpolicy.policy.limits import MAX_NAME_LENGTH
from crawlpolicy.policy.placeholders import Placeholder
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.policy.sections.cache import Blocklist, Warming
from crawlpolicy.policy.sections.fetch import Fetch, LinkRules
from crawlpolicy.policy.sections.impact import ImpactRule
from crawlpolicy.policy.sections.labels import LabelRule
from crawlpolicy.policy.sections.notify import Receiver
from crawlpolicy.policy.sections.schedule import Schedule
from crawlpolicy.policy.sections.simulation import Simulation
from crawlpolicy.policy.sections.sync import Sync
from crawlpolicy.policy.seed_urls import SeedUrls
from crawlpolicy.urls import host_of

P = TypeVar("P", bound=Section)

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True, slots=True)
class PolicySource:
    """Where a policy came from. All but `secrets` and `variables` is safe to store."""

    label: str
    path: Path | None
    # What the policy's relative paths go by.
    folder: Path
    text: str
    arguments: dict[str, str]
    secrets: frozenset[str] = field(repr=False)
    # Changes with what the policy means, but not with its comments, layout or credentials.
    fingerprint: str
    variables: dict[str, str] = field(repr=False)
    # What stands for each secret in a URL.
    placeholders: tuple[Placeholder, ...] = ()


class Policy(Section):
    """What to crawl, and how gently."""

    switches = frozenset({"cache", "sync"})

    name: Text = Field(
        default="",
        description="The name that runs and the crawl map belong to. Unless set, it is the file's "
        "stem, or the first seed's host for a policy that is given inline.",
    )
    seeds: Many[SeedEntry] = Field(
        default=(), description="Where the crawl starts. It needs at least one."
    )
    filters: Many[FilterEntry] = Field(
        default=(), description="A URL must pass every one of these."
    )
    ranker: RankerEntry = Field(
        default_factory=lambda: RankerEntry.model_validate({"kind": "breadth"}),
        description="The order in which URLs are fetched: `breadth` unless set.",
    )
    mutators: Many[MutatorEntry] = Field(
        default=(), description="Changes that are made to each URL before the filters see it."
    )
    impact: Many[ImpactRule] = Field(default=(), description="How hard each host may be pushed.")
    breaker: BreakerRules = Field(
        default_factory=BreakerRules, description="When to back off from a server in trouble."
    )
    links: LinkRules = Field(default_factory=LinkRules, description="Which links to follow.")
    fetch: Fetch = Field(default_factory=Fetch, description="How requests are made.")
    simulation: Simulation = Field(default_factory=Simulation, description="As whom to visit.")
    cache: Warming | None = Field(default=None, description="Turns on cache warming.")
    blocklist: Blocklist = Field(
        default_factory=Blocklist, description="When to leave out a page that keeps failing."
    )
    purpose: Literal["search", "ai-input", "ai-train"] | None = Field(
        default=None,
        description="What the documents are for. A page whose site says no to it with "
        "`Content-Signal` gets no document. Unless set, a sync only warns.",
    )
    sync: Sync | None = Field(default=None, description="Turns on knowledge sync.")
    labels: Many[LabelRule] = Field(default=(), description="What to label hosts and URLs with.")
    schedule: Schedule = Field(default_factory=Schedule, description="When to run and to rest.")
    notify: Many[Receiver] = Field(default=(), description="Whom to tell when it needs a person.")

    _source: PolicySource = PrivateAttr()

    @field_validator("name")
    @classmethod
    def _is_one_short_line(cls, name: str) -> str:
        # A name often ends in a site's URL, and must not depend on its final slash.
        name = name.strip().rstrip("/")
        if _CONTROLS.search(name) or len(name) > MAX_NAME_LENGTH:
            raise ValueError(f"a name is one line of at most {MAX_NAME_LENGTH} characters")
        return name

    @property
    def source(self) -> PolicySource:
        return self._source

    def with_source(self, source: PolicySource) -> Self:
        policy = self.model_copy()
        policy._source = source
        return policy

    @cached_property
    def listed(self) -> SeedUrls:
        """The URLs that the seeds list, in the order written."""
        return SeedUrls.joined([seed.params.listed for seed in self.seeds])

    @cached_property
    def seed_hosts(self) -> frozenset[str]:
        return frozenset(map(host_of, self.listed.origins))

    def filters_of(self, model: type[P]) -> list[P]:
        """The parameters of each filter of one kind."""
        return [entry.params for entry in self.filters if isinstance(entry.params, model)]


def json_schema() -> dict[str, Any]:
    """Describe a policy file as it is written, with the kinds of all installed packages."""
    from crawlpolicy.policy.editor_schema import describe

    return describe(Policy)
