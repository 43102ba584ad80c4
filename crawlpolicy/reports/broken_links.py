"""A site's broken links: each failed URL, with every page that leads to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from crawlpolicy.causes import Cause
from crawlpolicy.errors import NotFound
from crawlpolicy.policy.schema import Policy
from crawlpolicy.runs.lookup import run_numbered
from crawlpolicy.runs.spellings import Spellings
from crawlpolicy.scope.scope import Scope
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.broken_links import Target, load_targets, stored_links
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.site.urls import load_urls
from crawlpolicy.store.states import Status
from crawlpolicy.text import quoted

PAGES_AT_ONCE = 500
REMEMBERED_LINKS = 200_000


@dataclass(frozen=True, slots=True)
class BrokenLink:
    """One way to a failed URL."""

    url: str
    http_status: int | None
    reason: str
    found_on: str | None
    """The page or sitemap that has the link. There is none for a seed."""
    link: str
    """What that page links to: `url`, or a URL that a redirect or a mutator turns into it."""


def list_broken_links(
    store: Store, run_id: int, policy: Policy | None, url: str | None = None
) -> Iterator[BrokenLink]:
    """List the links to one failed URL, or to all. `policy` has the mutators, if it loads."""
    with store.read() as connection:
        run = run_numbered(connection, run_id)
        if not run.has_map:
            raise NotFound(f"the map of run {run.id} has been emptied; run the policy again")
        failures = _failures(connection, run_id)
        if url:
            meant = {key_of(each) for each in Spellings(connection, run.policy, policy).of(url)}
            failures = [each for each in failures if each.url_id in meant | {key_of(url)}]
            if not failures:
                raise NotFound(f"{quoted(url)} has not failed in run {run.id}")
        ways = _ways_to(connection, run, failures, policy)
        ids = {id_ for found in ways.values() for way in found for id_ in way}
        names = load_urls(connection, ids | ways.keys())
    first: dict[int, Target] = {}
    for failure in failures:
        first.setdefault(failure.url_id, failure)
    return (link for id_, each in first.items() for link in _reports(each, ways[id_], names))


def _failures(connection: Connection, run_id: int) -> list[Target]:
    """A link is no less broken once its failures have put it on the blocklist."""
    blocklisted = load_targets(connection, run_id, Status.BLOCKLISTED)
    broken = [each for each in blocklisted if _has_failed(each.reason)]
    return load_targets(connection, run_id, Status.FAILED) + broken


def _has_failed(reason: str) -> bool:
    """The others were blocklisted by hand, or for being uncacheable."""
    return Cause.of(reason.partition(" (in ")[0]) is not Cause.OTHER


def _ways_to(
    connection: Connection, run: RunRow, failures: list[Target], policy: Policy | None
) -> dict[int, set[tuple[int, int]]]:
    """Return the ids of each failed URL's pages, each with the id of its link."""
    ways: dict[int, set[tuple[int, int]]] = {each.url_id: set() for each in failures}
    redirects = load_targets(connection, run.id, Status.REDIRECTED) if failures else []
    scope = Scope(policy) if policy and policy.mutators else None
    for variant_id in {each.variant_id for each in failures}:
        rows = [each for each in (*failures, *redirects) if each.variant_id == variant_id]
        ends = _ends_of(rows, {each.url_id for each in failures if each.variant_id == variant_id})
        read = set()
        for page_id, links in _links(connection, run, variant_id, ends, scope):
            for link_id, target_id in links.items():
                ways[ends[target_id]].add((page_id, link_id))
                read.add((page_id, target_id))
        # No links are stored for a sitemap.
        for row in rows:
            source = row.found_on_id
            is_new = source not in ends and (source, row.url_id) not in read
            if source and is_new and row.url_id in ends:
                ways[ends[row.url_id]].add((source, row.url_id))
    return ways


def _ends_of(rows: list[Target], failed: set[int]) -> dict[int, int]:
    """Map each URL that fails, or whose redirects end in a failure, to the URL that fails."""
    leading_to = defaultdict(list)
    for row in rows:
        leading_to[row.redirect_id].append(row.url_id)
    ends, unvisited = {url_id: url_id for url_id in failed}, list(failed)
    while unvisited:
        target = unvisited.pop()
        for url_id in leading_to[target]:
            if url_id not in ends:
                ends[url_id] = ends[target]
                unvisited.append(url_id)
    return ends


def _links(
    connection: Connection,
    run: RunRow,
    variant_id: int,
    wanted: Mapping[int, int],
    scope: Scope | None,
) -> Iterator[tuple[int, dict[int, int]]]:
    """Yield each page with its links to wanted URLs: as written, and as the mutators spell them."""
    pages = stored_links(connection, run.id, run.policy, variant_id)
    spelt: dict[int, int] = {}
    while some := list(islice(pages, PAGES_AT_ONCE)):
        if scope:
            if len(spelt) > REMEMBERED_LINKS:
                spelt.clear()
            new = load_urls(connection, {i for _, ids in some for i in ids if i not in spelt})
            spelt |= {id_: key_of(scope.judge(url).url) for id_, url in new.items()}
        for page_id, ids in some:
            yield page_id, {i: target for i in ids if (target := spelt.get(i, i)) in wanted}


def _reports(
    failure: Target, ways: set[tuple[int, int]], names: Mapping[int, str]
) -> Iterator[BrokenLink]:
    url = names[failure.url_id]
    named = sorted((names[page], names[link]) for page, link in ways if page in names)
    for page, link in named:
        yield BrokenLink(url, failure.http_status, failure.reason, page, link)
    if not named:
        yield BrokenLink(url, failure.http_status, failure.reason, None, url)
