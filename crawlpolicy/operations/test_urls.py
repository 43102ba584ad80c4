"""Trying URLs against a policy, without crawling them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crawlpolicy.errors import UsageError
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.policy.addresses import clean_url
from crawlpolicy.policy.operator import read_operator
from crawlpolicy.policy.placeholders import hide_in_url
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.filters import LabelFilter
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.seeds import StaticList
from crawlpolicy.scope.verdict import Source, Verdict
from crawlpolicy.urls import host_of, is_web, origin_of, resolve

if TYPE_CHECKING:
    from crawlpolicy.fetch.robots import RobotsEntry

AskRobots = Callable[[Policy, Iterable[str]], Mapping[str, "RobotsEntry"]]


@dataclass(frozen=True, slots=True)
class Impact:
    """The concurrency and the delay that apply to a URL, and the `site` entry that sets them."""

    site: str | None
    concurrency: int
    delay: float


@dataclass(frozen=True, slots=True)
class UrlTest:
    """What `crawlpolicy test` says of one URL: whether it would be crawled, and by which rule."""

    url: str
    admitted: bool
    follow: bool
    reason: str
    rule: str | None
    impact: Impact | None
    found_by: str | None = None
    """What could lead to an admitted URL: `seed`, `link`, `list` (a sitemap or log), `nothing`."""


def judge_urls(policy: Policy, texts: Iterable[str], ask: AskRobots | None = None) -> list[UrlTest]:
    """Judge each URL as the seed that lists it, or else as a link on a seed's page."""
    scope, rules = Scope(policy), ImpactRules(policy.impact, read_operator())
    if policy.filters_of(LabelFilter.Params):
        _use_stored_labels(policy, scope)
    lists = [entry.params for entry in policy.seeds if isinstance(entry.params, StaticList.Params)]
    follows = {seed.url: seed.follow_links for each in lists for seed in each.listed}
    urls = (hide_in_url(_parse_url(text), policy.source.placeholders) for text in texts)
    verdicts = [_judge(scope, url, follows) for url in urls]
    origins = dict.fromkeys(origin_of(verdict.url) for verdict in verdicts if verdict.admitted)
    robots = ask(policy, origins) if ask and origins else {}
    results = [_result(v, rules, robots.get(origin_of(v.url))) for v in verdicts]
    seeds = [_judge(scope, url, follows) for url in follows]
    listed, way = {seed.url for seed in seeds}, _way_past(seeds, len(lists) < len(policy.seeds))
    return [
        replace(each, found_by="seed" if each.url in listed else way) if each.admitted else each
        for each in results
    ]


def _way_past(seeds: Iterable[Verdict], has_other_seeds: bool) -> str:
    """Return what could lead to a URL that the policy does not list."""
    if any(seed.follow for seed in seeds):
        return "link"
    return "list" if has_other_seeds else "nothing"


def _use_stored_labels(policy: Policy, scope: Scope) -> None:
    from crawlpolicy.crawl.config import load_labels
    from crawlpolicy.store.database import existing_store

    with existing_store(read_operator().db) as store, store.read() as connection:
        load_labels(connection, policy, scope)


def _parse_url(text: str) -> str:
    try:
        return clean_url(text)
    except ValueError as error:
        url = resolve(text)
        if url is None:
            raise UsageError(str(error)) from None
        return url


def _judge(scope: Scope, url: str, follows: Mapping[str, bool]) -> Verdict:
    if url not in follows:
        return scope.judge(url, 1)
    found = scope.judge(url, 0, Source.LISTED)
    return Verdict(
        found.url, found.admitted, found.follow and follows[url], found.reason, found.rule
    )


def _result(verdict: Verdict, rules: ImpactRules, robots: "RobotsEntry | None") -> UrlTest:
    if verdict.admitted and robots and (reason := robots.refusal_of(verdict.url)):
        verdict = Verdict.refusal(verdict.url, reason)
    impact = None
    if is_web(verdict.url):
        limit = rules.for_host(host_of(verdict.url))
        block = rules.for_path(verdict.url) or limit
        delay = max(limit.delay, block.delay)
        impact = Impact(block.site, min(limit.concurrency, block.concurrency), delay)
        if robots and robots.crawl_delay:
            impact = Impact(block.site, 1, max(delay, robots.crawl_delay))
    return UrlTest(
        verdict.url, verdict.admitted, verdict.follow, verdict.reason, verdict.rule, impact
    )
