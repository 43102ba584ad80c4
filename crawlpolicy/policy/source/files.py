"""Text files as editors and spreadsheets save them."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources.abc import Traversable
from itertools import chain
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

# What a program writes for a character that it could not decode.
UNREADABLE = "\ufffd"
SAVE_AS_UTF8 = "some characters here are in an unknown encoding; save the file as UTF-8"
_RTF = "{\\rtf"

# The documented encodings, and which to prefer where several fit. The lowest wins.
_ENCODINGS = {
    "utf_8": 0,
    "cp1252": 1,
    **dict.fromkeys(("utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"), 2),
}


def read_text(file: Traversable, max_bytes: int, if_too_large: str = "shorten it") -> str:
    """Return a file's text. A ValueError completes the sentence "The file …"."""
    try:
        with file.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror or error}") from None
    if len(data) > max_bytes:
        raise ValueError(too_large(max_bytes, if_too_large))
    text = _decode(data)
    if text is None or text.startswith(_RTF):
        raise ValueError("is not plain text; save it as UTF-8 text, or a spreadsheet as CSV")
    return plain_lines(text)


def read_lines(file: Path, max_bytes: int, if_too_large: str) -> Callable[[], Iterator[str]]:
    """Return a function that goes through the lines of `read_text`. UTF-8 is never held whole."""
    if _is_utf8_text(file, max_bytes):
        return partial(_utf8_lines, file)
    text = read_text(file, max_bytes, if_too_large)
    return lambda: (found[1] for found in re.finditer(r"(.*)\n?", text))


def _is_utf8_text(file: Path, max_bytes: int) -> bool:
    try:
        if not file.is_file() or file.stat().st_size > max_bytes:
            return False
        with file.open(encoding="utf-8") as stream:
            pieces = iter(partial(stream.read, 65_536), "")
            return not any("\0" in piece or piece.startswith(_RTF) for piece in pieces)
    except (OSError, UnicodeError):
        return False


def _utf8_lines(file: Path) -> Iterator[str]:
    with file.open(encoding="utf-8") as stream:
        for line in chain([stream.readline().lstrip("\ufeff")], stream):
            yield line.rstrip("\x1a").removesuffix("\n")


def too_large(max_bytes: int, remedy: str) -> str:
    return f"is larger than the limit of {max_bytes:,} bytes; {remedy}"


def plain_lines(text: str) -> str:
    """Drop byte order marks and the DOS end-of-file mark, and end every line with LF."""
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str | None:
    # The library scores prose. URLs and regexes score as noise, so no score may rule a match out.
    matches = from_bytes(
        data, cp_isolation=list(_ENCODINGS), threshold=inf, preemptive_behaviour=False
    )
    # One match can stand for several encodings, even ones that give different text.
    fitting = [encoding for match in matches for encoding in match.could_be_from_charset]
    texts = map(data.decode, sorted(fitting, key=_ENCODINGS.__getitem__))
    return next((text for text in texts if "\0" not in text), None)
