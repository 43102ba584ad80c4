"""Undoes tables, lists and links that only lay a page out."""

import re
from html import escape
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.rewrites.nodes import (
    HEADINGS,
    attribute,
    below,
    children,
    replace,
)

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_BLOCKS = f"ul, ol, pre, {HEADINGS}"
_SMALL_NUMBER = re.compile(r"\s*[0-9]{1,2}\s*")


def undo_layout(root: "LexborNode") -> None:
    _tidy_tables(root)
    # A list of sections would indent the whole page.
    for sections in reversed(below(root, f"ul:has({HEADINGS}, pre, table, dl)")):
        items = children(sections)
        if len(items) == 1 or all(item.css_first(f"{HEADINGS}, table") for item in items):
            replace(sections, "".join(f"<div>{item.inner_html}</div>" for item in items))
    # An item that is only a list belongs to the item before it.
    for item in reversed(below(root, "li + li:has(> ul:only-child)")):
        inner = children(item)[0]
        before = item.prev
        while before is not None and before.tag != "li":
            before = before.prev
        if before is not None and item.text().strip() == inner.text().strip():
            before.insert_child(inner)
            item.decompose(recursive=False)
    # A summary is written in bold, and a link on one line: neither has room for a heading.
    for summary in reversed(below(root, f"summary:has({HEADINGS}, pre)")):
        replace(summary, f"<div>{summary.inner_html}</div>")
    for card in reversed(below(root, f"a:has({HEADINGS})")):
        if (target := attribute(card, "href")) and (heading := card.css_first(HEADINGS)):
            heading.inner_html = f'<a href="{escape(target)}">{heading.inner_html}</a>'
        card.unwrap()


def _tidy_tables(root: "LexborNode") -> None:
    # Each column that a cell spans is written out, and `colspan=1000` only means "all of them".
    for cell in root.css("[colspan]"):
        if not _SMALL_NUMBER.fullmatch(cell.attrs.get("colspan") or ""):
            del cell.attrs["colspan"]
    # One row of lists, headings or code is a layout, whose blocks a Markdown cell would crush.
    for table in reversed(root.css("table")):
        if table.mem_id != root.mem_id and len(table.css("tr")) == 1 and table.css_first(_BLOCKS):
            for part in table.css("caption, td, th"):
                part.insert_after("\n")
            table.unwrap_tags(["caption", "thead", "tbody", "tr", "td", "th"], delete_empty=True)
            table.unwrap()
