"""Where a policy defeats itself: listed URLs that it refuses, exclusions that match nothing."""

import re
from collections.abc import Iterator

from crawlpolicy.causes import Cause
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.seeds import SeedUrl
from crawlpolicy.scope.filters import Exclude, LabelFilter
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.seeds import StaticList
from crawlpolicy.scope.verdict import Source, Verdict
from crawlpolicy.text import quoted
from crawlpolicy.urls import host_of

MAX_PROBLEMS = 50


def check_seeds(policy: Policy) -> list[Problem]:
    """Return warnings about listed URLs and exclusions, or raise PolicyError for contradictions."""
    scope = Scope(policy)
    lists = [entry.params for entry in policy.seeds if isinstance(entry.params, StaticList.Params)]
    errors, warnings = [], []
    for seed in (seed for each in lists for seed in each.listed):
        verdict = scope.judge(seed.url, 0, Source.LISTED)
        if not verdict.admitted and Cause.of(verdict.reason).is_pattern:
            errors.append(_problem(seed, "is listed but refused", verdict, "remove one of the two"))
        elif not verdict.admitted:
            warnings.append(_problem(seed, "is listed but refused", verdict, "it will be skipped"))
        elif seed.follow_links and not verdict.follow:
            remedy = "set follow_links: false for it, or narrow the frontier entry"
            errors.append(_problem(seed, "follows links but is on the frontier", verdict, remedy))
        # A sitemap's entry differs from a listed URL only in that it must match an allow entry.
        elif (
            _has_allow_list(policy)
            and not (unlisted := scope.judge(seed.url, 0, Source.SITEMAP)).admitted
        ):
            remedy = "add an allow entry if pages like it are wanted"
            warnings.append(_problem(seed, "is fetched only as it is listed", unlisted, remedy))
    if errors:
        raise PolicyError(_capped(errors))
    return _capped([*warnings, *_idle_exclusions(policy)])


def _idle_exclusions(policy: Policy) -> Iterator[Problem]:
    for params in policy.filters_of(Exclude.Params):
        hosts = {"localhost", *(host_of(seed.url) for seed in policy.listed)}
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


def _capped(problems: list[Problem]) -> list[Problem]:
    shown, rest = problems[:MAX_PROBLEMS], problems[MAX_PROBLEMS:]
    if rest:
        shown.append(Problem(rest[0].at, f"and {len(rest):,} more listed URLs, from here on"))
    return shown


def _has_allow_list(policy: Policy) -> bool:
    """Labels are in the store, and cannot be judged here."""
    return bool(policy.filters) and not policy.filters_of(LabelFilter.Params)
