"""The parameters of each kind of filter."""

from collections.abc import Mapping
from math import inf
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    WithJsonSchema,
    model_validator,
)

from crawlpolicy.policy.addresses import BLANKS, clean_url
from crawlpolicy.policy.base import Many, Regex, Section, Text, text_or_mapping
from crawlpolicy.policy.fields import Count, Duration, Limit, compile_components, parse_duration
from crawlpolicy.policy.sections.labels import LabelMap

if TYPE_CHECKING:
    from urlpattern import URLPattern

_ALLOW = "URLs to crawl. An entry that names a host opens that host."
_DENY = "URLs to leave out, even if allowed."
_FRONTIER = "URLs to fetch without following their links."
_DEFAULT_ALLOW = (
    "Whether to crawl a URL that matches no entry. Unless set, it is false when there is an "
    "`allow` list and true otherwise."
)


class RegexPatterns(Section):
    """Chooses URLs by RE2 regexes, which are searched for anywhere in the full URL.

    A regex that starts with `http` or `^http` is anchored at the start and names a host.
    """

    synonyms: ClassVar[Mapping[str, str]] = {"disallow": "deny"}

    allow: Many[Regex] = Field(default=(), description=_ALLOW)
    deny: Many[Regex] = Field(default=(), description=_DENY)
    frontier: Many[Regex] = Field(default=(), description=_FRONTIER)
    default_allow: bool | None = Field(default=None, description=_DEFAULT_ALLOW)


class UrlPattern(Section):
    """A URL pattern by its components. One that is left out matches anything."""

    protocol: Text | None = Field(default=None, description="The scheme, as in `https`.")
    hostname: Text | None = Field(default=None, description="The host name, as in `*.example.com`.")
    port: Text | None = Field(default=None, description="The port; empty for the scheme's own.")
    pathname: Text | None = Field(default=None, description="The path, as in `/docs/*`.")
    search: Text | None = Field(default=None, description="The query, without its `?`.")
    hash: Text | None = Field(default=None, description="The fragment, without its `#`.")

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("this pattern matches every URL; give it a hostname or a pathname")
        if self.pathname and self.pathname[0].isalnum():
            raise ValueError("a pathname starts with / or *")
        compile_url_pattern(self)
        return self


def compile_url_pattern(entry: str | UrlPattern) -> "URLPattern":
    """Compile an entry of `url_patterns`. A string that starts with a slash is for any host."""
    return compile_components(
        entry if isinstance(entry, str) else entry.model_dump(exclude_none=True)
    )


def _checked_pattern(text: str) -> str:
    compile_url_pattern(text)
    return text


_PatternEntry = Annotated[
    Annotated[str, AfterValidator(_checked_pattern), Tag("text")]
    | Annotated[UrlPattern, Tag("mapping")],
    Discriminator(text_or_mapping),
]


class UrlPatterns(Section):
    r"""Chooses URLs by WHATWG URL patterns, each one string or a mapping of components.

    A string that starts with `/` is a path on any host. As the standard has it, `/docs/*` leaves
    out `/docs` and `*.example.com` leaves out `example.com`; `/docs{/*}?` and `{*.}?example.com`
    take them in. A symbol that is meant as itself takes a backslash: `/c\+\+/*`, `/Special\:*`.
    """

    synonyms: ClassVar[Mapping[str, str]] = {"disallow": "deny"}

    allow: Many[_PatternEntry] = Field(default=(), description=_ALLOW)
    deny: Many[_PatternEntry] = Field(default=(), description=_DENY)
    frontier: Many[_PatternEntry] = Field(default=(), description=_FRONTIER)
    default_allow: bool | None = Field(default=None, description=_DEFAULT_ALLOW)


def _url_or_prefix(text: str) -> str:
    text = text.strip(BLANKS)
    return clean_url(text[:-1]) + "*" if text.endswith("*") else clean_url(text)


class Exclude(Section):
    """Leaves out the listed URLs."""

    urls: Many[Annotated[str, AfterValidator(_url_or_prefix)]] = Field(
        description="Exact URLs. With a final `*`, every URL that starts so."
    )


class MaxDepth(Section):
    """Leaves out pages that are too many links away from a seed."""

    max_depth: Count = Field(description="Seeds are at depth 0. The shortest way counts.")


class Budget(Section):
    """Caps the number of pages. The ranker decides which get in; the count outlasts a resume."""

    by: Literal["host", "domain", "seed", "run"] = Field(
        description="What has a budget of its own."
    )
    limit: Limit = Field(description="The most pages for each.")


class RobotsTxt(Section):
    """Tunes the reading of robots.txt, which is obeyed with or without this entry."""

    cache_ttl: Duration = Field(
        default=86_400.0,
        gt=0,
        description="How long a robots.txt serves before it is fetched again.",
    )


def _never_or_duration(value: object) -> object:
    return value if value == "never" else parse_duration(value)


class Recrawl(Section):
    """Leaves out pages that were fetched lately. Their stored links are still followed."""

    minimum_delay: Annotated[
        float | Literal["never"],
        BeforeValidator(_never_or_duration),
        WithJsonSchema({"title": "duration", "type": ["number", "string"]}),
    ] = Field(default=72 * 3600.0, description="How long after a fetch a page is due, or `never`.")
    scope: Literal["local", "global"] = Field(
        default="local", description="Whose earlier runs count: this policy's, or any policy's."
    )

    @property
    def delay(self) -> float:
        return inf if self.minimum_delay == "never" else self.minimum_delay


class LabelFilter(Section):
    """Goes by the labels that were stored when the run began or was resumed."""

    allow: Many[LabelMap] = Field(
        default=(),
        description="Sets of labels, of which one must be wholly present. Not asked of a seed URL.",
    )
    deny: Many[LabelMap] = Field(default=(), description="Sets of labels that refuse a URL.")
