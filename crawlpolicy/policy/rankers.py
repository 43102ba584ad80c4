"""The parameters of each kind of ranker."""

from pydantic import Field

from crawlpolicy.policy.base import Section
from crawlpolicy.policy.fields import Limit


class Breadth(Section):
    """Fetches the pages nearest to a seed first."""


class Depth(Section):
    """Fetches the pages farthest from a seed first."""


class PageRank(Section):
    """The best-linked pages first, by the link graph known so far, earlier runs included."""

    damping_factor: float = Field(
        default=0.85, gt=0, lt=1, description="How likely a visitor is to follow a link."
    )
    max_iterations: Limit = Field(default=100, le=10_000, description="The most rounds to compute.")
    tolerance: float = Field(
        default=1e-6, gt=0, lt=1, description="It stops when the errors of all ranks sum to less."
    )
