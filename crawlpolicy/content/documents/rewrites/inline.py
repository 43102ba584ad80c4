"""Marks within a line that the converter would lose, and controls that it would keep."""

import re
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.rewrites.nodes import (
    HEADINGS,
    attribute,
    below,
    prepend,
    protect,
    words,
)

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_LINK_SYMBOLS = "§¶🔗↩↑\ufe0e\ufe0f\u200b "
_CONTROLS = ':is(i, span):is(.material-icons, [class*="material-symbols"]), summary.hideme'
# Those of rustdoc and Sphinx. Their line numbers would change the document with each release.
_SOURCE_LINKS = 'a:is(.src, .srclink)[href*=".rs.html"], a:has(> span.viewcode-link)'
_SAME_ON_THE_LINE = re.compile(r"st|nd|rd|th|[®™©℠]")
_RAISED = {"sup": "^", "sub": "_"}
_STYLED = re.compile(r"vertical-align:\s*(sup|sub)")
_SPACE = re.compile(r"\s+")


def spell_checkboxes(tree: "LexborHTMLParser") -> None:
    """A task list says what is done with boxes that nobody can click."""
    for box in tree.css("li input[type=checkbox][disabled]"):
        box.replace_with("☑" if "checked" in box.attrs else "☐")


def remove_controls(root: "LexborNode") -> None:
    """Remove icons, and the permalinks and buttons of headings."""
    unwanted = below(root, _CONTROLS)
    for link in below(root, 'a[href*="#"]:not(pre *, :has(img))'):
        if (text := link.text().strip()) and not text.strip(_LINK_SYMBOLS):
            unwanted.append(link)
    for heading in root.css(f":is({HEADINGS}):has(a, button)"):
        whole = words(heading)
        for node in heading.css('button, a[href^="#"]'):
            text = words(node)
            if node.tag == "a" and text == whole:
                del node.attrs["href"]
            elif text == "#" or (node.tag == "button" and not whole.startswith(text)):
                unwanted.append(node)
    for node in unwanted:
        node.decompose(recursive=False)


def remove_source_links(root: "LexborNode") -> None:
    """Remove an API reference's links to the source, and the dot between them and a version."""
    for link in below(root, _SOURCE_LINKS):
        if (before := link.prev) is not None and (before.text_content or "").strip() == "·":
            before.decompose()
        link.decompose(recursive=False)


def spell_raised_code(root: "LexborNode") -> None:
    """Code has no tags, so it gets `2^8` and `x_1`."""
    for node in reversed(below(root, ":is(sup, sub):is(pre *, code *, kbd *, samp *)")):
        if text := words(node):
            node.replace_with(_RAISED[node.tag or ""] + (text if text.isalnum() else f"({text})"))


def mark_raised_text(root: "LexborNode") -> None:
    """Markdown has no superscripts or subscripts but those of HTML."""
    for node in reversed(below(root, 'sup, sub, span[style*="vertical-align"]:not(code *)')):
        styled = _STYLED.search(attribute(node, "style"))
        tag = styled[1] if styled else node.tag
        text = words(node)
        if text and (tag == "sub" or (tag == "sup" and not _SAME_ON_THE_LINE.fullmatch(text))):
            prepend(node, protect(f"<{tag}>"))
            node.insert_child(protect(f"</{tag}>"))
            node.unwrap()


def collapse_inline_code(root: "LexborNode") -> None:
    """A browser collapses the white space of code within a line, and the converter does not."""
    for code in root.css("code:not(pre *, code *)"):
        whole = code.text()
        if "\n" in whole or "\u200b" in whole or "\xa0" in whole:
            for node in list(code.traverse(include_text=True)):
                if text := node.text_content:
                    node.replace_with(_SPACE.sub(" ", text.replace("\u200b", "")))
