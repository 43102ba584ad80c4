"""Which pages a `warm` call means, and which of them the policy refuses."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crawlpolicy.crawl.config import load_labels
from crawlpolicy.errors import UsageError
from crawlpolicy.policy.addresses import clean_url
from crawlpolicy.policy.placeholders import hide_in_url
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.variants import variants_of
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.database import Connection
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.seeds import load_seeds
from crawlpolicy.store.runs.runs import RunRow, load_runs
from crawlpolicy.store.site.blocklist import ALL_VARIANTS, blocked_among
from crawlpolicy.store.site.calls import mapped_pages
from crawlpolicy.store.site.pages import Pages
from crawlpolicy.store.states import RunStatus
from crawlpolicy.urls import host_of, origin_of


@dataclass(frozen=True, slots=True)
class Selection:
    """What a call names. A URL or prefix that starts with one slash is on the first seed's site."""

    urls: Sequence[str] = ()
    tags: Sequence[str] = ()
    prefixes: Sequence[str] = ()
    related: bool = False
    all: bool = False


@dataclass(frozen=True, slots=True)
class Rejection:
    """A URL, tag or prefix of a call for which nothing is requested."""

    name: str
    reason: str


def seed_urls(connection: Connection, policy: Policy) -> list[str]:
    """Return the listed seeds, and those that the latest run has found."""
    latest = load_runs(connection, policy.name, limit=1)
    is_current = latest and latest[0].fingerprint == policy.source.fingerprint
    stored = load_seeds(connection, latest[0].id) if is_current else ()
    return [seed.url for seed in policy.listed] + [seed.url for seed in stored]


def select_pages(
    connection: Connection, policy: Policy, selection: Selection
) -> tuple[list[str], list[Rejection]]:
    """Return the URLs to request, the named ones first."""
    if not (selection.urls or selection.tags or selection.prefixes or selection.all):
        raise UsageError("name what to warm: URLs, a tag, a prefix, or all")
    seeds, scope = seed_urls(connection, policy), Scope(policy)
    scope.add_seed_hosts(map(host_of, seeds))
    load_labels(connection, policy, scope)
    written = [_absolute(text, policy, seeds) for text in selection.urls]
    named = dict.fromkeys(scope.judge(url).url for url in written)
    needs_map = selection.tags or selection.prefixes or selection.related or selection.all
    runs = _runs_with_maps(connection, policy.name)
    pages = [
        page
        for run in runs
        for page in mapped_pages(connection, run.id, None if needs_map else named)
    ]
    sources = {page.url: Source(page.source) for page in pages}
    sources |= {seed.url: Source.LISTED for seed in policy.listed if seed.url in named}
    groups = {
        f"tag {tag}": [page.url for page in pages if tag in (page.tags or "").split()]
        for tag in selection.tags
    }
    for text in selection.prefixes:
        prefix = _absolute(text, policy, seeds)
        groups[f"prefix {prefix}"] = [page.url for page in pages if page.url.startswith(prefix)]
    if selection.all:
        groups["all"] = [page.url for page in pages]
    lack = "no page on the map matches" if runs else "the policy has no map yet; run it first"
    refused = [Rejection(name, lack) for name, urls in groups.items() if not urls]
    # As they were written, since a mutator may not be applied twice.
    wanted = {url: scope.judge(url).url for url in written}
    wanted |= {url: url for urls in groups.values() for url in urls if url not in named}
    if selection.related:
        linking = _linking_to(connection, policy, {*wanted, *wanted.values()})
        wanted |= {p.url: p.url for p in pages if key_of(p.url) in linking and p.url not in named}
        refused += [] if runs else [Rejection("related", lack)]
    ids = map(key_of, wanted.values())
    blocked = blocked_among(connection, policy.name, ALL_VARIANTS, ids, time.time())
    chosen = []
    for given, url in wanted.items():
        verdict = scope.judge(given, 0, sources.get(url, Source.LINK))
        if verdict.admitted and key_of(url) not in blocked:
            chosen.append(url)
        elif url in named:
            is_blocked = verdict.admitted
            reason = f"blocklisted: {blocked[key_of(url)]}" if is_blocked else verdict.reason
            refused.append(Rejection(url, reason))
    return list(dict.fromkeys(chosen)), refused


def _absolute(text: str, policy: Policy, seeds: Sequence[str]) -> str:
    if seeds and text.startswith("/") and not text.startswith("//"):
        text = origin_of(seeds[0]) + text
    try:
        return hide_in_url(clean_url(text), policy.source.placeholders)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _runs_with_maps(connection: Connection, policy: str) -> list[RunRow]:
    """Return the runs back to the last whole one, since a later map may lack pages."""
    found = []
    for run in load_runs(connection, policy):
        if run.has_map:
            found.append(run)
            if run.status == RunStatus.COMPLETED:
                break
    return found


def _linking_to(connection: Connection, policy: Policy, urls: Iterable[str]) -> set[int]:
    targets = set(map(key_of, urls))
    return {
        page
        for variant in variants_of(policy)
        for page, links in Pages(policy.name, variant.name).graph(connection)
        if not targets.isdisjoint(links)
    }
