"""The chunked transfer coding (RFC 9112, 7.1)."""

import re

from crawlpolicy.downloader.http1.errors import BadAnswer

_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?")


class Chunks:
    def __init__(self) -> None:
        self.surplus: bytes | None = None
        """What came after the end, once the end has come."""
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
            raise BadAnswer("its chunks are broken")
