"""Decides whether a policy admits a URL, for the crawl and for the commands that explain it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from crawlpolicy.causes import Cause
from crawlpolicy.policy.kinds import MutatorEntry
from crawlpolicy.policy.limits import MAX_URL_LENGTH
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.filters import (
    DequeueFilter,
    Exclude,
    Filter,
    LabelFilter,
    LabelSource,
    MaxDepth,
    PatternFilter,
)
from crawlpolicy.scope.mutators import Mutator, Sanitize
from crawlpolicy.scope.patterns import HostPattern
from crawlpolicy.scope.traps import asset_extension, repeated_run
from crawlpolicy.scope.verdict import ASSET_SOURCES, FOUND_ON_A_PAGE, Candidate, Source, Verdict
from crawlpolicy.text import printable
from crawlpolicy.urls import host_of, is_web, resolve, split_origin, without_www

# A host part that matches one of these would match any site. It names none, and so opens none.
_STRANGERS = ("nobody", "nobody.invalid", "www.nobody.invalid", "no.body.invalid")

LISTED_IN_SITEMAP = "listed in a sitemap"
_ON_ANY_HOST = {
    Source.LISTED: "listed as a seed",
    Source.SITEMAP: LISTED_IN_SITEMAP,
    Source.KNOWN: "has a document, though no link led to it",
    Source.REDIRECT: "redirected to by a page of the same host",
}
_ON_A_SEED_HOST = {
    Source.LOGGED: "among the most visited in the access log",
    Source.PAGINATION: "cache.pagination follows it",
    **dict.fromkeys(ASSET_SOURCES, "cache.assets takes what a page embeds"),
}


class Hosts:
    """The hosts in scope: those of the seeds, and those that allow entries name."""

    def __init__(self, seed_hosts: Iterable[str], allowed: Iterable[HostPattern]) -> None:
        self._seeds = set(map(without_www, seed_hosts))
        self._named = [part for part in allowed if not any(map(part.matches, _STRANGERS))]
        self.is_opened = lru_cache(maxsize=4096)(self._is_opened)

    def add_seeds(self, hosts: Iterable[str]) -> None:
        self._seeds.update(map(without_www, hosts))

    def is_seed(self, host: str) -> bool:
        return without_www(host) in self._seeds

    def is_named_literally(self, host: str) -> bool:
        return self.is_seed(host) or any(part.matches(host) for part in self._named if part.literal)

    def _is_opened(self, host: str) -> bool:
        return any(part.matches(host) for part in self._named)


class _Check(NamedTuple):
    """A built filter, with the kind and source line of its entry."""

    kind: str
    at: str
    filter: Filter


class Scope:
    """Applies a policy's mutators, built-in checks and filters to a URL, and gives a verdict."""

    def __init__(self, policy: Policy) -> None:
        self._links = policy.links
        self._warms_assets = bool(policy.cache and policy.cache.assets)
        self._mutators: list[tuple[MutatorEntry, Mutator]] = [
            (entry, entry.build()) for entry in policy.mutators
        ]
        keeps_fragments = any(
            isinstance(entry.params, Sanitize.Params) and not entry.params.strip_fragment
            for entry in policy.mutators
        )
        self._login_hosts = {
            host
            for login in policy.simulation.browser_logins
            for host in (host_of(login.url), *login.hosts)
        }
        self.fragments_of = policy.fetch.render if keeps_fragments else None
        """A fragment makes another page only where that page is rendered."""
        checks = [
            _Check(entry.kind, entry.at, made)
            for entry in policy.filters
            if not isinstance(made := entry.build(), DequeueFilter)
        ]
        self._filters = [check for check in checks if not isinstance(check.filter, MaxDepth)]
        self._depth_filters = [check for check in checks if isinstance(check.filter, MaxDepth)]
        patterns = [check.filter for check in checks if isinstance(check.filter, PatternFilter)]
        self._pattern_filters = [c for c in checks if isinstance(c.filter, PatternFilter | Exclude)]
        self._hosts = Hosts(
            policy.seed_hosts,
            (host for each in patterns for host in each.allowed_hosts()),
        )

    def add_seed_hosts(self, hosts: Iterable[str]) -> None:
        """Take in the hosts of seeds that the policy does not spell out."""
        self._hosts.add_seeds(hosts)

    def use_labels(self, labels_of: LabelSource) -> None:
        for check in self._filters:
            if isinstance(check.filter, LabelFilter):
                check.filter.labels_of = labels_of

    def is_seed_host(self, host: str) -> bool:
        return self._hosts.is_seed(host)

    def names_literally(self, host: str) -> bool:
        """Whether a seed, an allow entry or a browser login names the host without a wildcard."""
        return self._hosts.is_named_literally(host) or host in self._login_hosts

    def judge(self, url: str, depth: int = 0, source: Source = Source.LINK) -> Verdict:
        """Judge a URL as `resolve` returns it."""
        if self._mutators and is_web(url):
            mutated = self._mutate(url)
            if isinstance(mutated, Verdict):
                return mutated
            url = mutated
        if "#" in url and not (self.fragments_of and self.fragments_of.matches(url)):
            url = url.partition("#")[0]
        if not is_web(url):
            return Verdict.refusal(
                url, f"{Cause.SCHEME}: {url.partition(':')[0][:20]} is not http(s)"
            )
        if len(url) > MAX_URL_LENGTH:
            return Verdict.refusal(url, f"{Cause.TOO_LONG}: over {MAX_URL_LENGTH:,} characters")
        return self._judge_web_url(url, depth, source)

    def judge_by_patterns(self, url: str, source: Source) -> Verdict:
        """Judge a URL for a spider that checks hosts, depth and assets itself."""
        verdict = Verdict(url, True, True, "no pattern refuses it")
        return _apply(self._pattern_filters, Candidate(url, 0, source), verdict)

    def _mutate(self, url: str) -> str | Verdict:
        for entry, mutator in self._mutators:
            try:
                changed = mutator.mutate(url)
                resolved = url if changed == url else resolve(changed)
            except Exception as error:  # noqa: BLE001 - one URL must not end the crawl
                return Verdict.refusal(url, f"{entry.kind}: {_failure(error)}", entry.at)
            if resolved is None:
                return Verdict.refusal(url, f"{entry.kind}: gave no valid URL", entry.at)
            url = resolved
        return url

    def _judge_web_url(self, url: str, depth: int, source: Source) -> Verdict:
        verdict = self._judge_host(url, source)
        if verdict.admitted and self._filters:
            verdict = _apply(self._filters, Candidate(url, depth, source), verdict)
        if verdict.admitted and (reason := self._built_in_refusal(url, source)):
            return Verdict.refusal(url, reason)
        # Last, so that its refusal means that a shorter way to the URL would admit it.
        if verdict.admitted and self._depth_filters:
            verdict = _apply(self._depth_filters, Candidate(url, depth, source), verdict)
        return verdict

    def _judge_host(self, url: str, source: Source) -> Verdict:
        if source in _ON_ANY_HOST:
            return Verdict(url, True, True, _ON_ANY_HOST[source])
        host = host_of(url)
        if self._hosts.is_seed(host):
            reason = _ON_A_SEED_HOST.get(source, "on a seed host")
        elif self._hosts.is_opened(host):
            reason = "on a host that an allow entry names"
        elif self._links.offsite and source not in ASSET_SOURCES:
            reason = "links.offsite opens every host"
        else:
            return Verdict.refusal(url, f"{Cause.OFFSITE}: no seed or allow entry names {host}")
        return Verdict(url, True, True, reason)

    def _built_in_refusal(self, url: str, source: Source) -> str | None:
        path = split_origin(url)[1].partition("?")[0]
        if run := repeated_run(path):
            return f"{Cause.TRAP}: the path repeats {run[:80]}"
        if source in ASSET_SOURCES and not self._warms_assets:
            return f"{Cause.ASSETS}: what a page embeds is left alone unless cache.assets is true"
        if source not in FOUND_ON_A_PAGE:
            return None
        if not self._links.assets:
            if extension := asset_extension(path):
                return (
                    f"{Cause.ASSETS}: .{extension} files are left alone unless links.assets is true"
                )
            if source is Source.EMBEDDED:
                return (
                    f"{Cause.ASSETS}: what a page embeds is left alone unless links.assets is true"
                )
        if source is Source.NOFOLLOW and self._links.nofollow:
            return f"{Cause.NOFOLLOW}: the page asks that this link not be followed"
        return None


def _apply(checks: Iterable[_Check], candidate: Candidate, verdict: Verdict) -> Verdict:
    """The first refusal decides; without one, the first frontier entry, or else the last allow."""
    for kind, at, each in checks:
        try:
            ruling = each.judge(candidate)
        except Exception as error:  # noqa: BLE001 - a broken filter must let nothing in
            reason = f"{kind}: {_failure(error)}"
            return Verdict(candidate.url, False, False, reason, at, is_error=True)
        if ruling is None:
            continue
        reason, rule = f"{kind}: {ruling.detail}", ruling.rule or at
        if not ruling.admit:
            return Verdict.refusal(candidate.url, reason, rule)
        if verdict.follow:
            verdict = Verdict(candidate.url, True, ruling.follow, reason, rule)
    return verdict


def _failure(error: Exception) -> str:
    return f"failed with {type(error).__name__}: {printable(str(error)[:200])}"
