"""Which impact rules govern a URL, once the operator's limits are applied."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from crawlpolicy.impact.sites import SiteTable, compile_path, compile_site, specificity
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.sections.impact import ImpactRule
from crawlpolicy.urls import host_of, split_origin

logger = logging.getLogger(__name__)

DEFAULT_CONCURRENCY = 3


@dataclass(frozen=True, slots=True)
class Limit:
    """How many requests may be in flight, and how long each one's place rests after it."""

    concurrency: int = DEFAULT_CONCURRENCY
    delay: float = 0.0
    site: str | None = None
    rule: str | None = None
    shared: bool = False

    @property
    def shared_name(self) -> str | None:
        """The name of the one gate, and the one lease, of all hosts under a shared rule."""
        return f"shared {self.site}" if self.shared else None


class ImpactRules:
    def __init__(self, rules: Iterable[ImpactRule], operator: Operator) -> None:
        rules = list(rules)
        self._operator = operator
        self._capped: dict[Limit, Limit] = {}
        self._hosts = SiteTable((rule.site, _limit_of(rule)) for rule in rules if not rule.path)
        blocks = [rule for rule in rules if rule.path]
        blocks.sort(key=lambda rule: specificity(rule.host, rule.path), reverse=True)
        self._blocks = [
            (compile_site(rule.host), compile_path(rule.path), _limit_of(rule)) for rule in blocks
        ]

    def written_for(self, host: str) -> Limit:
        return self._hosts.best(host) or Limit()

    def for_host(self, host: str) -> Limit:
        written = self.written_for(host)
        if written not in self._capped:
            self._capped[written] = self._cap(written)
        return self._capped[written]

    def lease_of(self, host: str) -> str:
        """Name the hosts that one worker must have together."""
        return self.written_for(host).shared_name or host

    def for_block(self, url: str) -> Limit | None:
        """Return the most specific rule with a path that covers the URL."""
        for host, path, limit in self._blocks:
            if host.match(host_of(url)) and path.match(split_origin(url)[1]):
                return limit
        return None

    def _cap(self, limit: Limit) -> Limit:
        most, least = self._operator.max_concurrency, self._operator.min_delay
        whose = f"the rule at {limit.rule}" if limit.rule else "the default"
        if most and limit.concurrency > most:
            logger.warning("CRAWLPOLICY_MAX_CONCURRENCY lowers %s to %d at once", whose, most)
            limit = replace(limit, concurrency=most)
        if least and limit.delay < least:
            logger.warning("CRAWLPOLICY_MIN_DELAY raises %s to a rest of %g s", whose, least)
            # As in a rule, a delay alone means one request at a time.
            limit = replace(limit, delay=least, concurrency=limit.concurrency if most else 1)
        return limit


def _limit_of(rule: ImpactRule) -> Limit:
    return Limit(rule.concurrency or 1, rule.delay or 0.0, rule.site, rule.at, rule.shared)
