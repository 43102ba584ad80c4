"""What a page's markup alone says of its blocks."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crawlpolicy.content.documents.extraction.blocks import HEADINGS, Box, Page
from crawlpolicy.content.documents.extraction.roles import ROLES

Marks = NDArray[np.bool_]

_MOSTLY = 0.8
_ARTICLE_CHARACTERS = 1500
_SECTIONS = ("main", "article", "section", "blockquote", "figure")
_AROUND = ("header", "footer", "aside")
_EXTRAS = ("consent", "related")
_CLUTTER = ("share", "promotion", "overlay")


class Layout:
    """Marks a page's blocks as `around` its content, as `extras` to it, or as the `content`."""

    def __init__(self, page: Page, is_forum: bool) -> None:
        self.page = page
        self.size = np.array([len(block.text) for block in page.blocks])
        self.unlinked = self.size - np.array([block.linked for block in page.blocks])
        self.tags = np.array([page.boxes[block.box].tag for block in page.blocks])
        self.titles = self.tags == "h1"
        self._by_role: dict[str, list[Box]] = {role: [] for role in ROLES}
        for box in page.boxes:
            if box.start < box.end:
                for role in box.roles:
                    self._by_role[ROLES[role]].append(box)
        self._unlinked_before: list[int] = [0, *self.unlinked.cumsum().tolist()]
        self._titles_before: list[int] = [0, *self.titles.cumsum().tolist()]
        self.around = self._cover(self._surroundings())
        self.extras = self._cover(self._named(_EXTRAS))
        if not is_forum:
            self.extras |= self._comments()
        if not self.unlinked[~self.extras & ~self.around & ~self.titles].any():
            self.extras[:] = False
        self.content = self._content()

    def _content(self) -> Marks:
        """Return the blocks of the landmark that holds the text, less those named as clutter."""
        kept = ~(self.around | self.extras | self._cover(self._clutter()))
        if not kept.any():
            kept = ~self.around
        if (main := kept & self._cover(self._by_role["main"])).any():
            return main
        articles = kept & self._cover(b for b in self._by_role["article"] if b.tag == "article")
        return articles if 2 * self.size[articles].sum() > self.size[kept].sum() else kept

    def _surroundings(self) -> Iterable[Box]:
        """Yield the site's header, footer and sidebars. An article may have its own."""
        boxes = self.page.boxes
        inside = [False] * len(boxes)
        for n, box in enumerate(boxes):
            inside[n] = inside[box.parent] or box.tag in _SECTIONS
        for role in _AROUND:
            alike = Counter(box.names for box in self._by_role[role])
            for box in self._by_role[role]:
                if inside[box.parent] and (role != "aside" or box.tag == role):
                    continue
                # A name that recurs, such as `card-header`, belongs to the parts of the content.
                is_part = role != "aside" and box.names and alike[box.names] > 1
                if box.tag == role or (
                    not is_part and box.tag not in HEADINGS and self._is_minor(box)
                ):
                    yield box

    def _clutter(self) -> Iterable[Box]:
        yield from self._named(_CLUTTER)
        # A menu with few links is a restaurant's.
        for box in self._named(["menu"]):
            inside = slice(box.start, box.end)
            if 2 * self.unlinked[inside].sum() < self.size[inside].sum():
                yield box

    def _named(self, roles: Iterable[str]) -> Iterable[Box]:
        for role in roles:
            for box in self._by_role[role]:
                if box.tag not in (*HEADINGS, "pre", "table", "dt") and self._is_minor(box):
                    yield box

    def _comments(self) -> Marks:
        """Return the comments under an article. Where there is no article they are the content."""
        boxes = [b for b in self._by_role["comments"] if b.tag not in (*HEADINGS, "pre", "dt")]
        comments = self._cover(b for b in boxes if not self._has_title(b))
        rest = ~(comments | self.around | self.extras | self.titles)
        rest[int(comments.argmax()) :] = False
        before = self.unlinked[rest & (self.tags == "p")].sum()
        is_article = before >= min(_ARTICLE_CHARACTERS, self.size[comments].sum() / 10)
        return comments & bool(is_article)

    def _is_minor(self, box: Box) -> bool:
        """A name such as `sidebar-layout` on what holds the title or the text is no role."""
        before = self._unlinked_before
        return before[box.end] - before[box.start] <= _MOSTLY * before[-1] and not self._has_title(
            box
        )

    def _has_title(self, box: Box) -> bool:
        return self._titles_before[box.end] != self._titles_before[box.start]

    def _cover(self, boxes: Iterable[Box]) -> Marks:
        covered = np.zeros(len(self.size), bool)
        for box in boxes:
            covered[box.start : box.end] = True
        return covered
