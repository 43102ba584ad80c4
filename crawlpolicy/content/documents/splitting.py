"""Reading a document's file as blocks, and packing blocks into texts of a limited size."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.convert import MARKDOWN, source_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MAX_HEADING = 500
_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)
_UNDERLINE = re.compile(r"\n[ \t>]*+[-=]++[ \t]*+$", re.MULTILINE)
_LEAVES = {"paragraph_open", "heading_open", "table_open", "fence", "code_block", "hr"}
# Escapes and code are matched only to be passed over.
_LINK_MARK = re.compile(
    r"\\.|(?P<ticks>`++).{1,2000}?(?<!`)(?P=ticks)(?!`)|(?P<open>!?\[)"
    r'|(?P<close>\](?P<target>\((?:[^\s()]++|\([^\s()]*+\))*+(?: "[^"\n]*+")?\))?)',
    re.DOTALL,
)
# Where to cut a text that is too long, best first: lines, sentences, words.
_CUTS = (re.compile(r"(?<=\n)"), re.compile(r"(?<=[.!?] )|(?<=[。！？])"), re.compile(r"(?<= )"))


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, paragraph, code block or table, with the blank lines after it."""

    text: str
    heading: Anchor | None = None
    head_lines: int = 0
    """How many of its first lines each piece repeats: a table's head, or a code fence."""
    closing: str = ""
    """The fence that ends each piece."""


def blocks_of(content: bytes, path: str) -> list[Block]:
    if path.endswith(".pdf"):
        return []
    text = content.decode("utf-8-sig", "replace").replace("\0", "")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if path.endswith((".csv", ".tsv")):
        return [Block(text, head_lines=1)]
    if not path.endswith(MARKDOWN):
        return [Block(paragraph) for paragraph in re.split(r"(?<=\n\n)(?!\n)", text)]
    front = _FRONT_MATTER.match(text)
    if front is None:
        return list(_markdown_blocks(text))
    # Front matter that the site wrote is part of its text.
    kept = [] if source_of(content) else [Block(front[0])]
    return [*kept, *_markdown_blocks(text[front.end() :])]


@cache
def _parser(*, has_underlines: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Scrapy lets every record be made, and this one would be for each rule at each line.
    logging.getLogger("markdown_it").setLevel(logging.INFO)
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.disable(["normalize", "html_block", "inline", "text_join"])
    # The rule for underlined headings reads each paragraph a second time.
    return parser if has_underlines else parser.disable("lheading")


def _markdown_blocks(text: str) -> Iterator[Block]:
    """Each line is in one block, whatever the parser makes of it."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    tokens = _parser(has_underlines=bool(_UNDERLINE.search(text))).parse(text)
    leaves = [(t.map[0], n) for n, t in enumerate(tokens) if t.map and t.type in _LEAVES]
    bounds = [start for start, _ in leaves] + [len(lines)]
    if (before := "".join(lines[: bounds[0]])).strip():
        yield Block(before)
    for (start, n), end in zip(leaves, bounds[1:], strict=True):
        token, source = tokens[n], "".join(lines[start:end])
        if token.type == "fence":
            indent = re.sub(r"[^>\s]", " ", source.partition(token.markup)[0])
            yield Block(source, head_lines=1, closing=indent + token.markup)
        elif token.type == "code_block":
            yield Block(source)
        elif token.type == "heading_open":
            words = " ".join(_without_targets(tokens[n + 1].content).split())
            words = re.sub(r"\\([^\w\s]|_)", r"\1", words)[:_MAX_HEADING]
            yield Block(_without_targets(source), Anchor(int(token.tag[1]), words, None))
        elif token.type == "table_open":
            yield Block("".join(map(_without_targets, lines[start:end])), head_lines=2)
        else:
            yield Block(_without_targets(source))


def _without_targets(text: str) -> str:
    """Replace each link with its words, and each picture with its description."""
    if "](" not in text:
        return text
    opened, dropped = [], []
    for mark in _LINK_MARK.finditer(text):
        if mark["open"]:
            opened.append(mark.span())
        elif mark["close"] and opened:
            start = opened.pop()
            if mark["target"]:
                dropped += [start, mark.span()]
    dropped.sort()
    starts = [0, *(end for _, end in dropped)]
    ends = [*(start for start, _ in dropped), len(text)]
    return "".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def pack(blocks: Iterable[Block], size: int) -> list[str]:
    """Join blocks into texts of at most `size` characters. Only a larger block is cut."""
    pieces: list[str] = []
    headings = 0
    for block in blocks:
        pieces += _pieces(block, size, headings)
        headings = headings + len(block.text) if block.heading else 0
    return [text for joined in _joined(pieces, size) if (text := joined.rstrip().lstrip("\n"))]


def _pieces(block: Block, size: int, headings: int) -> Iterator[str]:
    """The first piece leaves room for the `headings` characters that stand before it."""
    if _fits(block.text, size) or not block.head_lines:
        yield from _cut(block.text, size)
        return
    *first, body = block.text.split("\n", block.head_lines)
    head = "".join(f"{line}\n" for line in first)
    closing = block.closing and f"\n{block.closing}"
    room = size - len(head) - len(closing)
    if room < size // 4 or not body.strip():
        yield from _cut(block.text, size)
        return
    if closing:
        body = body.rstrip().removesuffix(block.closing)
    # A line that fits only without the head is better whole than under its head.
    lines = (
        piece
        for line in _CUTS[0].split(body)
        for piece in _cut(line, size if _fits(line, size) else room)
    )
    for n, rows in enumerate(_joined(lines, room, headings)):
        if _fits(rows, room):
            yield f"{head}{rows.rstrip()}{closing}\n\n"
        else:
            yield from [f"{head}{block.closing}\n\n", rows] if n == 0 else [rows]


def _cut(text: str, size: int, level: int = 0) -> Iterator[str]:
    if _fits(text, size):
        yield text
    elif level == len(_CUTS):
        yield from (text[start : start + size] for start in range(0, len(text), size))
    else:
        for part in _CUTS[level].split(text):
            yield from _cut(part, size, level + 1)


def _joined(pieces: Iterable[str], size: int, taken: int = 0) -> Iterator[str]:
    text = ""
    for piece in pieces:
        if text and taken + len(text) + len(piece.rstrip()) > size:
            yield text
            text, taken = "", 0
        text += piece
    if text:
        yield text


def _fits(text: str, size: int) -> bool:
    return len(text.rstrip()) <= size
