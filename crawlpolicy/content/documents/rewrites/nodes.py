"""Small operations on a tree that the rewrites share."""

import re
import string
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

HEADINGS = "h1, h2, h3, h4, h5, h6"

# Unicode sets 32 noncharacters aside for a program's own use, and ASCII has 32 punctuation marks.
_STAND_INS = "".join(map(chr, range(0xFDD0, 0xFDF0)))
_PROTECT = str.maketrans(string.punctuation, _STAND_INS)
_RESTORE = str.maketrans(_STAND_INS, string.punctuation)
# With `+`, the search would try a match at each character, which takes several times as long.
_PROTECTED = re.compile(f"[{_STAND_INS}][{_STAND_INS}]*")
# A heading's number travels through the converter between two of these noncharacters.
MARK = "\U0001fffe"


def protect(markup: str) -> str:
    """Return text that the converter does not escape, and that `restore` turns into `markup`."""
    return markup.translate(_PROTECT)


def restore(text: str) -> str:
    return _PROTECTED.sub(lambda found: found[0].translate(_RESTORE), text)


def without_stand_ins(text: str) -> str:
    """A page's own noncharacters must not turn into markup."""
    return _PROTECTED.sub("", text).replace(MARK, "")


def attribute(node: "LexborNode", *names: str) -> str:
    """Return the first of these attributes that has a value."""
    attributes = node.attributes
    return next(filter(None, map(attributes.get, names)), "")


def words(node: "LexborNode") -> str:
    return " ".join(node.text().split())


def children(node: "LexborNode") -> list["LexborNode"]:
    return [child for child in node.iter() if child.is_element_node]


def below(node: "LexborNode", selector: str) -> list["LexborNode"]:
    """Return each match once, in page order, and never the node itself."""
    found = {match.mem_id: match for match in node.css(selector)}
    found.pop(node.mem_id, None)
    return list(found.values())


def following(node: "LexborNode") -> Iterator["LexborNode"]:
    """Yield the later siblings, text and comments too. The caller may remove each."""
    sibling = node.next
    while sibling is not None:
        current, sibling = sibling, sibling.next
        yield current


def replace(node: "LexborNode", html: str) -> None:
    """Put HTML in a node's place. The node's descendants are freed, so work from the inside out."""
    node.inner_html = html
    node.unwrap(delete_empty=True)


def prepend(node: "LexborNode", text: str) -> None:
    if (first := node.first_child) is not None:
        first.insert_before(text)
