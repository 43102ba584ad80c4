"""A document as chunks: pieces that follow its headings, each with a URL to cite."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import quote

from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.splitting import Block, blocks_of, pack

_SAFE_IN_FRAGMENT = "!$&'*+,;=:@/?"


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of one section of a document."""

    id: str
    """32 hex digits, from the document's URL, the headings and the place under them."""
    document: str
    """The document's URL."""
    url: str
    """The URL to cite, with the anchor of the nearest heading that has one."""
    title: str
    headings: tuple[str, ...]
    """The trail of headings, outermost first."""
    text: str
    hash: str
    """It changes when any other field does."""


@dataclass(frozen=True, slots=True)
class Split:
    """A document's chunks, made ahead of the transaction that stores them."""

    size: int
    chunks: list[Chunk]


def chunks_of(
    url: str, title: str, content: bytes, path: str, anchors: Sequence[Anchor], size: int
) -> list[Chunk]:
    """Split a document's file into texts of at most `size` characters.

    The ending of `path` tells the kind of file. A PDF that was not converted has no chunks.
    """
    chunks = []
    seen: Counter[tuple[str, ...]] = Counter()
    for trail, blocks in _sections(blocks_of(content, path), anchors):
        headings = tuple(heading.text for heading in trail)
        anchor = next((heading.anchor for heading in reversed(trail) if heading.anchor), None)
        cited = f"{url.partition('#')[0]}#{quote(anchor, _SAFE_IN_FRAGMENT)}" if anchor else url
        seen[headings] += 1
        for part, text in enumerate(pack(blocks, size)):
            name = _digest(url, headings, seen[headings], part)[:32]
            digest = _digest(cited, title, headings, text)
            chunks.append(Chunk(name, url, cited, title, headings, text, digest))
    return chunks


def _sections(
    blocks: list[Block], anchors: Sequence[Anchor]
) -> Iterator[tuple[list[Anchor], list[Block]]]:
    """Yield each section's trail and blocks. A bare heading joins its first subsection."""
    headings = iter(_with_anchors([block.heading for block in blocks if block.heading], anchors))
    trail: list[Anchor] = []
    section: list[Block] = []
    for block in blocks:
        if block.heading:
            heading = next(headings)
            if section and not (section[-1].heading and trail[-1].level < heading.level):
                yield trail, section
                section = []
            trail = [*(outer for outer in trail if outer.level < heading.level), heading]
        section.append(block)
    if section:
        yield trail, section


def _with_anchors(headings: list[Anchor], anchors: Sequence[Anchor]) -> Sequence[Anchor]:
    """Pair the headings of the Markdown with the page's: by place, or else by their words."""
    if [heading.level for heading in headings] == [anchor.level for anchor in anchors]:
        return anchors
    waiting: dict[tuple[int, str], list[Anchor]] = {}
    for anchor in reversed(anchors):
        waiting.setdefault(_key(anchor), []).append(anchor)
    return [same.pop() if (same := waiting.get(_key(each))) else each for each in headings]


def _key(heading: Anchor) -> tuple[int, str]:
    return heading.level, "".join(filter(str.isalnum, heading.text))


def _digest(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()
