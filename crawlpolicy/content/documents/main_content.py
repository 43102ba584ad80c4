"""Finds a page's main content, without the menus, headers and footers around it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_MAIN = ("main:not([hidden])", "[role=main]", "article")
_NEVER_TEXT = (
    "script, style, template, noscript, svg, canvas, iframe, object, embed, audio, video, "
    "input, select, textarea, button:not(:is(h1, h2, h3, h4, h5, h6, dt) > *), dialog"
)
_NAVIGATION = (
    "nav, [role=navigation], [role=search], [role=banner], [role=contentinfo], "
    ".navheader, .navfooter, .breadcrumb, .breadcrumbs, a.skip-link, "
    "a.headerlink, a.hash-link, a.header-anchor, a.anchorjs-link, a.id_link"
)
# Inside an article or a section, these hold its own heading, notes and credits.
_FURNITURE = (
    ":is(header, footer, aside, [role=complementary], #header, #footer, #sidebar, #nav, #menu, "
    ".footer, .sidebar, .navbar, .site-header, .site-footer)"
    ":not(:is(article, section, blockquote, figure, pre) *)"
)


def main_content(
    tree: "LexborHTMLParser", select: Sequence[str], drop: Sequence[str]
) -> list["LexborNode"]:
    """Return the content's elements in page order. What is not content leaves the tree."""
    for selector in drop:
        remove(tree.css(selector))
    roots = _first_match(tree, select) or _first_match(tree, _MAIN)
    unwanted = f"{_NEVER_TEXT}, {_NAVIGATION}"
    if not roots and (body := tree.css_first("body")):
        roots = [body]
        # A header that holds the page's heading, and no menu, is the content's own.
        remove(n for n in body.css(_FURNITURE) if n.tag != "body" and not _is_heading(n))
    for root in roots:
        remove(node for node in root.css(unwanted) if node.mem_id != root.mem_id)
    return roots


def remove(nodes: Iterable["LexborNode"]) -> None:
    for node in list(nodes):
        if node.tag in ("html", "body"):
            remove(node.iter(include_text=True))
        else:
            node.decompose(recursive=False)


def ancestors(node: "LexborNode") -> Iterator["LexborNode"]:
    parent = node.parent
    while parent is not None and parent.is_element_node:
        yield parent
        parent = parent.parent


def _first_match(tree: "LexborHTMLParser", selectors: Sequence[str]) -> list["LexborNode"]:
    for selector in selectors:
        if found := {node.mem_id: node for node in tree.css(selector)}:
            return [n for n in found.values() if not any(a.mem_id in found for a in ancestors(n))]
    return []


def _is_heading(node: "LexborNode") -> bool:
    return node.css_first("h1") is not None and node.css_first("a[href]") is None
