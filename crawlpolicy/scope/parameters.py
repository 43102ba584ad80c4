"""The parameters of a URL, in its query and after a `;` in its path."""

import re
from urllib.parse import unquote

PATH_PARAMETER = re.compile(r";([^/;=?#]+)=([^/;?#]*)")
_PARAMETER = re.compile(r"[?&;]([^?&;=/#]+)=([^&;?#]*)")
_OVER_ESCAPED = re.compile(r"%25(?:25)+|(?:amp(?:;|%(?:25)*3B)){2,}", re.IGNORECASE)
_ESCAPING = re.compile(r"(?<=%)(?:25)+|amp(?:;|%(?:25)*3B)", re.IGNORECASE)


def has_parameters(url: str) -> bool:
    return "?" in url or ";" in url


def parameters_of(url: str) -> dict[str, str]:
    start, mark, query = url.partition("?")
    return dict(PATH_PARAMETER.findall(start) + _PARAMETER.findall(mark + query))


def without(url: str, name: str) -> str:
    """Return the URL less one parameter, to compare it with others."""
    start, _, query = url.partition("?")
    if ";" in start:
        start = PATH_PARAMETER.sub(lambda found: "" if found[1] == name else found[0], start)
    kept = [pair for pair in re.split("[&;]", query) if pair and pair.partition("=")[0] != name]
    return f"{start}?{'&'.join(kept)}" if kept else start


def times_escaped(url: str) -> int:
    """Return how often a part of the URL was escaped again, or 0 for less than twice."""
    runs = _OVER_ESCAPED.findall(url)
    return max((run.lower().count("amp") or run.count("25") for run in runs), default=0)


def plain_spelling(url: str) -> str | None:
    """Undo the growth of a URL that was escaped again or repeats a pair. Return None for others."""
    pairs = url.partition("?")[2].split("&")
    if len(pairs) - len(set(pairs)) < 2 and not _OVER_ESCAPED.search(url):
        return None
    start, _, query = _ESCAPING.sub("", url).partition("?")
    # Of a repeated name, most servers take the last value.
    last_first = dict.fromkeys(map(unquote, reversed(query.split("&"))))
    return f"{start}?{'&'.join(reversed(last_first))}"
