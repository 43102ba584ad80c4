"""The variant's cookies on other code's requests, which pass Scrapy's cookie middleware too."""

from zlib import crc32

from scrapy import Request

# Under these keys of `meta`: the Cookie header that other code has set, the variant's, and a
# checksum of the one that was sent. They are plain values, since a JOBDIR stores requests.
_OWN, _VARIANT, _SENT = "crawlpolicy_own_cookie", "crawlpolicy_cookie", "crawlpolicy_sent_cookie"


def set_aside(request: Request, variants: bytes) -> None:
    """Take the Cookie header off the request, where Scrapy's cookie middleware would drop it."""
    header = b"; ".join(request.headers.pop(b"Cookie", None) or ())
    # A retry or a redirect has a copy of the header that was sent, with the jar's cookies in it.
    if request.meta.get(_SENT) != crc32(header):
        request.meta[_OWN] = header
    request.meta[_VARIANT] = variants


def restore(request: Request) -> None:
    """Join what was set aside with the jar's cookies. For a name in several, the first wins."""
    if _VARIANT not in request.meta:
        return
    sources = (request.meta[_OWN], request.meta.pop(_VARIANT), request.headers.get(b"Cookie"))
    pairs: dict[bytes, bytes] = {}
    for pair in b";".join(filter(None, sources)).split(b";"):
        pairs.setdefault(pair.strip().partition(b"=")[0], pair.strip())
    if header := b"; ".join(pairs.values()):
        request.headers[b"Cookie"] = header
    request.meta[_SENT] = crc32(header)
