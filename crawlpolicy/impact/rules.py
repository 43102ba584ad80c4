"""Which impact rule governs a host."""

from collections.abc import Iterable
from dataclasses import dataclass

from crawlpolicy.impact.sites import SiteTable
from crawlpolicy.policy.impact import ImpactRule

DEFAULT_CONCURRENCY = 3


@dataclass(frozen=True, slots=True)
class Limit:
    """How many requests may be in flight, and how long each one's place rests after it."""

    concurrency: int = DEFAULT_CONCURRENCY
    delay: float = 0.0
    site: str | None = None
    rule: str | None = None


class ImpactRules:
    def __init__(self, rules: Iterable[ImpactRule]) -> None:
        self._hosts = SiteTable((rule.site, _limit_of(rule)) for rule in rules)

    def for_host(self, host: str) -> Limit:
        return self._hosts.best(host) or Limit()


def _limit_of(rule: ImpactRule) -> Limit:
    return Limit(rule.concurrency or 1, rule.delay or 0.0, rule.site, rule.at)
