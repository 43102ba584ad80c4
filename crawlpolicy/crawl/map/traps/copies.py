"""Noticing pages that lead to copies of themselves, under ever longer URLs."""

from typing import NamedTuple

from crawlpolicy.content.html.links import Links
from crawlpolicy.store.keys import key_of
from crawlpolicy.urls import origin_of

PATH_COPIES = 3
"""Two are common on real sites: `/docs` and `/docs/`."""
QUERY_COPIES = 5
LONGEST_LINE = 16
REMEMBERED_PAGES = 20_000


class Shape(NamedTuple):
    """A digest of a page, the number of parts in its URL and a digest of where it leads."""

    digest: int
    size: int
    targets: int


def shape_of(url: str, links: Links) -> Shape:
    start, _, query = url.partition("?")
    if not query:
        return Shape(key_of(f"{origin_of(url)} {links.digest}"), url.count("/"), hash(links.plain))
    # A link that may hold this page's own URL is compared without its query.
    targets = (
        link.partition("?")[0] if "%" in link or "=/" in link or link.startswith(start) else link
        for link in links.plain
    )
    size = sum(map(url.count, ("/", "%", "25", "&", ";", "?", ",")))
    return Shape(
        key_of(f"{start} {links.text_digest} {' '.join(targets)}"), size, hash(links.plain)
    )


class Copies:
    """Follows each line of links along which the URL grows, and counts the same page in it."""

    def __init__(self) -> None:
        self._lines: dict[int, tuple[Shape, ...]] = {}

    def is_repeated(self, url: str, url_id: int, found_on_id: int | None, shape: Shape) -> bool:
        line = self._lines.get(found_on_id or 0, ())
        line = (*line[-LONGEST_LINE:], shape) if line and shape.size > line[-1].size else (shape,)
        if len(self._lines) >= REMEMBERED_PAGES:
            self._lines = dict(list(self._lines.items())[REMEMBERED_PAGES // 2 :])
        self._lines[url_id] = line
        # Copies with the same links, such as placeholders, make no new URLs.
        copies = {each.targets for each in line if each.digest == shape.digest}
        return len(copies) >= (QUERY_COPIES if "?" in url else PATH_COPIES)
