"""The order in which waiting URLs are fetched."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from crawlpolicy.policy import rankers
from crawlpolicy.policy.kinds import plugin
from crawlpolicy.policy.schema import Policy


class Ranker(Protocol):
    """Built as `cls(params)`."""

    @property
    def stable(self) -> bool:
        """Whether a later find never outranks what is already queued."""

    def priority(self, url: str, depth: int) -> float:
        """The lowest goes first."""


@dataclass(frozen=True, slots=True)
class Breadth:
    params: rankers.Breadth
    stable = True

    def priority(self, url: str, depth: int) -> float:
        return float(depth)


@dataclass(frozen=True, slots=True)
class Depth:
    params: rankers.Depth
    stable = False

    def priority(self, url: str, depth: int) -> float:
        return float(-depth)


@dataclass(frozen=True, slots=True)
class PageRank:
    """Until the crawl has ranked a URL, it comes last."""

    params: rankers.PageRank
    stable = False

    def priority(self, url: str, depth: int) -> float:
        return 0.0


_RANKERS: Mapping[str, Callable[[Any], Ranker]] = {
    "breadth": Breadth,
    "depth": Depth,
    "page_rank": PageRank,
}


def make_ranker(policy: Policy) -> Ranker:
    entry = policy.ranker
    return (_RANKERS.get(entry.kind) or plugin("rankers", entry.kind))(entry.params)
