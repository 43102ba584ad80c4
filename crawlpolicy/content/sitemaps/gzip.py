"""A sitemap's bytes as a stream of text: unpacked and decoded a chunk at a time."""

import codecs
import re
import zlib
from collections.abc import Generator, Iterable, Iterator
from itertools import chain

from frostwork.encoding import codec_name

from crawlpolicy.text import wide_encoding

CHUNK = 64 * 1024
MAX_GZIP_MEMBERS = 100_000

_GZIP_MAGIC = b"\x1f\x8b"
# A script may print blanks or a byte order mark before the packed data.
_GZIP_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=\x1f\x8b)")
_LONGEST_GZIP_START = 16
_GZIP_LAYERS = 2  # Some servers compress a .gz file once more.
_GZIP_FORMAT = 16 + zlib.MAX_WBITS
_DECLARATION = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"']([\w.:-]+)")
_LONGEST_DECLARATION = 1024


class _EndsEarly(Exception):
    """Raised when a body cannot be unpacked to its end. The message says why."""


class Unpacked:
    """The text of a body. If it ends early, `problem` says why.

    Bytes that are not the UTF-8 they should be come out as lone surrogates, to be repaired later.
    """

    def __init__(self, body: bytes, limit: int) -> None:
        self._body = body
        self._limit = limit
        self.problem: str | None = None

    def __iter__(self) -> Iterator[str]:
        head, chunks = _peek(self._chunks(), _LONGEST_DECLARATION)
        codec = _codec(head)
        errors = "surrogateescape" if codec == "utf-8" else "replace"
        return codecs.iterdecode(chunks, codec, errors)

    def _chunks(self) -> Iterator[bytes]:
        body = self._body
        chunks: Iterable[bytes] = (body[at : at + CHUNK] for at in range(0, len(body), CHUNK))
        try:
            for _ in range(_GZIP_LAYERS):
                # Each layer has the limit: an inner one may be huge and unpack to nothing.
                chunks = self._limited(_unzipped(chunks))
            yield from chunks
        except _EndsEarly as error:
            self.problem = str(error)

    def _limited(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        room = self._limit
        for chunk in chunks:
            yield chunk[:room]
            room -= len(chunk)
            if room < 0:
                raise _EndsEarly(f"it is larger than {self._limit:,} bytes unpacked")


def _peek(chunks: Iterable[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """Return the start of the data, and all of it."""
    rest = iter(chunks)
    head = b""
    while len(head) < size and (chunk := next(rest, None)) is not None:
        head += chunk
    return head, chain([head], rest)


def _unzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Unpack gzip, and pass anything else on. What follows the last member is ignored."""
    head, chunks = _peek(chunks, _LONGEST_GZIP_START)
    start = _GZIP_START.match(head)
    if start is None:
        yield from chunks
        return
    data = next(chunks)[start.end() :]
    for _ in range(MAX_GZIP_MEMBERS):
        data = yield from _member(data, chunks)
        while len(data) < len(_GZIP_MAGIC) and (chunk := next(chunks, None)) is not None:
            data += chunk
        if not data.startswith(_GZIP_MAGIC):
            return
    raise _EndsEarly(f"its gzip data has more than {MAX_GZIP_MEMBERS:,} parts")


def _member(data: bytes, rest: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    """Unpack the member that `data` begins, and return the bytes that were read past its end."""
    unpacker = zlib.decompressobj(_GZIP_FORMAT)
    while True:
        try:
            unpacked = unpacker.decompress(data, CHUNK)
        except zlib.error:
            raise _EndsEarly("its gzip data is damaged") from None
        yield unpacked
        if unpacker.eof:
            return unpacker.unused_data
        data = unpacker.unconsumed_tail
        if not (data or unpacked):
            if (chunk := next(rest, None)) is None:
                raise _EndsEarly("its gzip data is cut off")
            data = chunk


def _codec(head: bytes) -> str:
    if wide := wide_encoding(head):
        return wide
    declared = _DECLARATION.match(head)
    name = codec_name(declared[1].decode()) if declared else None
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if name is None or name.startswith("utf-") else name
