"""Which impact rules govern a URL, once the operator's limits are applied."""

import fnmatch
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.sections.impact import ImpactRule
from crawlpolicy.urls import host_of, split_origin

T = TypeVar("T")
logger = logging.getLogger(__name__)

DEFAULT_CONCURRENCY = 3


class SiteTable(Generic[T]):
    """A table of values by site pattern, in which the most specific pattern wins."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._exact: dict[str, T] = {}
        wild = []
        for pattern, value in entries:
            if is_exact(pattern):
                self._exact.setdefault(pattern, value)
            else:
                wild.append((pattern, value))
        # The sort is stable, so among equals the first written wins.
        wild.sort(key=lambda entry: -literal_length(entry[0]))
        self._wild = [(compile_site(pattern), value) for pattern, value in wild]

    def best(self, host: str) -> T | None:
        if host in self._exact:
            return self._exact[host]
        return next((value for pattern, value in self._wild if pattern.match(host)), None)


def is_exact(pattern: str) -> bool:
    return literal_length(pattern) == len(pattern)


def literal_length(pattern: str) -> int:
    return len(pattern) - pattern.count("*") - pattern.count("?")


def compile_site(pattern: str) -> re.Pattern[str]:
    """`*.example.com` covers `example.com` too, but `*.*` covers no name without a dot."""
    covers_apex = pattern.startswith("*.") and not pattern.startswith("*.*")
    spellings = (pattern, pattern[2:]) if covers_apex else (pattern,)
    # fnmatch's regexes do not backtrack without bound. Brackets are escaped, for IPv6.
    return re.compile("|".join(fnmatch.translate(each.replace("[", "[[]")) for each in spellings))


def compile_path(pattern: str) -> re.Pattern[str]:
    """`/search` and `/search/*` both cover `/search`, with any query, and all that is under it."""
    stem = pattern.removesuffix("/*").replace("[", "[[]").replace("?", "[?]")
    return re.compile("|".join(fnmatch.translate(stem + suffix) for suffix in ("", "[/?&]*")))


def specificity(host: str, path: str) -> tuple[bool, int]:
    return is_exact(host), literal_length(host) + literal_length(path)


@dataclass(frozen=True, slots=True)
class Limit:
    """The concurrency and delay of one slot, and the rule that they come from."""

    concurrency: int = DEFAULT_CONCURRENCY
    delay: float = 0.0
    site: str | None = None
    rule: str | None = None
    shared: bool = False

    @property
    def shared_name(self) -> str | None:
        """The name of the one slot, and the one lease, of all hosts under a shared rule."""
        return f"shared {self.site}" if self.shared else None


class ImpactRules:
    """A policy's impact rules, capped by the operator's limits and looked up by host or URL."""

    def __init__(self, rules: Iterable[ImpactRule], operator: Operator) -> None:
        rules = list(rules)
        self._operator = operator
        self._capped: dict[Limit, Limit] = {}
        self._hosts = SiteTable((rule.site, _limit_of(rule)) for rule in rules if not rule.path)
        path_rules = [rule for rule in rules if rule.path]
        path_rules.sort(key=lambda rule: specificity(rule.host, rule.path), reverse=True)
        self._path_rules = [
            (compile_site(rule.host), compile_path(rule.path), _limit_of(rule))
            for rule in path_rules
        ]

    def written_for(self, host: str) -> Limit:
        """Return the host's limit as the policy gives it, before the operator's caps."""
        return self._hosts.best(host) or Limit()

    def for_host(self, host: str) -> Limit:
        written = self.written_for(host)
        if written not in self._capped:
            self._capped[written] = self._cap(written)
        return self._capped[written]

    def lease_of(self, host: str) -> str:
        """Return the name of the host's lease. Hosts under one shared rule have the same lease."""
        return self.written_for(host).shared_name or host

    def for_path(self, url: str) -> Limit | None:
        """Return the most specific rule with a path that covers the URL."""
        for host, path, limit in self._path_rules:
            if host.match(host_of(url)) and path.match(split_origin(url)[1]):
                return limit
        return None

    def path_rules_of(self, host: str) -> tuple[Limit, ...]:
        return tuple(limit for site, _, limit in self._path_rules if site.match(host))

    def _cap(self, limit: Limit) -> Limit:
        most, least = self._operator.max_concurrency, self._operator.min_delay
        whose = f"the rule at {limit.rule}" if limit.rule else "the default"
        if most and limit.concurrency > most:
            logger.warning("CRAWLPOLICY_MAX_CONCURRENCY lowers %s to %d at once", whose, most)
            limit = replace(limit, concurrency=most)
        if least and limit.delay < least:
            logger.warning("CRAWLPOLICY_MIN_DELAY raises %s to a delay of %g s", whose, least)
            # As in a rule, a delay alone means one request at a time.
            limit = replace(limit, delay=least, concurrency=limit.concurrency if most else 1)
        return limit


def _limit_of(rule: ImpactRule) -> Limit:
    return Limit(rule.concurrency or 1, rule.delay or 0.0, rule.site, rule.at, rule.shared)
