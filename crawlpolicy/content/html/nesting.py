"""Pages with far more tags, or far deeper ones, than any layout needs."""

import re
from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_ELEMENTS = 500_000
MAX_OPEN_TAGS = 10_000
MAX_DEPTH = 200
# Of a page's links once they are absolute: a long <base> multiplies the page.
MAX_LINK_BYTES = 32_000_000

_TAG = re.compile(rb"<(/?)([a-z][a-z0-9-]*)")
_NEEDS_NO_END = re.compile(
    rb"a|area|base|br|col|embed|hr|img|input|li|link|meta|option|p|path|source|td|th|tr|wbr"
)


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
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.iter() if child.is_element_node]
    for node in level:
        node.replace_with(node.text(separator=" "))
