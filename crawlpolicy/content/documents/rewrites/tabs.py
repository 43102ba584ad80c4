"""Puts each tab's label before its panel."""

from html import escape
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.main_content import ancestors
from crawlpolicy.content.documents.rewrites.nodes import (
    HEADINGS,
    attribute,
    below,
    following,
    replace,
    words,
)

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_BARS = (
    "[role=tablist], .tabbed-labels, .nav-tabs, .nav-pills, .tabs, .tab, .tab-nav, .tab-list, "
    ".tab-buttons, .tab-labels, .tabs-nav, .ui-tabs-nav"
)
# One quick test of each element, ahead of many.
_MAY_BE_BAR = ':is(div, ul, nav, [role]):is([class*="tab"], [class*="pills"], [role=tablist])'
_PANELS = (
    ":is([role=tabpanel], .tabbed-block, .tab-pane, .tab-panel, .tabs-panel, .tabcontent, "
    ".tab-content:not(:has(.tab-pane, .tab-panel, [role=tabpanel])), .vp-code-group .blocks > *)"
)
_LABELS = ("[role=tab]", "label", "button", 'a[href^="#"]', "li")
_TARGETS = ("aria-controls", "data-bs-target", "data-target", "data-tab", "href")
_MAX_LABEL = 100
# How far past a bar its panels are looked for.
_MAX_LEVELS = 3
_MAX_SIBLINGS = 60


def label_panels(tree: "LexborHTMLParser") -> None:
    bars = {bar.mem_id: bar for bar in tree.css(f"{_MAY_BE_BAR}:is({_BARS})")}
    by_id = {node.id: node for node in tree.css("[id]")} if bars else {}
    panels = {node.mem_id for node in tree.css(_PANELS)} if bars else set()
    taken: set[int] = set()
    around_a_bar: set[int] = set()
    for bar in reversed(bars.values()):
        if bar.mem_id in around_a_bar:
            continue
        around_a_bar.update(
            takewhile(lambda n: n not in around_a_bar, (a.mem_id for a in ancestors(bar)))
        )
        # What holds panels is a whole set of tabs, whose links and buttons are content.
        is_set = any(node.mem_id in panels for node in below(bar, "*"))
        kinds = _LABELS[:1] if is_set else _LABELS
        labels = next(filter(None, (below(bar, kind) for kind in kinds)), [])
        named = [by_id.get(attribute(label, *_TARGETS).removeprefix("#")) for label in labels]
        if not any(named):
            found = _panels_after(bar, len(labels), panels)
            named = list(found) if len(found) == len(labels) else []
        for label, panel in zip(labels, named, strict=False):
            if panel is not None and panel.mem_id not in taken and _move(label, panel):
                taken.add(panel.mem_id)
    # Tabs made of radio buttons have each label in its place already.
    for label in reversed(tree.css("input[type=radio] + label:has(+ div)")):
        if "tab" in attribute(label, "class", "for"):
            replace(label, _paragraph(words(label)))


def _panels_after(bar: "LexborNode", count: int, panels: set[int]) -> list["LexborNode"]:
    found: list[LexborNode] = []
    level: LexborNode | None = bar
    for _ in range(_MAX_LEVELS):
        if found or level is None or not count:
            break
        for sibling in islice(following(level), _MAX_SIBLINGS):
            if len(found) < count and sibling.is_element_node:
                inner = [sibling] if sibling.mem_id in panels else sibling.iter()
                found += [node for node in inner if node.mem_id in panels]
        level = level.parent
    return found


def _move(label: "LexborNode", panel: "LexborNode") -> bool:
    from selectolax.lexbor import LexborHTMLParser

    text = " ".join(label.text(separator=" ").split())
    if not 0 < len(text) <= _MAX_LABEL or label.css_first(HEADINGS):
        return False
    for name in ("hidden", "aria-hidden", "style"):
        if name in panel.attrs:
            del panel.attrs[name]
    first = panel.first_child
    heading = panel.css_first(HEADINGS)
    if first is not None and (heading is None or words(heading) != text):
        paragraph = LexborHTMLParser(_paragraph(text)).css("p")[0]
        (panel if panel.tag in ("pre", "table", "ul", "ol") else first).insert_before(paragraph)
    item = label.parent
    (item if item and item.tag == "li" else label).decompose(recursive=False)
    return True


def _paragraph(label: str) -> str:
    return f"<p><strong>{escape(label)}</strong></p>"
