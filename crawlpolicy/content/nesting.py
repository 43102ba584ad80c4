"""Pages whose tags nest far deeper than any layout needs, mostly because none is ever closed."""

import re
from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_OPEN_TAGS = 10_000
MAX_DEPTH = 200

_TAG = re.compile(rb"<(/?)([a-z][a-z0-9-]*)")
_NEEDS_NO_END = re.compile(
    rb"a|area|base|br|col|embed|hr|img|input|li|link|meta|option|p|path|source|td|th|tr|wbr"
)


def is_too_deep(body: bytes) -> bool:
    """Tell without parsing, whose time grows with the square of the depth."""
    if body.count(b"<") <= MAX_OPEN_TAGS:
        return False
    unclosed: Counter[bytes] = Counter()
    depth = 0
    for tag in _TAG.finditer(body.lower()):
        slash, name = tag.groups()
        if unclosed[name] if slash else not _NEEDS_NO_END.fullmatch(name):
            step = -1 if slash else 1
            unclosed[name] += step
            depth += step
            if depth > MAX_OPEN_TAGS:
                return True
    return False


def flatten_depths(root: "LexborNode") -> None:
    """Leave only the text of what lies below MAX_DEPTH."""
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.iter() if child.is_element_node]
    for node in level:
        node.replace_with(node.text(separator=" "))
