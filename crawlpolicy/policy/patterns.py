"""Compiling regexes and URL patterns, with a remedy for each common mistake."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from crawlpolicy.policy.errors import printable, quoted
from crawlpolicy.policy.limits import MAX_URL_LENGTH

if TYPE_CHECKING:
    from urlpattern import URLPattern, URLPatternInit

_ESCAPE = r"to mean one of + : ? * ( ) { } itself, put a backslash before it, as in '/c\+\+/*'"
# The standard accepts these, and reads them in a way that their author hardly meant.
_MISREAD_IN_PATH = (
    (
        re.compile(r"\w:[A-Za-z_]"),
        r"a colon starts a named group; write \: for a colon, or {:name} for the group",
    ),
    (
        re.compile(r"\?[\w.-]+="),
        r"this ? does not start the query; write *\? or give the query under search",
    ),
)


def check_regex(pattern: str) -> str:
    import re2

    if not pattern:
        raise ValueError("an empty regex matches every URL; write .* if you mean that")
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        reason = printable(error.args[0].decode(errors="replace").partition(": ")[0])
        raise ValueError(f"{quoted(pattern)} {_regex_remedy(pattern, reason)}") from None
    return pattern


def _regex_remedy(pattern: str, reason: str) -> str:
    if re.search(r"\(\?<?[=!]", pattern):
        return "has a look-around, which RE2 does not support; list what to leave out under deny"
    if pattern.startswith("*"):
        return "is not a regex; write .* for any run of characters, or use url_patterns"
    return f"is not a valid RE2 regex: {reason}; put a backslash before a symbol meant as itself"


def compile_components(entry: str | Mapping[str, str]) -> "URLPattern":
    """Compile a URL pattern, given as one string or by its components."""
    from urlpattern import URLPattern

    written = entry if isinstance(entry, str) else " ".join(entry.values())
    if len(written) > MAX_URL_LENGTH:
        raise ValueError(f"a URL pattern may have at most {MAX_URL_LENGTH:,} characters")
    shown = quoted(written)
    source = _whole_pattern(entry) if isinstance(entry, str) else cast("URLPatternInit", entry)
    try:
        pattern = URLPattern(source)
    except ValueError:
        raise ValueError(f"{shown} is not a valid URL pattern; {_ESCAPE}") from None
    if {pattern.username, pattern.password} - {"", "*"}:
        raise ValueError("a URL pattern must not hold a user name or password")
    for mistake, remedy in _MISREAD_IN_PATH:
        if mistake.search(pattern.pathname):
            raise ValueError(f"in {shown}, {remedy}")
    return pattern


def _whole_pattern(text: str) -> str:
    if text.startswith("/"):
        return f"*://*:*{text}"
    if "://" in text:
        return text
    if re.match(r"[^/.]+\.[^/]+/", text):
        return f"*://{text}"
    raise ValueError(
        f"{quoted(text)} could be a host or a path; start a path with /, "
        "or write {hostname: ...} or {pathname: ...}"
    )
