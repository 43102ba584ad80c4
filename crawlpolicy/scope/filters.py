"""The filters that judge a URL by itself. Budgets and robots.txt are asked later, in the queue."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from crawlpolicy.policy import filters
from crawlpolicy.policy.kinds import FilterEntry, plugin
from crawlpolicy.scope.patterns import HostPattern, PatternList, RegexList, UrlPatternList
from crawlpolicy.scope.verdict import SEED_SOURCES, Candidate, Ruling
from crawlpolicy.text import printable
from crawlpolicy.urls import origin_of


class LabelSource(Protocol):
    def __call__(self, target: str, /) -> Mapping[str, str]:
        """Return the labels of an origin or a URL."""


def no_labels(_target: str, /) -> Mapping[str, str]:
    return {}


class UrlLabels:
    def __init__(self, params: filters.LabelFilter) -> None:
        self.labels_of: LabelSource = no_labels
        self._params = params

    def judge(self, candidate: Candidate) -> Ruling | None:
        labels = self.labels_of(self._target(candidate.url)).items()
        for key, maps in (("deny", self._params.deny), ("allow", self._params.allow)):
            for index, wanted in enumerate(maps):
                if wanted.items() <= labels:
                    detail = f"matches {key} " + " ".join(f"{k}={v}" for k, v in wanted.items())
                    return Ruling(key == "allow", detail, self._params.where(key, index))
        if self._params.allow and candidate.source not in SEED_SOURCES:
            return Ruling(False, "matches no allow entry", self._params.where("allow"))
        return None

    def _target(self, url: str) -> str:
        return url


class HostLabels(UrlLabels):
    def _target(self, url: str) -> str:
        return origin_of(url)


class Filter(Protocol):
    """Built as `cls(params)`."""

    def judge(self, candidate: Candidate) -> Ruling | None:
        """Return None to let the URL pass without comment."""


class PatternFilter:
    """Deny beats frontier, which beats allow, which beats the default."""

    def __init__(
        self,
        params: filters.RegexPatterns | filters.UrlPatterns,
        compile_list: Callable[[Sequence[Any]], PatternList],
    ) -> None:
        written = {"deny": params.deny, "frontier": params.frontier, "allow": params.allow}
        self._lists = {key: compile_list(entries) for key, entries in written.items() if entries}
        self._rulings = {
            key: [
                Ruling(
                    admit=key != "deny",
                    detail=f"matches {key} {_shown(entry)}",
                    rule=params.where(key, index),
                    follow=key == "allow",
                )
                for index, entry in enumerate(entries)
            ]
            for key, entries in written.items()
        }
        self._default: Ruling | None = None
        if params.default_allow is False or (params.default_allow is None and params.allow):
            key = "allow" if params.allow else "default_allow"
            self._default = Ruling(False, "matches no allow entry", params.where(key))

    def judge(self, candidate: Candidate) -> Ruling | None:
        for key, patterns in self._lists.items():
            index = patterns.first_match(candidate.url)
            if index is not None:
                return self._rulings[key][index]
        return None if candidate.source in SEED_SOURCES else self._default

    def allowed_hosts(self) -> Iterator[HostPattern]:
        if "allow" in self._lists:
            yield from self._lists["allow"].hosts()


def _shown(entry: str | filters.UrlPattern) -> str:
    if isinstance(entry, str):
        return f'"{printable(entry)}"'
    components = entry.model_dump(exclude_none=True).items()
    return printable("{" + ", ".join(f"{name}: {text}" for name, text in components) + "}")


class RegexPatterns(PatternFilter):
    def __init__(self, params: filters.RegexPatterns) -> None:
        super().__init__(params, RegexList)


class UrlPatterns(PatternFilter):
    def __init__(self, params: filters.UrlPatterns) -> None:
        super().__init__(params, UrlPatternList)


class Exclude:
    def __init__(self, params: filters.Exclude) -> None:
        self._exact: dict[str, Ruling] = {}
        self._by_prefix: dict[str, Ruling] = {}
        for index, url in enumerate(params.urls):
            ruling = Ruling(False, f'matches "{url}"', params.where("urls", index))
            if url.endswith("*"):
                self._by_prefix.setdefault(url[:-1], ruling)
            else:
                self._exact.setdefault(url.partition("#")[0], ruling)
        self._prefixes = tuple(self._by_prefix)

    def judge(self, candidate: Candidate) -> Ruling | None:
        url = candidate.url
        if url.startswith(self._prefixes):
            return self._by_prefix[next(filter(url.startswith, self._prefixes))]
        return self._exact.get(url)


class MaxDepth:
    def __init__(self, params: filters.MaxDepth) -> None:
        self._limit = params.max_depth
        self._refusal = Ruling(False, f"deeper than {self._limit}", params.where("max_depth"))

    def judge(self, candidate: Candidate) -> Ruling | None:
        return self._refusal if candidate.depth > self._limit else None


_FILTERS: Mapping[str, Callable[[Any], Filter] | None] = {
    "regex_patterns": RegexPatterns,
    "url_patterns": UrlPatterns,
    "exclude": Exclude,
    "max_depth": MaxDepth,
    "budget": None,
    "robots_txt": None,
    "recrawl": None,
    "host_labels": HostLabels,
    "url_labels": UrlLabels,
}


def make_filter(entry: FilterEntry) -> Filter | None:
    """Return None for a kind that is not judged here."""
    make = _FILTERS[entry.kind] if entry.kind in _FILTERS else plugin("filters", entry.kind)
    return None if make is None else make(entry.params)
