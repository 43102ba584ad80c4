"""Changes that are made to a URL before the filters see it."""

import re
from collections.abc import Sequence
from fnmatch import translate
from typing import Protocol
from urllib.parse import unquote_plus

from pydantic import Field

from crawlpolicy.policy.base import Many, Section, Text
from crawlpolicy.scope.parameters import PATH_PARAMETER

_AFTER_SEMICOLON = re.compile(r";([^&;=]+)=[^&;]*")


class Mutator(Protocol):
    """A change to each URL. It is built as `cls(params)`."""

    def mutate(self, url: str) -> str:
        """Return an absolute URL. Given its own result, it must return that unchanged."""


class Sanitize:
    """The mutator that cleans a URL's query and fragment.

    It moves whole `name=value` pairs and never re-encodes one, since a cache key depends on bytes.
    """

    class Params(Section):
        """Removes the parts of a URL that make no different page."""

        strip_fragment: bool = Field(default=True, description="Whether to remove the `#fragment`.")
        strip_query: bool = Field(default=False, description="Whether to remove the whole query.")
        drop_params: Many[Text] = Field(
            default=(),
            description="Parameters to remove, by name, from the query and from `;name=` in the "
            "path. `*` is any run of characters.",
        )
        keep_params: Many[Text] = Field(
            default=(), description="The only query parameters to keep, named in the same way."
        )
        sort_query: bool = Field(
            default=False, description="Whether to sort the query's parameters."
        )

    def __init__(self, params: Params) -> None:
        self._params = params
        self._drop = _globs(params.drop_params)
        self._keep = _globs(params.keep_params)

    def mutate(self, url: str) -> str:
        url, hash_mark, fragment = url.partition("#")
        if self._drop and ";" in url:
            url = self._without_path_parameters(url, self._drop)
        if "?" in url:
            url = self._with_clean_query(url)
        return url if self._params.strip_fragment else url + hash_mark + fragment

    @staticmethod
    def _without_path_parameters(url: str, drop: re.Pattern[str]) -> str:
        def kept(found: re.Match[str]) -> str:
            return "" if drop.match(_name(found[1])) else found[0]

        start, mark, query = url.partition("?")
        return PATH_PARAMETER.sub(kept, start) + mark + _AFTER_SEMICOLON.sub(kept, query)

    def _with_clean_query(self, url: str) -> str:
        start, _, query = url.partition("?")
        if self._params.strip_query:
            return start
        pairs = query.split("&")
        kept = [pair for pair in pairs if self._keeps(_name(pair))]
        if self._params.sort_query:
            kept.sort(key=_name)  # Stable, since the order of one name's values can matter.
        if kept == pairs:
            return url
        return f"{start}?{'&'.join(kept)}" if any(kept) else start

    def _keeps(self, name: str) -> bool:
        if self._drop and self._drop.match(name):
            return False
        return not self._keep or self._keep.match(name) is not None


def _name(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])


def _globs(names: Sequence[str]) -> re.Pattern[str] | None:
    """Only `*` is special: `filter[size]` is an ordinary name."""
    globs = (name.replace("[", "[[]").replace("?", "[?]") for name in names)
    return re.compile("|".join(map(translate, globs))) if names else None
