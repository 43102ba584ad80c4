"""Where a policy defeats itself: listed URLs that it refuses, exclusions that match nothing."""

import re
from collections.abc import Iterator

from crawlpolicy.causes import Cause
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.seed_urls import SeedUrl
from crawlpolicy.scope.filters import Exclude, LabelFilter
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.seeds import StaticList
from crawlpolicy.scope.verdict import Source, Verdict
from crawlpolicy.text import quoted
from crawlpolicy.urls import host_of

MAX_PROBLEMS = 50


class _Problems:
    """The first problems, and a count of all."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[Problem] = []

    def add(self, problem: Problem) -> None:
        self.count += 1
        if self.count <= MAX_PROBLEMS + 1:
            self._first.append(problem)

    def shown(self) -> list[Problem]:
        if (rest := self.count - MAX_PROBLEMS) <= 0:
            return self._first
        more = Problem(self._first[-1].at, f"and {rest:,} more listed URLs, from here on")
        return [*self._first[:-1], more]


def check_seeds(policy: Policy) -> list[Problem]:
    """Return warnings about listed URLs and exclusions, or raise PolicyError for contradictions."""
    scope = Scope(policy)
    lists = [entry.params for entry in policy.seeds if isinstance(entry.params, StaticList.Params)]
    errors, warnings, has_allow_list = _Problems(), _Problems(), _has_allow_list(policy)
    for seed in (seed for each in lists for seed in each.listed):
        verdict = scope.judge(seed.url, 0, Source.LISTED)
        if not verdict.admitted and Cause.of(verdict.reason).is_pattern:
            errors.add(_problem(seed, "is listed but refused", verdict, "remove one of the two"))
        elif not verdict.admitted:
            warnings.add(_problem(seed, "is listed but refused", verdict, "it will be skipped"))
        elif seed.follow_links and not verdict.follow:
            remedy = "set follow_links: false for it, or narrow the frontier entry"
            errors.add(_problem(seed, "follows links but is on the frontier", verdict, remedy))
        # A sitemap's entry differs from a listed URL only in that it must match an allow entry.
        elif has_allow_list and not (unlisted := scope.judge(seed.url, 0, Source.SITEMAP)).admitted:
            remedy = "add an allow entry if pages like it are wanted"
            warnings.add(_problem(seed, "is fetched only as it is listed", unlisted, remedy))
    if errors.count:
        raise PolicyError(errors.shown())
    for problem in _idle_exclusions(policy):
        warnings.add(problem)
    return warnings.shown()


def _idle_exclusions(policy: Policy) -> Iterator[Problem]:
    for params in policy.filters_of(Exclude.Params):
        hosts = {"localhost", *policy.seed_hosts}
        for index, url in enumerate(params.urls):
            host = host_of(url)
            if "*" in url[:-1]:
                fault = "has a * before its end, which matches only a *"
            elif host not in hosts and not re.search("[.:]", host):
                fault = f"takes {quoted(host)} for a host, which no seed has"
            else:
                continue
            remedy = "for a path or a wildcard, use deny in a url_patterns filter"
            yield Problem(params.where("urls", index), f"{quoted(url)} {fault}; {remedy}")


def _problem(seed: SeedUrl, what: str, verdict: Verdict, remedy: str) -> Problem:
    cause = f"{verdict.reason} at {verdict.rule}" if verdict.rule else verdict.reason
    return Problem(seed.at, f"{quoted(seed.url)} {what} ({cause}); {remedy}")


def _has_allow_list(policy: Policy) -> bool:
    """Labels are in the store, and cannot be judged here."""
    return bool(policy.filters) and not policy.filters_of(LabelFilter.Params)
