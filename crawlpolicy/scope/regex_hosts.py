"""The host part of a regex for whole URLs: `(a|b)\\.org` in `^https://(a|b)\\.org/docs/`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

_MAX_BRANCHES = 1000
_TOKEN = re.compile(
    r"""
      \\[pPx]\{[^}]*\} | \\.                     # an escape
    | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]      # a class
    | \(\?[a-zA-Z-]+\)                           # flags
    | \((?:\?[a-zA-Z-]*:|\?P?<\w+>)?             # the start of a group
    | \.(?:[*+?]|\{[\d,]+\})\??                  # a repeated dot
    | \{[\d,]+\} | .
    """,
    re.VERBOSE | re.DOTALL,
)
_SCHEME = re.compile(r"\^?http[^/]*?:(?:\\?/){2}")
_HOST_END = re.compile(r"\\?[/:#]|\\[?z]|\$|\[(?!\^).*/.*\]")
_LITERAL = re.compile(r"[\w|)?-]|\(.*|\\[.\[\]:b-]|\[\.\]")
_REPEAT = re.compile(r"[?*+]|\{[\d,]+\}")
_ANYTHING = (".*", ".+", ".*?", ".+?")

_Tokens = list[str]


@dataclass(frozen=True, slots=True)
class HostPart:
    """A regex for a whole host name. It is `literal` if it spells out each host it matches."""

    regex: str
    literal: bool


def host_parts(pattern: str) -> list[HostPart]:
    """Return the host part of each branch of a valid regex that starts with `http` or `^http`."""
    if not pattern.startswith(("http", "^http")):
        return []
    parts = []
    for branch in _branches(_TOKEN.findall(pattern)):
        text = "".join(branch)
        if scheme := _SCHEME.match(text):
            hosts = islice(_hosts(_TOKEN.findall(text, scheme.end())), _MAX_BRANCHES)
            parts += [_host_part(host) for host in hosts if host]
    return parts


def _host_part(host: _Tokens) -> HostPart:
    # Whoever writes `example.com.*` means dots by the dots, and a path by the rest.
    if len(host) > 1 and host[-1] in _ANYTHING and host[-2] not in (".", r"\."):
        host = host[:-1]
    host = [r"\." if token == "." else token for token in host]
    literal = all(_LITERAL.fullmatch(token) or token == ":" for token in host)
    return HostPart("".join(host), literal)


def _hosts(tokens: _Tokens) -> Iterator[_Tokens]:
    """Yield the tokens before the port or path, for each way through a group that holds either."""
    if tokens[:1] == [r"\["] and r"\]" in tokens:  # An IPv6 address has colons of its own.
        yield tokens[: tokens.index(r"\]") + 1]
        return
    end = next((i for i, token in enumerate(tokens) if _HOST_END.fullmatch(token)), len(tokens))
    depths = _depths(tokens)
    if end == len(tokens) or depths[end] == 0:
        yield tokens[:end]
        return
    start = max(i for i in range(end) if depths[i] == 0)
    close = depths.index(0, end)
    before, inside, after = tokens[:start], tokens[start + 1 : close], tokens[close + 1 :]
    branches = _branches(inside)
    if after and _REPEAT.fullmatch(after[0]) and after.pop(0) != "+":
        branches.append([])
    for branch in branches:
        yield from _hosts(before + branch + after)


def _branches(tokens: _Tokens) -> list[_Tokens]:
    branches: list[_Tokens] = [[]]
    for token, depth in zip(tokens, _depths(tokens), strict=True):
        if token == "|" and depth == 0:
            branches.append([])
        else:
            branches[-1].append(token)
    return branches


def _depths(tokens: _Tokens) -> list[int]:
    """Count the groups around each token. A group's own brackets stand outside it."""
    depths, depth = [], 0
    for token in tokens:
        depth -= token == ")"
        depths.append(depth)
        depth += token.startswith("(") and not token.endswith(")")
    return depths
