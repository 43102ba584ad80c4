"""A response's headers as text."""

import time

from scrapy.http import Response

from crawlpolicy.impact.outcomes import read_retry_after


def header_lines(response: Response, name: bytes) -> list[str]:
    """Bytes that are not UTF-8 survive, so that a cookie can go back as it came."""
    return [value.decode("utf-8", "surrogateescape") for value in _lines(response, name)]


def header(response: Response, name: bytes) -> str:
    """Return the last line of that name, or nothing."""
    lines = _lines(response, name)
    return lines[-1].decode("latin-1") if lines else ""


def _lines(response: Response, name: bytes) -> list[bytes]:
    """`Headers` keeps lists under names in title case, and its own lookup takes five calls."""
    return dict.get(response.headers, name.title(), [])


def retry_after(response: Response) -> float | None:
    return read_retry_after(
        header(response, b"Retry-After"), header(response, b"Date"), time.time()
    )


def all_headers(response: Response) -> dict[str, str]:
    """Names are in lower case, and repeated lines are joined."""
    return {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }


def declare_encoding(response: Response, encoding: str | None) -> None:
    """Put `fetch.encoding` in `Content-Type`, where it beats what the page itself declares."""
    if encoding:
        media_type = header(response, b"Content-Type").partition(";")[0]
        response.headers["Content-Type"] = f"{media_type}; charset={encoding}"
