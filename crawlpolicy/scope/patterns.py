"""Lists of regexes and of URL patterns: which entry matches a URL, and which hosts they name."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Protocol, Self
from urllib.parse import unquote_to_bytes

from pydantic import Field, model_validator

from crawlpolicy.policy.base import Section, Text
from crawlpolicy.policy.fields import compile_components
from crawlpolicy.policy.limits import MAX_VALUES
from crawlpolicy.scope.pattern_regexes import Translation, fixed_texts, translate
from crawlpolicy.scope.regex_hosts import host_parts

if TYPE_CHECKING:
    from urlpattern import URLPattern

_RE2_MEMORY = 256 * 1024 * 1024  # A ceiling for a list of thousands; it is not taken up front.


@dataclass(frozen=True, slots=True)
class HostPattern:
    """The host part of an entry. It is `literal` if it has no wildcard."""

    matches: Callable[[str], object]
    literal: bool


class PatternList(Protocol):
    """A list of patterns that can match a URL and name the hosts that it covers."""

    def first_match(self, url: str) -> int | None:
        """Return the index of the first entry that matches."""

    def hosts(self) -> Iterator[HostPattern]: ...


class RegexList:
    """A pattern list of RE2 regexes."""

    def __init__(self, patterns: Sequence[str]) -> None:
        import re2

        self._patterns = [_without_quoting(pattern) for pattern in patterns]
        self._set = re2.Set.SearchSet(_re2_options())
        for pattern in self._patterns:
            self._set.Add(f"^(?:{pattern})" if pattern.startswith("http") else pattern)
        self._set.Compile()
        # A URL holds no é and no space, so an entry that does means their escapes.
        self._unescaped = {i for i, text in enumerate(patterns) if re.search(r"[^!-~]", text)}

    def first_match(self, url: str) -> int | None:
        return min(self.matches(url), default=None)

    def matches(self, url: str) -> list[int]:
        """Return the indexes of all entries that match, in no order."""
        found: list[int] = self._set.Match(url) or []
        if self._unescaped and "%" in url:
            found += self._unescaped.intersection(self._set.Match(unquote_to_bytes(url)) or ())
        return found

    def hosts(self) -> Iterator[HostPattern]:
        import re2

        for pattern in self._patterns:
            for part in host_parts(pattern):
                try:
                    regex = re2.compile(part.regex, _re2_options())
                except re2.error:
                    continue  # A host part that cannot be told from the rest names no host.
                yield HostPattern(regex.fullmatch, part.literal)


def _without_quoting(pattern: str) -> str:
    r"""Spell `\Q…\E` with backslashes, so that a bracket inside it is not taken for syntax."""
    return re.sub(
        r"\\Q(.*?)(?:\\E|$)|\\.",
        lambda found: found[0] if found[1] is None else re.escape(found[1]),
        pattern,
    )


def _re2_options() -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = _RE2_MEMORY
    return options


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
        translation_of(self)
        return self


def compile_url_pattern(entry: str | UrlPattern) -> "URLPattern":
    """Compile an entry of `url_patterns`. A string that starts with a slash is for any host."""
    return compile_components(
        entry if isinstance(entry, str) else entry.model_dump(exclude_none=True)
    )


def translation_of(entry: str | UrlPattern) -> Translation:
    """Check an entry of `url_patterns`, and return its regex."""
    if isinstance(entry, str):
        return _translation_of(entry)
    return _translation_of(tuple(entry.model_dump(exclude_none=True).items()))


@lru_cache(maxsize=MAX_VALUES)
def _translation_of(entry: str | tuple[tuple[str, str], ...]) -> Translation:
    return translate(entry if isinstance(entry, str) else dict(entry))


class UrlPatternList:
    """A pattern list of WHATWG URL patterns."""

    def __init__(self, entries: Sequence[str | UrlPattern]) -> None:
        self._translations = [translation_of(entry) for entry in entries]
        self._regexes = RegexList([each.regex for each in self._translations])
        self._compiled = cache(lambda index: compile_url_pattern(entries[index]))

    def first_match(self, url: str) -> int | None:
        for index in sorted(self._regexes.matches(url)):
            if self._translations[index].is_exact or self._compiled(index).test(url):
                return index
        return None

    def hosts(self) -> Iterator[HostPattern]:
        return map(_hostname_pattern, dict.fromkeys(each.hostname for each in self._translations))


def _hostname_pattern(hostname: str) -> HostPattern:
    texts = fixed_texts(hostname)
    patterns = cache(lambda: UrlPatternList([UrlPattern.model_construct(hostname=hostname)]))

    def matches(host: str) -> bool:
        return all(t in host for t in texts) and patterns().first_match(f"http://{host}/") == 0

    return HostPattern(matches, literal=re.search(r"[*(+]|(?<!\\):", hostname) is None)
