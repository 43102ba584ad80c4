"""Chooses a page's blocks: the model's judgement, within rules that keep a text whole."""

import numpy as np

from crawlpolicy.content.documents.extraction.blocks import HEADINGS, Page
from crawlpolicy.content.documents.extraction.declared import Declared
from crawlpolicy.content.documents.extraction.features import Features, Numbers
from crawlpolicy.content.documents.extraction.layout import Layout, Marks
from crawlpolicy.content.documents.extraction.model import score
from crawlpolicy.content.documents.extraction.roles import ROLES

# The model has seen few pages with less text, fewer blocks or fewer classes.
_LEAST_CHARACTERS = 1000
_LEAST_BLOCKS = 15
_LEAST_CLASSES = 8
_MOSTLY = 0.8
_ASIDES = frozenset(
    map(
        ROLES.index,
        ("byline", "member", "form", "hidden", "button", "widget", "review", "slider", "filter"),
    )
)
_TEXT_TAGS = ("p", "pre", "table", "ul", "ol", "li", "dl", "dt", "dd", "blockquote", "section")


def choose(page: Page, declared: Declared) -> list[bool]:
    """Return, for each block, whether it is content."""
    layout = Layout(page, declared.is_forum)
    kept, size = layout.content.copy(), layout.size
    if not _is_simple(layout):
        likely = _likely(score(Features(layout, declared.kinds)), layout)
        # Markup overrules the model, unless that leaves too little to be the page's content.
        for unwanted, least in ((layout.extras, 0.15), (layout.around, 0.8)):
            if size[likely & ~unwanted].sum() > least * size[likely].sum():
                likely &= ~unwanted
        if size[likely].sum() > size[kept].sum() / 20:
            kept = _completed(layout, likely)
    _add_title(layout, kept)
    chosen: list[bool] = kept.tolist()
    return chosen


def _is_simple(layout: Layout) -> bool:
    return (
        layout.size.sum() < _LEAST_CHARACTERS
        or len(layout.size) < _LEAST_BLOCKS
        or len({box.names for box in layout.page.boxes}) < _LEAST_CLASSES
    )


def _likely(scores: Numbers, layout: Layout) -> Marks:
    """Return the choice with the best expected F1: the less sure the model is, the more stays."""
    order = np.argsort(-scores, kind="stable")
    right = (scores * layout.size)[order].cumsum()
    expected = right / (layout.size[order].cumsum() + right[-1])
    likely: Marks = scores >= scores[order[expected.argmax()]]
    return likely


def _completed(layout: Layout, likely: Marks) -> Marks:
    """Add what belongs with the likely blocks, so that a text has no holes."""
    boxes, marked = layout.page.boxes, layout.content
    mass = [0, *(layout.size * likely).cumsum().tolist()]
    whole = [0, *(layout.size * (likely | marked)).cumsum().tolist()]
    # In a container that is mostly content, the text's own elements are all content.
    own, near = [False] * len(boxes), [False] * len(boxes)
    for n, box in enumerate(boxes):
        within = mass[box.end] - mass[box.start]
        mostly = within > max(_MOSTLY * (whole[box.end] - whole[box.start]), mass[-1] / 4)
        own[n] = mostly or (own[box.parent] and (not box.names or box.tag in _TEXT_TAGS))
        near[n] = mostly or (near[box.parent] and _ASIDES.isdisjoint(box.roles))
    holders = [block.box for block in layout.page.blocks]
    kept: Marks = likely | (marked & np.array(own)[holders])
    places = np.flatnonzero(kept)
    between = slice(places[0], places[-1] + 2)
    # Amid the text, so are code, tables, and words that nothing marks as an aside.
    is_text = np.array(near)[holders] & (layout.unlinked == layout.size)
    kept[between] |= (marked & (is_text | np.isin(layout.tags, ("pre", "table"))))[between]
    for n in np.flatnonzero(np.isin(layout.tags[:-1], HEADINGS))[::-1].tolist():
        kept[n] |= kept[n + 1] and marked[n]
    return kept


def _add_title(layout: Layout, kept: Marks) -> None:
    """Keep the last main heading before most of the text, if none is kept."""
    if kept.any() and not (kept & layout.titles).any():
        read = (layout.size * kept).cumsum()
        # A linked heading in the site's header is its logo.
        logos = layout.around & (layout.unlinked == 0)
        kept[np.flatnonzero(layout.titles & ~logos & (2 * read <= read[-1]))[-1:]] = True
