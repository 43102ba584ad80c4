"""The parameters of each kind of ranker."""

from crawlpolicy.policy.base import Section


class Breadth(Section):
    """Fetches the pages nearest to a seed first."""


class Depth(Section):
    """Fetches the pages farthest from a seed first."""
