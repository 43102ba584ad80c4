"""Text files as editors and spreadsheets save them."""

import codecs
from importlib.resources.abc import Traversable

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


def read_text(file: Traversable, max_bytes: int) -> str:
    """Return a file's text. A ValueError completes the sentence "The file …"."""
    try:
        with file.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror or error}") from None
    if len(data) > max_bytes:
        raise ValueError(f"is larger than the limit of {max_bytes:,} bytes")
    text = _decode(data)
    if text is None or "\0" in text:
        raise ValueError("is not plain text; save it as UTF-8 text, or a spreadsheet as CSV")
    return plain_lines(text)


def plain_lines(text: str) -> str:
    """Drop byte order marks and the DOS end-of-file mark, and end every line with LF."""
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str | None:
    for encoding in _likely_encodings(data):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    if b"\0" in data[:2]:
        return ("utf-16-le" if data[0] else "utf-16-be",)
    return ("utf-8", "cp1252")
