"""A sitemap's bytes as a stream of text: unpacked and decoded a chunk at a time."""

import codecs
import re
import zlib
from collections.abc import Iterator
from gzip import BadGzipFile, GzipFile
from io import BufferedReader, BytesIO
from itertools import chain

from frostwork.encoding import codec_name

CHUNK = 64 * 1024

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_LAYERS = 2  # Some servers compress a .gz file once more.
_DECLARATION = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"']([\w.:-]+)")
_BOMS = (  # UTF-32's little-endian mark starts with UTF-16's.
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)


class Unpacked:
    """The text of a body. If it ends early, `problem` says why.

    Bytes that are not the UTF-8 they should be come out as lone surrogates, to be repaired later.
    """

    def __init__(self, body: bytes, limit: int) -> None:
        self._body = body
        self._limit = limit
        self.problem: str | None = None

    def __iter__(self) -> Iterator[str]:
        chunks = self._chunks()
        head = b""
        for chunk in chunks:
            head += chunk
            if len(head) >= 1024:
                break
        codec = _codec(head)
        errors = "surrogateescape" if codec.startswith("utf-8") else "replace"
        return codecs.iterdecode(chain([head], chunks), codec, errors)

    def _chunks(self) -> Iterator[bytes]:
        room = self._limit
        try:
            stream: BufferedReader | GzipFile = BufferedReader(BytesIO(self._body))
            for _ in range(_GZIP_LAYERS):
                if stream.peek(2).startswith(_GZIP_MAGIC):
                    stream = GzipFile(fileobj=stream, mode="rb")
            while chunk := stream.read1(CHUNK):
                yield chunk[:room]
                room -= len(chunk)
                if room < 0:
                    self.problem = f"it is larger than {self._limit:,} bytes unpacked"
                    return
        except EOFError:
            self.problem = "its gzip data is cut off"
        except (BadGzipFile, zlib.error):
            self.problem = "its gzip data is damaged"


def _codec(head: bytes) -> str:
    for boms, codec in _BOMS:
        if head.startswith(boms):
            return codec
    if head[1:4:2] == b"\0\0":
        return "utf-16-le"
    if head[0:4:2] == b"\0\0":
        return "utf-16-be"
    declared = _DECLARATION.match(head)
    name = codec_name(declared[1].decode()) if declared else None
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if name is None or name.startswith("utf-") else name
