"""Finds the URLs that are one page, and chooses the one that keeps the document.

Every URL keeps its row and content, so the choice rests on what is stored and not on the order of
a crawl, and an alias can take over without a request.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from hashlib import sha256

from crawlpolicy.content.documents.convert import Document, source_of
from crawlpolicy.store.site.documents import DocumentRow, Documents
from crawlpolicy.sync.similarity import (
    LINK_TARGET,
    numbers_in,
    shingles_of,
    similarity,
    text_of,
    words_of,
)

NEARLY_SAME = 0.9
_INDEX = re.compile(r"/(?:(?:index|default)\.\w+)?$")
_ALIASES = re.compile(rb"^aliases: .*\n", re.MULTILINE)


def text_hash_of(url: str, document: Document) -> str:
    """Hash what a document says. A link to the page itself counts the same under any URL."""
    if source_of(document.content) != url:
        return document.hash
    own = _page_of(url)
    text = LINK_TARGET.sub(
        lambda link: "" if _page_of(link[1]) in (own, "") else link[0], text_of(document.content)
    )
    return sha256(f"{document.title}\n{text}".encode()).hexdigest()


def aliases_among(documents: Documents, rows: Collection[DocumentRow]) -> dict[int, int]:
    """Return the id of each alias, with that of the URL which keeps the document."""
    copies: defaultdict[str, list[DocumentRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (len(row.url), row.url)):
        copies[row.text_hash or row.url].append(row)
    key_of_url = {row.url: key for key, group in copies.items() for row in group}
    # By canonical URL, the key of the copies that the others are compared with.
    models: dict[str, str] = {}
    for key, group in list(copies.items()):
        canonical = next(filter(None, (row.canonical for row in group)), None)
        if canonical is None:
            continue
        model = key_of_url.get(canonical) or models.setdefault(canonical, key)
        if model != key and model in copies and _is_same(documents, group[0], copies[model][0]):
            copies[model] += copies.pop(key)
    aliases: dict[int, int] = {}
    for group in copies.values():
        named = {row.canonical for row in group}
        kept = min(group, key=lambda row: (row.url not in named, len(row.url), row.url))
        aliases |= {row.url_id: kept.url_id for row in group if row is not kept}
    return aliases


def with_aliases(content: bytes, url: str, aliases: list[str]) -> bytes:
    """Return a document with just these aliases in its front matter, if it has one of ours."""
    if source_of(content) != url:
        return content
    head, end, text = content.partition(b"\n---\n")
    line = f"aliases: {json.dumps(aliases, ensure_ascii=False)}\n" if aliases else ""
    return _ALIASES.sub(b"", head + b"\n") + line.encode() + end[1:] + text


def _is_same(documents: Documents, one: DocumentRow, other: DocumentRow) -> bool:
    """A canonical URL can be wrong, so the texts must bear it out."""
    if one.title != other.title:
        return False
    ours, theirs = (words_of(text_of(documents.content(row.url_id))) for row in (one, other))
    if not ours or numbers_in(ours) != numbers_in(theirs):
        return False
    shorter, longer = sorted((set(ours), set(theirs)), key=len)
    return shorter <= longer and similarity(shingles_of(ours), shingles_of(theirs)) >= NEARLY_SAME


def _page_of(url: str) -> str:
    return _INDEX.sub("", url.partition("#")[0].partition("?")[0])
