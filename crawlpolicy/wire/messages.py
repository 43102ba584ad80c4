"""A request as bytes, and a response from the bytes as they arrive (RFC 9112)."""

import re
from collections.abc import Iterable

from httptools import HttpParserError, HttpResponseParser

from crawlpolicy.wire.errors import BadAnswer, CutOff, Dropped

MAX_HEAD_BYTES = 512 * 1024

_TOKEN = rb"[\w!#$%&'*+.^`|~-]+"
_IS_TOKEN = re.compile(_TOKEN).fullmatch
_IS_TARGET = re.compile(rb"[^\0- ]+").fullmatch
_BREAKS_TO_SPACES = bytes.maketrans(b"\r\n\0", b"   ")

_HEAD_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(rb"HTTP/1\.([0-9]) +([1-9][0-9][0-9])\s")
_FOLD = re.compile(rb"\n[ \t]+")
_FIELD = re.compile(rb"\n(%s)[ \t]*:(.*)" % _TOKEN)
_LENGTH = re.compile(rb"[0-9]{1,18}")


def encode_request(
    method: bytes, target: bytes, fields: Iterable[tuple[bytes, bytes]], body: bytes = b""
) -> bytes:
    """No value can add a line of its own."""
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


class Incoming:
    """One response. Lines that are no header are skipped, as browsers skip them."""

    def __init__(self, *, has_body: bool = True) -> None:
        self.status = 0
        """Zero until the head is whole."""
        self.version = ""
        self.fields: dict[bytes, list[bytes]] = {}
        """Names are in title case."""
        self.pieces: list[bytes] = []
        """The body, less what the reader has taken away."""
        self.is_whole = False
        self.keeps_alive = False
        self._has_body = has_body
        self._head = bytearray()
        self._bytes_without_body = 0
        self._ends_with_close = False
        self._framer: HttpResponseParser | None = None

    def feed(self, data: bytes) -> None:
        self._bytes_without_body += len(data)
        if not self.status:
            data = self._take_head(data)
        if self.is_whole:
            self.keeps_alive &= not data
        elif self._framer:
            self._frame(self._framer, data)
        if self._bytes_without_body > MAX_HEAD_BYTES and not self.is_whole:
            raise BadAnswer(f"over {MAX_HEAD_BYTES:,} bytes of headers")

    def close(self, *, is_clean: bool) -> None:
        """The server has hung up."""
        self.keeps_alive, self._framer = False, None
        self.is_whole |= self._ends_with_close and is_clean
        if not self.is_whole:
            raise CutOff if self.status or self._bytes_without_body else Dropped

    # llhttp calls the next three.

    def on_message_begin(self) -> None:
        if self.is_whole:
            raise BadAnswer("it goes on after its end")

    def on_body(self, piece: bytes) -> None:
        self.pieces.append(piece)
        self._bytes_without_body = 0

    def on_message_complete(self) -> None:
        self.is_whole, self._framer = True, None

    def _take_head(self, data: bytes) -> bytes:
        """Return what follows the head. Interim responses, such as 103, are passed over."""
        head, searched = self._head, max(len(self._head) - 2, 0)
        head += data if head else data.lstrip(b"\r\n")
        while end := _HEAD_END.search(head, searched):
            text, searched = bytes(head[: end.start() + 1]), 0
            if (status := _STATUS.match(text)) is None or status[2] == b"101":
                raise BadAnswer("it is not HTTP")
            del head[: end.end()]
            if not status[2].startswith(b"1"):
                self._read_fields(text)
                self._begin_body(int(status[2]), int(status[1]))
                return bytes(head)
        if not b"HTTP/".startswith(head[:5]):
            raise BadAnswer("it is not HTTP")
        return b""

    def _read_fields(self, head: bytes) -> None:
        unfolded = _FOLD.sub(b" ", head.replace(b"\r\n", b"\n"))
        for name, value in _FIELD.findall(unfolded):
            self.fields.setdefault(name.title(), []).append(
                value.translate(_BREAKS_TO_SPACES).strip()
            )

    def _begin_body(self, status: int, minor_version: int) -> None:
        self.status, self.version = status, f"HTTP/1.{minor_version}"
        options = self._members(b"Connection")
        self.keeps_alive = b"close" not in options if minor_version else b"keep-alive" in options
        lengths = {int(n) for n in self._members(b"Content-Length") if _LENGTH.fullmatch(n)}
        self.fields.pop(b"Content-Length", None)
        if status in (204, 304) or not self._has_body:
            self.is_whole = True
        elif b"chunked" in self._members(b"Transfer-Encoding"):
            self._begin_framing(b"Transfer-Encoding: chunked")
        elif len(lengths) > 1:
            raise BadAnswer("it gives several values for Content-Length")
        elif lengths:
            self._begin_framing(b"Content-Length: %d" % min(lengths))
        else:
            self._ends_with_close = True
            self._begin_framing(b"Connection: close")
        if lengths and status not in (204, 304) and b"Transfer-Encoding" not in self.fields:
            self.fields[b"Content-Length"] = [b"%d" % min(lengths)]

    def _members(self, name: bytes) -> set[bytes]:
        lines = self.fields.get(name, ())
        return {member.strip() for line in lines for member in line.lower().split(b",")}

    def _begin_framing(self, field: bytes) -> None:
        """llhttp would refuse a sloppy head, so it sees only the field that ends the body."""
        self._framer = framer = HttpResponseParser(self)
        framer.set_dangerous_leniencies(
            lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )
        framer.feed_data(b"HTTP/1.1 200 OK\r\n%s\r\n\r\n" % field)

    def _frame(self, framer: HttpResponseParser, data: bytes) -> None:
        try:
            framer.feed_data(data)
        except HttpParserError as error:
            self.keeps_alive = False
            if not self.is_whole:
                raise BadAnswer(f"its chunks are broken ({error})") from None
