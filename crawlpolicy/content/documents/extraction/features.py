"""The numbers by which the model judges a block. None depends on the language of the text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawlpolicy.content.documents.extraction.blocks import Page
from crawlpolicy.content.documents.extraction.layout import Layout
from crawlpolicy.content.documents.extraction.roles import ROLES

Numbers = NDArray[np.float64]
_KINDS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 4, "h6": 4, "p": 5, "pre": 6, "table": 7}
_KINDS |= {"li": 8, "dt": 9, "dd": 9, "td": 10, "th": 10}
_ENDS = tuple('.!?:。！？।؟"”')
_PROSE = 80


class Features:
    """A page's blocks as rows of numbers: their own, their neighbours' and their containers'."""

    def __init__(self, layout: Layout, hints: Sequence[bool]) -> None:
        page = layout.page
        blocks, boxes = page.blocks, page.boxes
        self._count = count = len(blocks)
        self._place = np.arange(count)
        self._start = np.array([box.start for box in boxes])
        self._end = np.array([box.end for box in boxes])
        self._box = np.array([block.box for block in blocks])
        # Bytes even out scripts that say more with each character.
        self.size = np.array([len(block.text.encode(errors="replace")) for block in blocks], float)
        self._share = self._sum(self.size, self._start, self._end) / self.size.sum()
        self._spans = self._find_spans(page)
        styles: dict[tuple[str, str, int], int] = {}
        self._style = np.array(
            [
                styles.setdefault(
                    (box.tag, box.names or boxes[box.parent].names, box.depth), len(styles)
                )
                for box in (boxes[block.box] for block in blocks)
            ]
        )
        self.rows = np.column_stack(
            [
                *self._of_text(page),
                self._of_roles(page),
                np.tile(hints, (count, 1)),
                *self._of_layout(layout),
            ]
        ).astype(np.float32)

    def with_context(self, scores: Numbers) -> NDArray[np.float32]:
        """Add to each row what a first judgement, `scores`, says of the blocks around it."""
        mass = scores * self.size
        total = mass.sum()
        columns = [scores, np.cumsum(mass) / total, np.full(self._count, total)]
        columns += [self._shifted(scores, by) for by in (-2, -1, 1, 2)]
        for start, end in self._spans:
            within = self._sum(mass, start, end)
            columns += [within / self._sum(self.size, start, end), within / total]
        style = np.bincount(self._style, mass)
        columns += [
            (style / np.bincount(self._style, self.size))[self._style],
            style[self._style] / total,
        ]
        columns.append(scores / scores.max())
        return np.column_stack([self.rows, np.column_stack(columns).astype(np.float32)])

    def _find_spans(self, page: Page) -> list[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Return ranges of blocks around each block: growing containers, then its neighbours."""
        boxes = page.boxes
        wider = [0] * len(boxes)
        for n, box in enumerate(boxes):
            parent = boxes[box.parent]
            same = parent.start == box.start and parent.end == box.end
            wider[n] = wider[box.parent] if same else box.parent
        up = np.array(wider)
        first = up[self._box]
        holders = [first, up[first], up[up[first]]]
        for least in (0.1, 0.35):
            holder = np.where(self._share >= least, np.arange(len(boxes)), up)
            while not np.array_equal(further := holder[holder], holder):
                holder = further
            holders.append(holder[first])
        spans = [(self._start[holder], self._end[holder]) for holder in holders]
        spans.append((np.maximum(self._place - 6, 0), self._place + 1))
        spans.append((self._place, np.minimum(self._place + 7, self._count)))
        return spans

    def _of_text(self, page: Page) -> list[Numbers]:
        size, place, count = self.size, self._place, self._count
        seen = Counter(block.text for block in page.blocks)
        first = {block.text: n for n, block in reversed(list(enumerate(page.blocks)))}
        own = np.array(
            [
                (
                    _KINDS.get(page.boxes[block.box].tag, 0),
                    block.linked / len(block.text),
                    first[block.text] != n,
                    block.text.endswith(_ENDS),
                    seen[block.text],
                    block.text.count(","),
                    block.text.count(" ") / len(block.text),
                    block.text[0].isdigit() or block.text[-1].isdigit(),
                    block.text.endswith(("…", "...", "…]")),
                    "©" in block.text,
                    block.pieces,
                    page.boxes[block.box].depth,
                )
                for n, block in enumerate(page.blocks)
            ]
        )
        kind, linked, repeated, depth = own[:, 0], own[:, 1] * size, own[:, 2] * size, own[:, -1]
        prose = np.where(size > _PROSE, size - linked, 0) * (1 - own[:, 2]) + 0.01
        headings = ((kind >= 1) & (kind <= _KINDS["h6"])).astype(float)
        title = int(np.argmax(kind == 1))
        read = np.cumsum(prose) / prose.sum()
        columns: list[NDArray[Any]] = [
            *own.T,
            size,
            place / count,
            read,
            place - title,
            read - read[title],
        ]
        columns += [depth - np.average(depth, weights=prose), np.cumsum(kind == 1)]
        whole = (size.sum(), prose.sum() / size.sum(), linked.sum() / size.sum())
        columns += [np.full(count, value) for value in whole]
        columns += [
            self._shifted(values, by) for values in (size, kind, own[:, 1]) for by in (-1, 1)
        ]
        for start, end in self._spans:
            within, text = self._sum(size, start, end), self._sum(prose, start, end)
            columns += [within / (end - start), text / prose.sum(), text / within]
            columns.append(self._sum(linked, start, end) / within)
        for start, end in self._spans[:4]:
            columns += [
                end - start,
                (start <= title) & (title < end),
                (place - start) / (end - start),
            ]
            columns.append(self._sum(headings, start, end) / (end - start))
            columns.append(self._sum(repeated, start, end) / self._sum(size, start, end))
        alike = np.bincount(self._style, size)[self._style]
        number = np.bincount(self._style)[self._style]
        columns += [number, alike / number, alike / size.sum()]
        columns.append(np.bincount(self._style, linked)[self._style] / alike)
        columns.append(np.bincount(self._style, prose)[self._style] / prose.sum())
        return columns

    def _of_roles(self, page: Page) -> Numbers:
        """For each role, the share of the page in the nearest box with it; then in all such."""
        nearest = np.zeros((len(ROLES), self._count))
        for box, share in zip(page.boxes, self._share.tolist(), strict=True):
            if box.start < box.end:
                for role in box.roles:
                    nearest[role, box.start : box.end] = share
        telling = [
            ROLES.index(role)
            for role in ("main", "article", "post", "comments", "product", "card", "entry")
        ]
        overall = ((nearest[telling] > 0) * self.size).sum(axis=1) / self.size.sum()
        return np.column_stack([nearest.T, np.tile(overall, (self._count, 1))])

    def _of_layout(self, layout: Layout) -> list[Numbers]:
        marks = [each.astype(float) for each in (layout.content, layout.around, layout.extras)]
        text = layout.unlinked * marks[0] + 0.01
        prose = np.where(text > _PROSE, text, 0.01)
        whole = (text.sum(), prose.sum(), prose.sum() / (self.size * marks[0] + 0.01).sum())
        shares = [self._sum(prose, start, end) / prose.sum() for start, end in self._spans[:5]]
        columns = [np.full(self._count, value) for value in whole]
        return [*marks, *columns, *shares, prose.cumsum() / prose.sum()]

    def _shifted(self, values: Numbers, by: int) -> Numbers:
        return values.take(self._place + by, mode="clip")

    @staticmethod
    def _sum(values: Numbers, start: NDArray[np.int64], end: NDArray[np.int64]) -> Numbers:
        running = np.concatenate(([0.0], values.cumsum()))
        return running[end] - running[start]
