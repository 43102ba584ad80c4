"""What a page declares about itself in JSON-LD, microdata and Open Graph."""

import json
import re
from dataclasses import dataclass
from html import unescape
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_MAX_DESCRIPTION = 20_000
_WORD = re.compile(r"\w+")
_FORUM = ("DiscussionForumPosting", "QAPage")
_PRODUCT = ("Product",)
_KINDS = (_FORUM, _PRODUCT, ("Article", "BlogPosting"), ("CollectionPage", "ItemList"))


@dataclass(frozen=True, slots=True)
class Declared:
    """Whether the page calls itself a forum, product, article or list, and its product's HTML."""

    kinds: tuple[bool, ...]
    description: str

    @property
    def is_forum(self) -> bool:
        return self.kinds[0]

    def missing_from(self, shown: str) -> list[str]:
        """Return the paragraphs of the description, as text, unless the page shows most of it."""
        # Beside a long text, a short description is only its summary.
        if 4 * len(self.description) <= len(shown):
            return []
        from selectolax.lexbor import LexborHTMLParser

        markup = LexborHTMLParser(unescape(self.description[:_MAX_DESCRIPTION]))
        markup.strip_tags(["script", "style"])
        for node in markup.css("p, li, br, div, tr, h1, h2, h3, h4"):
            node.insert_after("\n")
        text = markup.text()
        pairs = set(pairwise(_WORD.findall(text.lower())))
        known = pairs.intersection(pairwise(_WORD.findall(shown.lower())))
        if 2 * len(known) >= len(pairs):
            return []
        return [line for line in map(str.strip, text.splitlines()) if line]


def declared_by(tree: "LexborHTMLParser") -> Declared:
    types = [node.attrs.get("itemtype") or "" for node in tree.css("[itemtype]")]
    types += [(n.attrs.get("content") or "").title() for n in tree.css("meta[property='og:type']")]
    pending: list[object] = []
    for script in tree.css("script[type='application/ld+json']"):
        try:
            pending.append(json.loads(script.text(), strict=False))
        except (ValueError, RecursionError):
            continue
    descriptions = []
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            pending += [item.get("@graph"), item.get("mainEntity")]
            types.append(kind := str(item.get("@type")))
            if "Product" in kind and isinstance(text := item.get("description"), str):
                descriptions.append(text)
    named = " ".join(types)
    kinds = tuple(any(name in named for name in names) for names in _KINDS)
    # Many products make a listing, which no one of them describes.
    distinct = set(descriptions)
    text = max(descriptions, key=len) if 0 < len(distinct) <= 2 else ""
    return Declared(kinds, text.encode(errors="replace").decode())
