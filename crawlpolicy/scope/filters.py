"""The built-in filters. Each is one class with its `Params`, and one line in `policy/kinds.py`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from typing import Annotated, Any, ClassVar, Literal, Protocol

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, WithJsonSchema

from crawlpolicy.policy.addresses import BLANKS, clean_url
from crawlpolicy.policy.base import Many, Regex, Section, text_or_mapping
from crawlpolicy.policy.fields import Count, Duration, Limit, parse_duration
from crawlpolicy.policy.sections.labels import LabelMap
from crawlpolicy.scope.patterns import (
    HostPattern,
    PatternList,
    RegexList,
    UrlPattern,
    UrlPatternList,
    translation_of,
)
from crawlpolicy.scope.verdict import SEED_SOURCES, Candidate, Ruling
from crawlpolicy.text import printable
from crawlpolicy.urls import origin_of

_ALLOW = "URLs to crawl. An entry that names a host opens that host."
_DENY = "URLs to leave out, even if allowed."
_FRONTIER = "URLs to fetch without following their links."
_DEFAULT_ALLOW = (
    "Whether to crawl a URL that matches no entry. Unless set, it is false when there is an "
    "`allow` list and true otherwise."
)


class Filter(Protocol):
    """A test that each URL must pass. It is built as `cls(params)`."""

    def judge(self, candidate: Candidate) -> Ruling | None:
        """Return None to let the URL pass without comment."""


class PatternFilter:
    """A filter of pattern lists. The first to match decides: deny, then frontier, then allow."""

    def __init__(
        self,
        params: "RegexPatterns.Params | UrlPatterns.Params",
        compile_list: Callable[[Sequence[Any]], PatternList],
    ) -> None:
        written = {"deny": params.deny, "frontier": params.frontier, "allow": params.allow}
        self._lists = {key: compile_list(entries) for key, entries in written.items() if entries}
        self._rulings = {
            key: [
                Ruling(
                    admit=key != "deny",
                    detail=f"matches {key} {shown_pattern(entry)}",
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


def shown_pattern(entry: str | UrlPattern) -> str:
    if isinstance(entry, str):
        return f'"{printable(entry)}"'
    components = entry.model_dump(exclude_none=True).items()
    return printable("{" + ", ".join(f"{name}: {text}" for name, text in components) + "}")


class RegexPatterns(PatternFilter):
    """The filter whose patterns are regexes."""

    class Params(Section):
        """Chooses URLs by RE2 regexes, which are searched for anywhere in the full URL.

        A regex that starts with `http` or `^http` is anchored at the start and names a host.
        """

        synonyms: ClassVar[Mapping[str, str]] = {"disallow": "deny"}

        allow: Many[Regex] = Field(default=(), description=_ALLOW)
        deny: Many[Regex] = Field(default=(), description=_DENY)
        frontier: Many[Regex] = Field(default=(), description=_FRONTIER)
        default_allow: bool | None = Field(default=None, description=_DEFAULT_ALLOW)

    def __init__(self, params: Params) -> None:
        super().__init__(params, RegexList)


def _checked_pattern(text: str) -> str:
    translation_of(text)
    return text


_PatternEntry = Annotated[
    Annotated[str, AfterValidator(_checked_pattern), Tag("text")]
    | Annotated[UrlPattern, Tag("mapping")],
    Discriminator(text_or_mapping),
]


class UrlPatterns(PatternFilter):
    """The filter whose patterns are URL patterns."""

    class Params(Section):
        r"""Chooses URLs by WHATWG URL patterns, each one string or a mapping of components.

        A string that starts with `/` is a path on any host. As the standard has it, `/docs/*`
        leaves out `/docs` and `*.example.com` leaves out `example.com`; `/docs{/*}?` and
        `{*.}?example.com` take them in. A symbol that is meant as itself takes a backslash:
        `/c\+\+/*`, `/Special\:*`.
        """

        synonyms: ClassVar[Mapping[str, str]] = {"disallow": "deny"}

        allow: Many[_PatternEntry] = Field(default=(), description=_ALLOW)
        deny: Many[_PatternEntry] = Field(default=(), description=_DENY)
        frontier: Many[_PatternEntry] = Field(default=(), description=_FRONTIER)
        default_allow: bool | None = Field(default=None, description=_DEFAULT_ALLOW)

    def __init__(self, params: Params) -> None:
        super().__init__(params, UrlPatternList)


def _url_or_prefix(text: str) -> str:
    text = text.strip(BLANKS)
    return clean_url(text[:-1]) + "*" if text.endswith("*") else clean_url(text)


class Exclude:
    """The filter that refuses exact URLs and URL prefixes."""

    class Params(Section):
        """Leaves out the listed URLs."""

        urls: Many[Annotated[str, AfterValidator(_url_or_prefix)]] = Field(
            description="Exact URLs. With a final `*`, every URL that starts so."
        )

    def __init__(self, params: Params) -> None:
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
    """The filter that refuses URLs beyond a depth."""

    class Params(Section):
        """Leaves out pages that are too many links away from a seed."""

        max_depth: Count = Field(description="Seeds are at depth 0. The shortest way counts.")

    def __init__(self, params: Params) -> None:
        self._limit = params.max_depth
        self._refusal = Ruling(False, f"deeper than {self._limit}", params.where("max_depth"))

    def judge(self, candidate: Candidate) -> Ruling | None:
        return self._refusal if candidate.depth > self._limit else None


class LabelSource(Protocol):
    """A function that looks up stored labels."""

    def __call__(self, target: str, /) -> Mapping[str, str]:
        """Return the labels of an origin or a URL."""


def no_labels(_target: str, /) -> Mapping[str, str]:
    return {}


class LabelFilter:
    """The filter that judges a URL by its labels."""

    class Params(Section):
        """Chooses URLs by the labels that were stored when the run began or was resumed."""

        allow: Many[LabelMap] = Field(
            default=(),
            description="Sets of labels, of which one must be wholly present. A seed URL is "
            "exempt.",
        )
        deny: Many[LabelMap] = Field(default=(), description="Sets of labels that refuse a URL.")

    def __init__(self, params: Params) -> None:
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


class HostLabelFilter(LabelFilter):
    """The filter that judges a URL by the labels of its origin."""

    def _target(self, url: str) -> str:
        return origin_of(url)


class DequeueFilter:
    """A filter that needs the crawl's state, and so has no objection when a URL is admitted.

    The crawl reads its parameters with `Policy.filters_of` once the URL leaves the queue.
    """

    def __init__(self, params: Section) -> None:
        self.params = params

    def judge(self, candidate: Candidate) -> Ruling | None:
        return None


class Budget(DequeueFilter):
    """The filter that limits pages. `scope/budgets.py` applies it."""

    class Params(Section):
        """Caps the number of pages. The ranker decides which get in; a resume keeps the count."""

        by: Literal["host", "domain", "seed", "run"] = Field(
            description="What has a budget of its own."
        )
        limit: Limit = Field(description="The most pages for each.")


class RobotsTxt(DequeueFilter):
    """The filter for robots.txt. `fetch/robots.py` applies it."""

    class Params(Section):
        """Tunes the reading of robots.txt, which is obeyed with or without this entry."""

        cache_ttl: Duration = Field(
            default=86_400.0,
            gt=0,
            description="How long a robots.txt is used before it is fetched again.",
        )


def _never_or_duration(value: object) -> object:
    return value if value == "never" else parse_duration(value)


class Recrawl(DequeueFilter):
    """The filter that skips pages which are not due. `crawl/map/recrawl.py` applies it."""

    class Params(Section):
        """Leaves out pages that were fetched lately. Their stored links are still followed."""

        minimum_delay: Annotated[
            float | Literal["never"],
            BeforeValidator(_never_or_duration),
            WithJsonSchema({"title": "duration", "type": ["number", "string"]}),
        ] = Field(
            default=72 * 3600.0, description="How long after a fetch a page is due, or `never`."
        )
        scope: Literal["local", "global"] = Field(
            default="local", description="Whose earlier runs count: this policy's, or any policy's."
        )
        lastmod: bool = Field(
            default=False,
            description="Whether a page that has a date in a sitemap is due when that date moves, "
            "whatever the delay. A sample checks the dates.",
        )

        @property
        def delay(self) -> float:
            return inf if self.minimum_delay == "never" else self.minimum_delay
