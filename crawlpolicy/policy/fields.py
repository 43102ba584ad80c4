"""Field types: counts, durations, sizes and shares, and checked regexes and URL patterns."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, cast

from pydantic import BeforeValidator, Field, WithJsonSchema

from crawlpolicy.policy.limits import MAX_COUNT, MAX_DURATION_DAYS, MAX_URL_LENGTH
from crawlpolicy.text import printable, quoted

_NUMBER = r"(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"
_SECONDS = {"us": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "h": "3600", "d": "86400"}
_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}

# Written so that JSON Schema can use them too.
_DURATION_PART = rf"({_NUMBER}) *({'|'.join(_SECONDS)})"
_DURATION = rf"^(?:{_NUMBER}|(?:{_DURATION_PART} *)+)$"
_SIZE = rf"^({_NUMBER}) *((?:[kKmMgG][iI]?)?)[bB]?$"
_SHARE = rf"^({_NUMBER}) *(%?)$"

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


def parse_duration(value: object) -> float:
    """Return seconds."""
    text = _match(_DURATION, value, "a duration; write seconds, or 250ms, 2s, 1h30m, 3d")[0]
    parts = re.findall(_DURATION_PART, text) or [(text, "s")]
    seconds = float(sum(Decimal(number) * Decimal(_SECONDS[unit]) for number, unit in parts))
    if seconds > MAX_DURATION_DAYS * 86_400:
        raise ValueError(f"{quoted(value)} is longer than the limit of {MAX_DURATION_DAYS}d")
    return seconds


def parse_size(value: object) -> int:
    """Return bytes. A kB is 1,000 of them and a KiB 1,024."""
    number, unit = _match(_SIZE, value, "a size; write bytes, or 500kB, 10MB, 1GiB").groups()
    size = Decimal(number) * _BYTES[unit.lower()]
    if not unit and "." in number:
        raise ValueError(f"{quoted(value)} is not a whole number of bytes; add a unit, as in 1.5MB")
    return int(size)


def parse_share(value: object) -> float:
    """Return a number from 0 to 1."""
    number, percent = _match(_SHARE, value, "a share; write 10% or 0.1").groups()
    share = Decimal(number) / (100 if percent else 1)
    if share > 1:
        raise ValueError(f"{quoted(value)} is more than the whole; write 0% to 100%, or 0 to 1")
    return float(share)


def _whole_number(value: object) -> object:
    # Pydantic reads "1.000" as 1, where half the world means a thousand.
    if isinstance(value, str) and re.search(r"\d[.,]\d", value):
        raise ValueError(f"{quoted(value)} is not a whole number; write digits only, as in 1000")
    return value


def _match(pattern: str, value: object, expected: str) -> re.Match[str]:
    if not isinstance(value, str | int | float):
        raise ValueError(f"this is not {expected}")
    text = format(Decimal(str(value)), "f") if isinstance(value, float) else str(value).strip()
    if match := re.match(pattern, text):
        return match
    if re.search(r"\d,\d", text):
        raise ValueError(f"{quoted(text)} has a comma; use a point for decimals, as in 1.5")
    raise ValueError(f"{quoted(text)} is not {expected}")


def _schema(title: str, pattern: str) -> WithJsonSchema:
    forms = [{"type": "number", "minimum": 0}, {"type": "string", "pattern": rf"{pattern}|\$\{{"}]
    return WithJsonSchema({"title": title, "anyOf": forms})


Duration = Annotated[float, BeforeValidator(parse_duration), _schema("duration", _DURATION)]
Size = Annotated[int, BeforeValidator(parse_size), _schema("size", _SIZE)]
Share = Annotated[float, BeforeValidator(parse_share), _schema("share", _SHARE)]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT), BeforeValidator(_whole_number)]
Limit = Annotated[int, Field(ge=1, le=MAX_COUNT), BeforeValidator(_whole_number)]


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
