"""Text helpers: values made safe, short and familiar for people, and telling wide encodings."""

import difflib
import re
from collections.abc import Iterable
from datetime import UTC, datetime

_LONGEST_QUOTE = 120
_USER_INFO = re.compile(r"^(\s*\w+://)?.*:.*@|^(\s*\w+://)[^/]*@", re.DOTALL)
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_WIDE = (
    (re.compile(rb"\xff\xfe\0\0|[^\0]\0\0\0"), "utf-32-le"),
    (re.compile(rb"\0\0\xfe\xff|\0\0\0[^\0]"), "utf-32-be"),
    (re.compile(rb"\xff\xfe|[^\0]\0"), "utf-16-le"),
    (re.compile(rb"\xfe\xff|\0[^\0]"), "utf-16-be"),
)


def wide_encoding(head: bytes) -> str | None:
    """Return the codec that a byte order mark or an ASCII start shows. The codec keeps the mark."""
    return next((encoding for start, encoding in _WIDE if start.match(head)), None)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or hide."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def quoted(value: object) -> str:
    """Show a value in a message: on one line, and without what may be a URL's password."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        # Showing a part could show part of a secret, which redaction would not recognise.
        return f"a value of {len(text):,} characters"
    return '"' + printable(_USER_INFO.sub(r"\1\2***@", text)) + '"'


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Name the nearest valid spelling, or else all of them."""
    choices = list(choices)
    if nearest := difflib.get_close_matches(word.lower()[:_LONGEST_QUOTE], choices, n=1):
        return f'did you mean "{nearest[0]}"?'
    return f"choose from {', '.join(choices)}" if choices else "none is taken here"


def iso(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


def readable_time(moment: float) -> str:
    when = datetime.fromtimestamp(moment, UTC)
    return f"{when.day} {when:%b %Y %H:%M:%S} UTC"


def is_utf8(text: str) -> bool:
    """Python keeps the undecodable bytes of a path or an argument as lone surrogates."""
    return not re.search("[\ud800-\udfff]", text)


def span(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} d {hours % 24} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s"
