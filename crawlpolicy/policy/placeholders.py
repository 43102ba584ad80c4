"""Secrets in URLs: a URL holds `${NAME}` everywhere but on its way to the origin that it is for."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import quote

from crawlpolicy.urls import origin_of, resolve, split_origin, with_https

WITHHELD = "withheld"
"""The name of the placeholder that is never filled."""
COOKIE = "cookie."
"""What the name of a cookie's placeholder starts with."""

# A path escapes the braces. With the $ escaped too, it stands for the escaped value.
_PLACEHOLDER = re.compile(r"(\$|%24)(?:\{|%7[Bb])([\w.-]+)(?:\}|%7[Dd])")
_KEY_PARAMETER = r"(?i:[?&](?:(?:api|access)[_-]?)?(?:key|token|secret|password|sig|signature)=)"
_WORDS = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)(?:\d{0,4}|(?:[ _-](?:[A-Z]?[a-z]+|[A-Z]+))+)|[\d.]+")
_SHORTEST_DISTINCT, _LONGEST_ORDINARY = 8, 15


def is_distinct(value: str) -> bool:
    """Say whether a value cannot stand in a page or URL by chance, as a word or a number can."""
    if len(value) <= _LONGEST_ORDINARY and _WORDS.fullmatch(value):
        return False
    return len(value) >= _SHORTEST_DISTINCT


@dataclass(frozen=True, slots=True)
class Placeholder:
    """A secret that may stand in a URL, and the name that is stored in its place."""

    name: str
    value: str
    origins: Collection[str] = ()
    """Where it may be sent."""
    after: str = ""
    """What stands before a value that is not distinct, such as `key=`."""
    is_in_seed: bool = False

    def __repr__(self) -> str:
        return f"${{{self.name}}}"

    def hide(self, text: str) -> str:
        escaped = {_escaped(self.value): _escaped(repr(self))}
        for spelling, mark in (escaped | dict.fromkeys(_as_sent(self.value), repr(self))).items():
            if not self.after:
                text = text.replace(spelling, mark)
            elif self.after + spelling in text:
                found = rf"((?<!\w)|(?=\W)){re.escape(self.after + spelling)}(?![\w%-])"
                text = re.sub(found, (self.after + mark).replace("\\", r"\\"), text)
        return text


def is_key_parameter(value: str, url: str) -> bool:
    """Say whether the URL gives this value to a parameter such as `key` or `access_token`."""
    return re.search(rf"{_KEY_PARAMETER}{re.escape(value)}(?:&|$)", url) is not None


def placeholders_in(url: str, name: str, value: str) -> Iterator[Placeholder]:
    """Yield the placeholder of a secret variable that has filled part of a seed's URL."""
    origin, target = split_origin(url)
    if "://" in value:  # Links are relative to the origin and the path, so these must stay.
        value = value.partition("?")[2]
    found = Placeholder(name, value, with_https(origin), is_in_seed=True)
    if is_distinct(value):
        yield found
    elif value:
        word = f"(?:{'|'.join(map(re.escape, _as_sent(value)))})"
        place = re.search(rf"(?<=[?&])([^?&]*?){word}(?:&|$)", target)
        if place := place or re.search(rf"([^/]*/[^/]*?){word}(?![\w%-])", target):
            yield replace(found, after=place[1] or "?")


def hide_in_url(url: str, placeholders: Iterable[Placeholder]) -> str:
    origin, target = split_origin(url)
    for placeholder in placeholders:
        # At another origin, an ordinary word is only that.
        if not placeholder.after or origin in placeholder.origins:
            target = placeholder.hide(target)
    return url if origin + target == url else resolve(origin + target) or origin + target


def names_in(url: str) -> list[str]:
    """Return the names of all that looks like a placeholder."""
    return [name for _, name in _PLACEHOLDER.findall(url)] if "$" in url or "%24" in url else []


def withhold(url: str, names: Collection[str]) -> str:
    """Keep the placeholders with these names from being filled."""
    return _PLACEHOLDER.sub(lambda m: m[0].replace(m[2], WITHHELD) if m[2] in names else m[0], url)


def fill(url: str, placeholders: Iterable[Placeholder]) -> str:
    """Return the URL to send. A placeholder stays if its secret is not for the URL's origin."""
    if not names_in(url):
        return url
    values = {each.name: each.value for each in placeholders if origin_of(url) in each.origins}

    def value_of(found: re.Match[str]) -> str:
        if found[2] not in values:
            return found[0]
        return values[found[2]] if found[1] == "$" else _escaped(values[found[2]])

    return resolve(_PLACEHOLDER.sub(value_of, url)) or url


@lru_cache(maxsize=512)
def _escaped(value: str) -> str:
    return quote(value, safe="", errors="surrogateescape")


@lru_cache(maxsize=512)
def _as_sent(value: str) -> list[str]:
    """Return the value, and what a query and a path make of it."""
    if _escaped(value) == value:
        return [value]
    urls = (resolve(f"http://h/{start}{value}") or "" for start in "?-")
    return [value, *filter(None, (url[len("http://h/?") :] for url in urls))]
