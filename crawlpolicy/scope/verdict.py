"""The input and the results of a scope check."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Source(StrEnum):
    """How a URL was found, which decides the checks that it must pass."""

    LISTED = "listed"  # A static_list URL.
    MOVED = "moved"  # Where a LISTED or MOVED URL redirects to.
    SITEMAP = "sitemap"
    LINK = "link"
    NOFOLLOW = "nofollow"
    EMBEDDED = "embedded"
    KNOWN = "known"  # It has a document, but nothing in this run has led to it.
    REDIRECT = "redirect"  # Where a page redirects to on its own host, with or without www.
    LOGGED = "logged"  # One of an access log's top pages.
    PAGINATION = "pagination"
    # What cache.assets finds, by `AssetType`.
    STYLE = "style"
    SCRIPT = "script"
    MODULE = "module"
    IMAGE = "image"
    FONT = "font"


SEED_SOURCES = (Source.LISTED, Source.MOVED)
"""A listed URL itself, or where it has moved to."""
FOUND_ON_A_PAGE = frozenset({Source.LINK, Source.NOFOLLOW, Source.EMBEDDED, Source.PAGINATION})
ASSET_SOURCES = (Source.STYLE, Source.SCRIPT, Source.MODULE, Source.IMAGE, Source.FONT)
"""A page's stored assets are grouped in this order."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A URL to be judged, with its depth and how it was found."""

    url: str
    depth: int
    source: Source


class Verdict(NamedTuple):
    """The scope's decision on a URL.

    `url` is the URL after mutators, and `rule` the `file:line` that decided, if a line did.
    """

    url: str
    admitted: bool
    follow: bool
    reason: str
    rule: str | None = None
    is_error: bool = False
    """Whether the URL is refused only because a filter raised."""

    @classmethod
    def refusal(cls, url: str, reason: str, rule: str | None = None) -> "Verdict":
        return cls(url, False, False, reason, rule)


@dataclass(frozen=True, slots=True)
class Ruling:
    """One filter's decision on a URL. The scope puts the filter's kind before `detail`."""

    admit: bool
    detail: str
    rule: str | None = None
    follow: bool = True
