"""Encodes requests, and parses responses as their bytes arrive (RFC 9112)."""

import re
from collections.abc import Iterable

from crawlpolicy.downloader.http1.codings import is_compressed
from crawlpolicy.downloader.http1.errors import BadResponse, CutOff, Dropped

_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?")

MAX_HEAD_BYTES = 512 * 1024

_TOKEN = rb"[\w!#$%&'*+.^`|~-]+"
_IS_TOKEN = re.compile(_TOKEN).fullmatch
_IS_TARGET = re.compile(rb"[^\0- ]+").fullmatch
_BREAKS_TO_SPACES = bytes.maketrans(b"\r\n\0", b"   ")

_HEAD_END = re.compile(rb"\n\r?\n")
# Chromium, too, passes over up to four bytes, such as a BOM.
_START = re.compile(rb".{0,4}?HTTP/", re.IGNORECASE)
_STATUS = re.compile(_START.pattern + rb"([0-9](?:\.[0-9])?) +([1-9][0-9][0-9])\b", re.IGNORECASE)
_FOLD = re.compile(rb"\n[ \t]+")
_FIELD = re.compile(rb"\n(%s)[ \t]*:(.*)" % _TOKEN)
_LENGTH = re.compile(rb"[0-9]{1,18}")


class ChunkDecoder:
    """An incremental decoder for the chunked transfer coding."""

    def __init__(self) -> None:
        self.surplus: bytes | None = None
        """The bytes that followed the body. It is None until the body has ended."""
        self._line = bytearray()
        self._left = 0
        self._expects_break = False
        self._is_in_trailer = False

    def feed(self, data: bytes) -> bytes:
        """Return the content among these bytes."""
        content, at = [], 0
        while at < len(data) and self.surplus is None:
            if self._left:
                content.append(piece := data[at : at + self._left])
                at, self._left = at + len(piece), self._left - len(piece)
            elif (end := data.find(b"\n", at)) < 0:
                self._line += data[at:]
                break
            else:
                line, at = bytes(self._line + data[at:end]).removesuffix(b"\r"), end + 1
                self._line.clear()
                if self._is_in_trailer:
                    self.surplus = None if line else data[at:]
                else:
                    self._read(line)
        return b"".join(content)

    def _read(self, line: bytes) -> None:
        if self._expects_break and not line:
            self._expects_break = False
        elif not self._expects_break and (size := _SIZE.fullmatch(line)):
            self._left = int(size[1], 16)
            self._expects_break, self._is_in_trailer = bool(self._left), not self._left
        else:
            raise BadResponse("its chunks are broken")


def encode_request(
    method: bytes, target: bytes, fields: Iterable[tuple[bytes, bytes]], body: bytes = b""
) -> bytes:
    """Return a request as bytes. Line breaks in values become spaces, so none adds a header."""
    if not (_IS_TOKEN(method) and _IS_TARGET(target)):
        raise ValueError("the request's method or URL holds a space or a control character")
    lines = [b"%s %s HTTP/1.1" % (method, target)]
    for name, value in fields:
        if not _IS_TOKEN(name):
            raise ValueError(f"{name!r} is no header name")
        lines.append(b"%s: %s" % (name, value.translate(_BREAKS_TO_SPACES)))
    if body or method in (b"POST", b"PUT", b"PATCH"):
        lines.append(b"Content-Length: %d" % len(body))
    return b"\r\n".join([*lines, b"", body])


