"""Counts, durations, sizes and shares."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema

from crawlpolicy.policy.errors import quoted
from crawlpolicy.policy.limits import MAX_COUNT, MAX_DURATION_DAYS

_NUMBER = r"(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"
_SECONDS = {"us": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "h": "3600", "d": "86400"}
_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}

# Written so that JSON Schema can use them too.
_DURATION_PART = rf"({_NUMBER}) *({'|'.join(_SECONDS)})"
_DURATION = rf"^(?:{_NUMBER}|(?:{_DURATION_PART} *)+)$"
_SIZE = rf"^({_NUMBER}) *((?:[kKmMgG][iI]?)?)[bB]?$"
_SHARE = rf"^({_NUMBER}) *(%?)$"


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
