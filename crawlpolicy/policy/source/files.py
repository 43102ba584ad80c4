"""Text files as editors and spreadsheets save them."""

import codecs
import re
from importlib.resources.abc import Traversable

# Stands for characters whose encoding is unknown. In a comment or a title they do no harm.
UNREADABLE = "\ufffd"
SAVE_AS_UTF8 = "some characters here are in an unknown encoding; save the file as UTF-8"

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_WIDE = (
    (re.compile(rb"\xff\xfe\0\0|[^\0]\0\0\0"), "utf-32-le"),
    (re.compile(rb"\0\0\xfe\xff|\0\0\0[^\0]"), "utf-32-be"),
    (re.compile(rb"\xff\xfe|[^\0]\0"), "utf-16-le"),
    (re.compile(rb"\xfe\xff|\0[^\0]"), "utf-16-be"),
)
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_MOST_ACCENTS_IN_A_ROW = 2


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
    if text is None or text.startswith("{\\rtf"):
        raise ValueError("is not plain text; save it as UTF-8 text, or a spreadsheet as CSV")
    return plain_lines(text)


def too_large(max_bytes: int, remedy: str) -> str:
    return f"is larger than the limit of {max_bytes:,} bytes; {remedy}"


def plain_lines(text: str) -> str:
    """Drop byte order marks and the DOS end-of-file mark, and end every line with LF."""
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def wide_encoding(head: bytes) -> str | None:
    """Tell UTF-16 and UTF-32 by their mark, which they decode too, or by an ASCII start."""
    return next((encoding for start, encoding in _WIDE if start.match(head)), None)


def _decode(data: bytes) -> str | None:
    if encoding := wide_encoding(data):
        text = data.decode(encoding, "replace")
        return None if "\0" in text else text
    if b"\0" in data:
        return None
    try:
        return data.decode()
    except UnicodeDecodeError:
        # Run by run, since a file that two programs wrote to may be in two encodings.
        return _NOT_ASCII.sub(_as_utf8, data.removeprefix(codecs.BOM_UTF8)).decode()


def _as_utf8(run: re.Match[bytes]) -> bytes:
    try:
        return run[0].decode().encode()
    except UnicodeDecodeError:
        text = run[0].decode("cp1252", "replace")
    # Read as Windows-1252, Cyrillic, Greek and the like come out as whole words of accents.
    is_western = sum(map(str.isalpha, text)) <= _MOST_ACCENTS_IN_A_ROW
    return (text if is_western else UNREADABLE).encode()
