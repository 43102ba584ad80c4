"""A page as a tree, decoded as a browser decodes it."""

import re
from typing import TYPE_CHECKING

from frostwork.encoding import bom_encoding, decode, detect_encoding, resolve_label

from crawlpolicy.content.html.nesting import parsable_length

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_CHARSET = re.compile(r";\s*charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE | re.ASCII)


def charset_of(content_type: str) -> str | None:
    declared = _CHARSET.search(content_type)
    return resolve_label(declared[1]) if declared else None


def parse_html(body: bytes, content_type: str) -> "LexborHTMLParser":
    """Of a page with too many tags, or too deep ones, only the start is read."""
    return _parse(body[: parsable_length(body)], content_type)


def parse_whole_html(body: bytes, content_type: str) -> "LexborHTMLParser | None":
    return _parse(body, content_type) if parsable_length(body) == len(body) else None


def _parse(body: bytes, content_type: str) -> "LexborHTMLParser":
    # Every crawl reads charsets, and few need a tree.
    from selectolax.lexbor import LexborHTMLParser

    encoding, start = bom_encoding(body[:8]) or (detect_encoding(body, charset_of(content_type)), 0)
    return LexborHTMLParser(decode(body[start:], encoding))


def has_element(body: bytes, content_type: str, selector: str) -> bool:
    return parse_html(body, content_type).css_first(selector) is not None
