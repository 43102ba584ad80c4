"""A page as a tree, decoded as a browser decodes it."""

import re
from collections import Counter
from functools import lru_cache
from typing import TYPE_CHECKING

from frostwork.encoding import bom_encoding, decode, detect_encoding, resolve_label

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_ELEMENTS = 500_000
MAX_OPEN_TAGS = 10_000
MAX_DEPTH = 200
# Of a page's links once they are absolute: a long <base> multiplies the page.
MAX_LINK_BYTES = 32_000_000

# Few pages are this deep, and a selector finds that out much faster than a walk of the tree.
_DEEPER_THAN_USUAL = " > ".join("*" * 40)
_TAG = re.compile(rb"<(/?)([a-z][a-z0-9-]*)")
_NEEDS_NO_END = re.compile(
    rb"a|area|base|br|col|embed|hr|img|input|li|link|meta|option|p|path|source|td|th|tr|wbr"
)

_CHARSET = re.compile(r";\s*charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE | re.ASCII)


def parsable_length(body: bytes) -> int:
    """Return how much of a page may become a tree.

    A parser's memory grows with the number of tags, and its time with the square of their depth.
    """
    if body.count(b"<") <= MAX_OPEN_TAGS:
        return len(body)
    unclosed: Counter[bytes] = Counter()
    depth = elements = 0
    for tag in _TAG.finditer(body.lower()):
        slash, name = tag.groups()
        elements += not slash
        if unclosed[name] if slash else not _NEEDS_NO_END.fullmatch(name):
            step = -1 if slash else 1
            unclosed[name] += step
            depth += step
        if depth > MAX_OPEN_TAGS or elements > MAX_ELEMENTS:
            return tag.start()
    return len(body)


def flatten_depths(root: "LexborNode") -> None:
    """Leave only the text of what lies below MAX_DEPTH."""
    if root.css_first(_DEEPER_THAN_USUAL) is None:
        return
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.iter() if child.is_element_node]
    for node in level:
        node.replace_with(node.text(separator=" "))


@lru_cache(64)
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
