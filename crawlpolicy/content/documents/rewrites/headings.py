"""The fragment that leads to each heading on the page itself."""

from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import unquote

from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.rewrites.nodes import (
    HEADINGS,
    MARK,
    attribute,
    children,
    prepend,
    words,
)

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_ANCHOR = "data-crawlpolicy-anchor"
_MAX_STEPS = 12


def note_anchors(tree: "LexborHTMLParser") -> None:
    """Note each heading's anchor on it, while the permalinks and sections around it are there."""
    for heading in tree.css(HEADINGS):
        heading.attrs[_ANCHOR] = _own_anchor(heading) or _anchor_before(heading)


def _own_anchor(heading: "LexborNode") -> str:
    if not children(heading):
        return heading.id or ""
    names = [attribute(node, "id", "name") for node in heading.css("[id], a[name]")]
    # A permalink says which of several anchors the site means to last.
    for link in heading.css('a[href^="#"]'):
        target = unquote(attribute(link, "href")[1:])
        parent = heading.parent
        if target and (target in names or (parent is not None and target == parent.id)):
            return target
    if heading.id:
        return heading.id
    # DocBook numbers the targets of its index anew with each build.
    inner = heading.css_first(":is(a[name], [id]):not(.indexterm, button, svg, svg *, sup, sup *)")
    return attribute(inner, "id", "name") if inner else ""


def _anchor_before(heading: "LexborNode") -> str:
    """Return the nearest anchor that no text parts from the heading: its section's, or a target."""
    node = heading
    for _ in range(_MAX_STEPS):
        before, parent = node.prev, node.parent
        if before is not None:
            node = before
            if _has_text(node):
                return _section_anchor(heading)
            target = node.css_first("a[name], a[id], span[id]") if node.is_element_node else None
        elif parent is not None and parent.tag not in ("body", "main"):
            node = target = parent
        else:
            break
        if target is not None and (name := attribute(target, "id", "name")):
            return name
    return ""


def _section_anchor(heading: "LexborNode") -> str:
    """A version or a link to the source may stand before a section's first heading."""
    section = heading.parent
    if section is None or section.tag != "section":
        return ""
    for node in islice(section.iter(), _MAX_STEPS):
        if node.tag in HEADINGS.split(", "):
            return attribute(section, "id") if node.mem_id == heading.mem_id else ""
    return ""


def _has_text(node: "LexborNode") -> bool:
    parts = islice(node.traverse(include_text=True), 50) if node.is_element_node else [node]
    return any((part.text_content or "").strip() for part in parts)


def number_headings(root: "LexborNode", headings: list[Anchor]) -> None:
    """Add each heading to the list, and put its place in the list before its text."""
    for node in root.css(HEADINGS):
        if text := words(node):
            prepend(node, f"{MARK}{len(headings)}{MARK}")
            headings.append(
                Anchor(int((node.tag or "")[1]), text, attribute(node, _ANCHOR) or None)
            )


def written_headings(text: str, headings: list[Anchor]) -> tuple[str, list[Anchor]]:
    """Return the Markdown without the numbers, and those headings that are headings in it."""
    parts = text.split(MARK)
    texts, numbers = parts[::2], parts[1::2]
    pairs = zip(texts, numbers, strict=False)
    written = [headings[int(number)] for before, number in pairs if before.endswith("# ")]
    return texts[0] + "".join(after.lstrip(" ") for after in texts[1:]), written
