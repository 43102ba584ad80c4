"""The transfer codings that compress a body (RFC 9112, 7.2)."""

import zlib
from collections.abc import AsyncIterator, Sequence

from crawlpolicy.downloader.http1.errors import BadResponse
from crawlpolicy.text import quoted

PIECE_BYTES = 16_384

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def is_compressed(codings: Sequence[bytes]) -> bool:
    """Return whether these codings call for `decompressed`. Raise if they cannot be undone."""
    inner = list(codings)
    while inner[-1:] == [b"chunked"]:  # Some proxies repeat the header, and chunk only once.
        inner.pop()
    if inner not in ([], [b"gzip"], [b"x-gzip"], [b"deflate"]):
        named = quoted(b", ".join(codings).decode("latin-1")[:80])
        raise BadResponse(f"its Transfer-Encoding {named} is not supported")
    return bool(inner)


async def decompressed(body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Yield the content in small pieces, so that the reader can stop at its size limit."""
    stream = None
    async for received in body:
        for start in range(0, len(received), PIECE_BYTES):
            data, is_full = received[start : start + PIECE_BYTES], False
            while data or is_full:
                if stream is None or stream.eof:  # A gzip stream may have several members.
                    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
                try:
                    piece = stream.decompress(data, PIECE_BYTES)
                except zlib.error:
                    raise BadResponse("not compressed as Transfer-Encoding says") from None
                data = stream.unused_data if stream.eof else stream.unconsumed_tail
                is_full = len(piece) == PIECE_BYTES and not stream.eof
                if piece:
                    yield piece
    if stream and not stream.eof:
        raise BadResponse("what its Transfer-Encoding compresses is cut off")
