"""A page as a list of text blocks, and the removal of those that are not wanted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.extraction.roles import MAX_NAMES, TAG_ROLES, roles_of

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CONTAINERS = ("body", "main", "article", "section", "div")
_BLOCK_TAGS = frozenset(
    (
        *_CONTAINERS,
        *HEADINGS,
        *("header", "footer", "aside", "address", "blockquote", "center", "details", "summary"),
        *("p", "pre", "ul", "ol", "li", "dl", "dt", "dd", "figure", "figcaption", "hgroup"),
        *("form", "fieldset", "label", "legend", "table", "caption", "tr", "td", "th"),
    )
)


@dataclass(slots=True)
class Box:
    """An element that breaks the flow of text. It holds the blocks from `start` up to `end`."""

    node: "LexborNode"
    tag: str
    parent: int
    depth: int
    names: str
    roles: tuple[int, ...]
    start: int
    end: int = 0


@dataclass(slots=True)
class Block:
    """A run of text with no break in it, such as a paragraph. Code and data tables are one each."""

    box: int
    text: str
    linked: int
    pieces: int
    nodes: list["LexborNode"]


@dataclass(slots=True)
class Page:
    """The boxes and blocks of a page's body, each in page order. The first box is the body."""

    boxes: list[Box] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


def split(body: "LexborNode") -> Page:  # noqa: C901
    """Read the body in one pass, without recursion: pages nest deeper than Python's stack.

    The loop runs for every node of every page, so it is not divided into calls.
    """
    boxes = [Box(body, "body", 0, 0, "", (), 0)]
    blocks: list[Block] = []
    texts: list[str] = []
    nodes: list[LexborNode] = []
    current = linked = 0

    def end_block() -> None:
        nonlocal linked
        if text := " ".join("".join(texts).split()):
            blocks.append(Block(current, text, min(linked, len(text)), len(texts), nodes.copy()))
        texts.clear()
        nodes.clear()
        linked = 0

    stack: list[tuple[Iterator[LexborNode], bool, bool]]
    stack = [(body.iter(include_text=True), True, False)]
    while stack:
        children, is_box, in_link = stack[-1]
        for node in children:
            tag = node.tag or ""
            if tag == "-text":
                text = node.text_content or ""
                if texts or not text.isspace():
                    texts.append(text)
                    nodes.append(node)
                    if in_link:
                        linked += len(text.strip())
            elif tag in _BLOCK_TAGS or ("-" in tag[1:] and node.css_first("div, p")):
                if texts:
                    end_block()
                names, roles = _describe(node, tag)
                boxes.append(
                    Box(node, tag, current, boxes[current].depth + 1, names, roles, len(blocks))
                )
                current = len(boxes) - 1
                if tag == "pre" or (tag == "table" and _holds_data(node)):
                    texts.append(node.text(separator=" "))
                    linked = sum(len(link.text()) for link in node.css("a"))
                    stack.append((iter(()), True, in_link))
                else:
                    stack.append((node.iter(include_text=True), True, in_link))
                break
            elif tag == "br":
                texts.append(" ")
            elif tag != "-comment":
                stack.append((node.iter(include_text=True), False, in_link or tag == "a"))
                break
        else:
            stack.pop()
            if is_box:
                if texts:
                    end_block()
                boxes[current].end = len(blocks)
                current = boxes[current].parent
    return Page(boxes, blocks)


def keep_only(page: Page, kept: Sequence[bool]) -> "LexborNode":
    """Take the other blocks out of the tree, and return an element that holds what is left."""
    before = [0, *accumulate(map(int, kept))]
    whole = [box for box in page.boxes if before[box.end] - before[box.start] == before[-1]]
    holders = [box for box in whole if box.tag in _CONTAINERS]
    # Pictures before the first words and after the last belong to an article too.
    root = next((box for box in reversed(holders) if box.tag in ("main", "article")), holders[-1])
    gone = [False] * len(page.boxes)
    for n, box in enumerate(page.boxes[1:], 1):
        if gone[box.parent]:
            gone[n] = True
            continue
        # A box without text, such as a picture's, stays if the text next to it in its parent does.
        start, end, parent = box.start, box.end, page.boxes[box.parent]
        if start == end:
            start, end = max(start - 1, parent.start), min(end + 1, parent.end)
        if start < end and before[start] == before[end]:
            gone[n] = True
            if box.tag in ("td", "th"):  # An empty cell keeps the columns in line.
                for child in list(box.node.iter(include_text=True)):
                    child.decompose(recursive=False)
            else:
                box.node.decompose(recursive=False)
    for block, stays in zip(page.blocks, kept, strict=True):
        if not stays and not gone[block.box]:
            for node in block.nodes:
                parent_node = node.parent
                node.decompose(recursive=False)
                if parent_node and parent_node.tag == "a" and parent_node.first_child is None:
                    parent_node.decompose(recursive=False)
    return root.node


def _describe(node: "LexborNode", tag: str) -> tuple[str, tuple[int, ...]]:
    roles = TAG_ROLES.get(tag, ())
    attributes = node.attributes
    if not attributes:
        return "", roles
    names = (attributes.get("class") or "")[:MAX_NAMES]
    roles += roles_of(names)
    for key in ("id", "role", "itemprop"):
        if value := attributes.get(key):
            roles += roles_of(value[:MAX_NAMES])
    if attributes.get("role") == "main":
        roles += TAG_ROLES["main"]
    if (
        "hidden" in attributes
        or attributes.get("aria-hidden") == "true"
        or "display:none" in (attributes.get("style") or "").replace(" ", "")
    ):
        roles += TAG_ROLES["hidden"]
    return names, roles


def _holds_data(table: "LexborNode") -> bool:
    """Tell a table of data from one that lays out a page."""
    if table.css_first("td table, h1, h2, form"):
        return False
    return table.css_first("th") is not None or table.css_first("div, ul, br") is None