class ResponseParser:
    """An incremental parser for one response. Like browsers, it skips malformed header lines."""

    def __init__(self, *, has_body: bool = True) -> None:
        self.status = 0
        """It is zero until all headers have arrived."""
        self.version = ""
        self.fields: dict[bytes, list[bytes]] = {}
        """Names are in title case."""
        self.pieces: list[bytes] = []
        """The parts of the body that `take_body` has not returned yet."""
        self.is_compressed = False
        """Whether the pieces still have a transfer coding."""
        self.is_complete = False
        self.keeps_alive = False
        self._has_body = has_body
        self._head = bytearray()
        self._bytes_without_body = 0
        self._chunks: ChunkDecoder | None = None
        self._left: int | None = None
        """Without this or chunks, the body ends with the connection."""

    def feed(self, data: bytes) -> None:
        if not self.status:
            data = self._feed_head(data)
        if self.status and not self.is_complete:
            data = self._feed_body(data)
        self.keeps_alive &= not data

    def take_body(self) -> bytes:
        """Return the bytes of the body that have arrived since the last call."""
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)

    def close(self, *, is_clean: bool, lacks_close_notify: bool = False) -> None:
        """Handle the end of the connection. Raise if the response is not complete."""
        self.keeps_alive = False
        ends_here = self.status and is_clean and not self._chunks and self._left is None
        if ends_here and not self.is_complete:
            # RFC 9112, 9.8. Of a redirect or an error, it is the head that counts.
            if lacks_close_notify and self.status < 300:
                raise CutOff("it has no length, and TLS ended without close_notify")
            self.is_complete = True
        if not self.is_complete:
            raise CutOff if self.status or self._head else Dropped

    def _feed_head(self, data: bytes) -> bytes:
        """Return what follows the head. Interim responses, such as 103, are passed over."""
        head, searched = self._head, max(len(self._head) - 2, 0)
        head += data if head else data.lstrip(b"\r\n")
        while end := _HEAD_END.search(head, searched):
            text, searched = bytes(head[: end.start() + 1]), 0
            if (status := _STATUS.match(text)) is None or status[2] == b"101":
                raise BadResponse("it is not HTTP")
            self._bytes_without_body += end.end()
            self._check_size(0)
            remainder = bytes(head[end.end() :])
            head.clear()
            if not status[2].startswith(b"1"):
                self._read_fields(text)
                self._begin_body(int(status[2]), status[1].decode())
                return remainder
            head += remainder.lstrip(b"\r\n")
        if len(head) > 8 and not _START.match(head):
            raise BadResponse("it is not HTTP")
        self._check_size(len(head))
        return b""

    def _feed_body(self, data: bytes) -> bytes:
        """Return what follows the body."""
        piece, remainder = data, b""
        if self._chunks:
            piece = self._chunks.feed(data)
            remainder, self.is_complete = (
                self._chunks.surplus or b"",
                self._chunks.surplus is not None,
            )
            self._bytes_without_body = 0 if piece else self._bytes_without_body + len(data)
            self._check_size(0)
        elif self._left is not None:
            piece, remainder = data[: self._left], data[self._left :]
            self._left -= len(piece)
            self.is_complete = not self._left
        if piece:
            self.pieces.append(piece)
        return remainder

    def _check_size(self, pending: int) -> None:
        if self._bytes_without_body + pending > MAX_HEAD_BYTES:
            raise BadResponse(f"over {MAX_HEAD_BYTES:,} bytes of headers")

    def _read_fields(self, head: bytes) -> None:
        unfolded = _FOLD.sub(b" ", head.replace(b"\r\n", b"\n"))
        for name, value in _FIELD.findall(unfolded):
            self.fields.setdefault(name.title(), []).append(
                value.translate(_BREAKS_TO_SPACES).strip()
            )

    def _begin_body(self, status: int, version: str) -> None:
        codings = [each for each in self._members(b"Transfer-Encoding") if each != b"identity"]
        if self._has_body and status not in (204, 304):
            self.is_compressed = is_compressed(codings)
        self.status, self.version = status, f"HTTP/{version}"
        options = self._members(b"Connection")
        self.keeps_alive = b"close" not in options and (
            version >= "1.1" or b"keep-alive" in options
        )
        lengths = {int(n) for n in self._members(b"Content-Length") if _LENGTH.fullmatch(n)}
        self.fields.pop(b"Content-Length", None)
        if status in (204, 304):
            self.is_complete = True
        elif codings:
            self._chunks = ChunkDecoder() if codings[-1] == b"chunked" else None
        elif len(lengths) > 1:
            raise BadResponse("it gives several values for Content-Length")
        elif lengths:
            self._left = lengths.pop()
            self.fields[b"Content-Length"] = [b"%d" % self._left]
        self.is_complete |= not self._has_body

    def _members(self, name: bytes) -> list[bytes]:
        members = b",".join(self.fields.get(name, ())).lower().split(b",")
        return list(filter(None, map(bytes.strip, members)))
