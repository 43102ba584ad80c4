"""The built-in rankers, which set the order in which queued URLs are fetched."""

from dataclasses import dataclass
from typing import Protocol

from pydantic import Field

from crawlpolicy.policy.base import Section
from crawlpolicy.policy.fields import Limit
from crawlpolicy.policy.schema import Policy


class Ranker(Protocol):
    """Gives each URL its priority in the queue. It is built as `cls(params)`."""

    @property
    def stable(self) -> bool:
        """Whether a URL that is found later never outranks one that is already queued."""

    def priority(self, url: str, depth: int) -> float:
        """Return the URL's priority. The lowest goes first."""


@dataclass(frozen=True, slots=True)
class Breadth:
    """The breadth-first ranker."""

    class Params(Section):
        """Fetches the pages nearest to a seed first."""

    params: Params
    stable = True

    def priority(self, url: str, depth: int) -> float:
        return float(depth)


@dataclass(frozen=True, slots=True)
class Depth:
    """The depth-first ranker."""

    class Params(Section):
        """Fetches the pages farthest from a seed first."""

    params: Params
    stable = False

    def priority(self, url: str, depth: int) -> float:
        return float(-depth)


@dataclass(frozen=True, slots=True)
class PageRank:
    """The PageRank ranker. A URL comes last until the crawl has computed its rank."""

    class Params(Section):
        """Fetches the best-linked pages first, by the links that this and earlier runs found."""

        damping_factor: float = Field(
            default=0.85, gt=0, lt=1, description="How likely a visitor is to follow a link."
        )
        max_iterations: Limit = Field(
            default=100, le=10_000, description="The most rounds to compute."
        )
        tolerance: float = Field(
            default=1e-6,
            gt=0,
            lt=1,
            description="It stops when the errors of all ranks sum to less.",
        )

    params: Params
    stable = False

    def priority(self, url: str, depth: int) -> float:
        return 0.0


def make_ranker(policy: Policy) -> Ranker:
    ranker: Ranker = policy.ranker.build()
    return ranker
