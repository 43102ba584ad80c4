"""A response's headers as text."""

from scrapy.http import Response


def header_lines(response: Response, name: bytes) -> list[str]:
    return [value.decode("latin-1") for value in response.headers.getlist(name)]


def header(response: Response, name: bytes) -> str:
    """Return the last line of that name, or nothing."""
    return (response.headers.get(name) or b"").decode("latin-1")
