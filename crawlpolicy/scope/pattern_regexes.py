"""URL patterns as regexes, so that a list of thousands is matched in one pass.

Compiling a URL pattern takes a millisecond and 80 kB. A plain one, which has only fixed text, `*`
and `/:name`, is therefore translated. Any other gets a regex that finds the URLs worth testing.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from crawlpolicy.policy.fields import compile_components
from crawlpolicy.policy.limits import MAX_URL_LENGTH
from crawlpolicy.urls import resolve

_PLAIN_WHOLE = re.compile(
    r"(?:(?:(?P<protocol>https?|\*)://|(?=[^/.]+\.[^/]))(?P<hostname>[^/:]+)(?::(?P<port>\d+|\*))?)?"
    r"(?P<pathname>/.*)"
)
_PLAIN = {
    "protocol": re.compile(r"https?|\*"),
    "hostname": re.compile(
        r"\*|(?:\*\.|\{\*\.\}\?)?(?:[a-z\d-]+\.)*[a-z][a-z\d-]*|[\d.]+", re.ASCII
    ),
    "port": re.compile(r"\*|[1-5]?[1-9]\d{3}|", re.ASCII),
    # No segment starts with a dot, which the standard may resolve.
    "pathname": re.compile(
        r"\*|(?:/:[a-z_]\w*+|/(?![./])(?:[\w.~=,-]|%(?!2[eE])[\dA-F]{2}|\*(?!\*))*+)++(?:\{/\*\}\?)?",
        re.ASCII,
    ),
}
_PLAIN_PART = re.compile(r"\{\*\.\}\?|\{/\*\}\?|:\w+|\*|[^{:*]+")
# What is not sure to stand in a matching URL as written. A modifier covers the slash before it.
_NOT_FIXED = re.compile(
    r"/(?::[\w$\x80-\U0010ffff]+|\*)[?*+]|\\.|\{(?:\\.|[^}])*\}?|:[\w$\x80-\U0010ffff]+"
    r"|%[0-7][\dA-Fa-f]?|[^\w/.%=&-]",
    re.ASCII,
)


class Translation(NamedTuple):
    """A regex that matches every URL that a pattern does, and if it is exact, no other."""

    regex: str
    is_exact: bool
    hostname: str


def translate(entry: str | Mapping[str, str]) -> Translation:
    """Translate a pattern for web URLs as `resolve` gives them. A bad one raises ValueError."""
    if plain := _plain_components(entry):
        return Translation(_exact_regex(**plain), True, plain["hostname"])
    pattern = compile_components(entry)
    components = (pattern.hostname, pattern.pathname, pattern.search)
    texts = (text for component in components for text in fixed_texts(component))
    return Translation(f"(?:{'.*'.join(map(re.escape, texts))})", False, pattern.hostname)


def fixed_texts(component: str) -> list[str]:
    """Return texts that every match of a compiled pattern's component holds, in their order."""
    before, has_regex, _ = component.partition("(")
    return [text for text in _NOT_FIXED.split(before + "*?" * bool(has_regex)) if text]


def _plain_components(entry: str | Mapping[str, str]) -> dict[str, str] | None:
    if isinstance(entry, str):
        if not (found := _PLAIN_WHOLE.fullmatch(entry)):
            return None
        entry = {name: text for name, text in found.groupdict().items() if text}
        if "hostname" in entry:
            entry = {"port": "", **entry}
    parts = dict.fromkeys(_PLAIN, "*") | dict(entry)
    if not all(name in _PLAIN and _PLAIN[name].fullmatch(text) for name, text in parts.items()):
        return None
    names = re.findall(r":\w+", parts["pathname"])
    host = parts["hostname"].lstrip("{*.}?" if "*" in parts["hostname"] else "") or "host"
    is_as_written = resolve(f"http://{host}/") == f"http://{host}/" and "xn--" not in host
    is_short = sum(map(len, parts.values())) < MAX_URL_LENGTH // 2
    return parts if is_as_written and is_short and len(set(names)) == len(names) else None


def _exact_regex(protocol: str, hostname: str, port: str, pathname: str) -> str:
    scheme = "[a-z]+" if protocol == "*" else protocol
    after_host = r"(?::\d+)?" if port == "*" else port and f":{port}"
    host, path = _regex_of(hostname, r"(?:[^/:]*|\[[^/]*\])"), _regex_of(pathname, "[^?#]*")
    path = "/[^?#]*" if pathname == "*" else path
    return f"^{scheme}://{host}{after_host}{path}(?:[?#]|$)"


def _regex_of(component: str, anything: str) -> str:
    wildcards = {"*": anything, "{*.}?": rf"(?:{anything}\.)?", "{/*}?": f"(?:/{anything})?"}
    return "".join(
        wildcards.get(part) or ("[^/?#]+" if part.startswith(":") else re.escape(part))
        for part in _PLAIN_PART.findall(component)
    )
