"""Finds a page's main content, without the menus, headers and footers around it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.extraction.blocks import Page, keep_only, split
from crawlpolicy.content.documents.extraction.declared import Declared, declared_by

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
# Documentation generators mark their content exactly, and there a list of links is content too.
_MANUAL_GENERATOR = re.compile(
    r"sphinx|docutils|docbook|mkdocs|zensical|rustdoc|javadoc|doxygen|asciidoctor|antora|"
    r"docusaurus|vitepress|starlight|pdoc|exdoc|texinfo",
    re.IGNORECASE,
)
_MANUAL_MARKS = (
    "[role=main] a.headerlink, div.navheader, div.sphinxsidebar, .topNav > ul.navList, "
    "script[src*='documentation_options'], "
    "#mdbook-content, nav#sidebar.sidebar ~ #page-wrapper"
)
_MANUAL_TEXT = ("main article.md-content__inner", "main .theme-doc-markdown")
# Longer than a request to turn scripts on.
_LEAST_FALLBACK = 400


def main_content(
    tree: "LexborHTMLParser", select: Sequence[str], drop: Sequence[str], extract: str = "auto"
) -> list["LexborNode"]:
    """Return the content's elements in page order. What is not content leaves the tree."""
    for selector in drop:
        remove(tree.css(selector))
    roots = _first_match(tree, select)
    if not roots and extract == "auto" and (body := tree.css_first("body")):
        if not _is_manual(tree):
            return [_judged(tree, body)]
        roots = _first_match(tree, _MANUAL_TEXT)
    return _cleaned(tree, roots or _first_match(tree, _MAIN))


def _is_manual(tree: "LexborHTMLParser") -> bool:
    generators = (node.attrs.get("content") or "" for node in tree.css("meta[name=generator i]"))
    return any(map(_MANUAL_GENERATOR.search, generators)) or bool(tree.css_first(_MANUAL_MARKS))


def _judged(tree: "LexborHTMLParser", body: "LexborNode") -> "LexborNode":
    # Commands that convert nothing should not wait for numpy to load.
    from crawlpolicy.content.documents.extraction.choice import choose

    page, declared = candidates(tree, body)
    kept = choose(page, declared) if page.blocks else []
    root = keep_only(page, kept) if page.blocks else body
    shown = " ".join(block.text for block in compress(page.blocks, kept))
    for text in declared.missing_from(shown):
        paragraph = tree.create_node("p")
        paragraph.insert_child(text)
        root.insert_child(paragraph)
    return root


def _cleaned(tree: "LexborHTMLParser", roots: list["LexborNode"]) -> list["LexborNode"]:
    """Return the roots, or else the body, without navigation."""
    unwanted = f"{_NEVER_TEXT}, {_NAVIGATION}"
    if not roots and (body := tree.css_first("body")):
        roots = [body]
        # A header that holds the page's heading, and no menu, is the content's own.
        remove(n for n in body.css(_FURNITURE) if n.tag != "body" and not _is_heading(n))
    for root in roots:
        remove(node for node in root.css(unwanted) if node.mem_id != root.mem_id)
    return roots


def candidates(tree: "LexborHTMLParser", body: "LexborNode") -> tuple[Page, Declared]:
    """Remove what is never content, and return the blocks that are left to be judged."""
    declared = declared_by(tree)
    remove(body.css("script, style, template, svg"))
    # A page that is drawn by scripts may carry its text for those who run none.
    if (fallback := max(body.css("noscript"), key=_characters, default=None)) is not None:
        size = _characters(fallback)
        if size > _LEAST_FALLBACK and 2 * size > _characters(body):
            fallback.unwrap()
    # A banner that holds the page's heading may be the content's own.
    for banner in body.css("[role=banner]"):
        if _is_heading(banner):
            del banner.attrs["role"]
    remove(node for node in body.css(f"{_NEVER_TEXT}, {_NAVIGATION}") if node.tag != "body")
    return split(body), declared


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


def _characters(node: "LexborNode") -> int:
    return len(node.text(strip=True))
