"""Site patterns: host names with `*` and `?`, of which the most specific wins."""

import fnmatch
import re
from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class SiteTable(Generic[T]):
    """Values by site pattern."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._exact: dict[str, T] = {}
        wild = []
        for pattern, value in entries:
            if is_exact(pattern):
                self._exact.setdefault(pattern, value)
            else:
                wild.append((pattern, value))
        # The sort is stable, so among equals the first written wins.
        wild.sort(key=lambda entry: -literal_length(entry[0]))
        self._wild = [(compile_site(pattern), value) for pattern, value in wild]

    def best(self, host: str) -> T | None:
        if host in self._exact:
            return self._exact[host]
        return next((value for pattern, value in self._wild if pattern.match(host)), None)


def is_exact(pattern: str) -> bool:
    return literal_length(pattern) == len(pattern)


def literal_length(pattern: str) -> int:
    return len(pattern) - pattern.count("*") - pattern.count("?")


def compile_site(pattern: str) -> re.Pattern[str]:
    """`*.example.com` covers `example.com` too, but `*.*` covers no name without a dot."""
    covers_apex = pattern.startswith("*.") and not pattern.startswith("*.*")
    spellings = (pattern, pattern[2:]) if covers_apex else (pattern,)
    # fnmatch's regexes do not backtrack without bound. Its [] is not ours: IPv6 needs it.
    return re.compile("|".join(fnmatch.translate(each.replace("[", "[[]")) for each in spellings))


def compile_path(pattern: str) -> re.Pattern[str]:
    """`/search` and `/search/*` both cover `/search`, with any query, and all that is under it."""
    stem = pattern.removesuffix("/*").replace("[", "[[]").replace("?", "[?]")
    return re.compile("|".join(fnmatch.translate(stem + rest) for rest in ("", "[/?&]*")))


def specificity(host: str, path: str) -> tuple[bool, int]:
    return is_exact(host), literal_length(host) + literal_length(path)
