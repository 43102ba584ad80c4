"""The main content of a page as Markdown."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.main_content import main_content, remove
from crawlpolicy.content.documents.metadata import Metadata, metadata_of
from crawlpolicy.content.documents.rewrites import (
    code,
    formulas,
    headings,
    inline,
    layout,
    scripted,
    tabs,
)
from crawlpolicy.content.documents.rewrites.nodes import restore, without_stand_ins
from crawlpolicy.content.html.parse import MAX_LINK_BYTES, flatten_depths, parse_whole_html
from crawlpolicy.urls import is_web, resolve

if TYPE_CHECKING:
    from html_to_markdown import ConversionOptions
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_HTML_BYTES = 16 * 1024 * 1024

_DESTINATION = re.compile(r"\]\(([^\s()]+)(?=\))")
# Code is matched only to be passed over. Within a word, or after one, these marks mean nothing.
_NEEDLESS_ESCAPE = re.compile(
    r"(?=[\\`])(?:(?<=[^\W_])\\(?P<mark>[-+=]|[._](?=[^\W_]))|(?P<arrow>\\[-=]\\>)"
    r"|\\(?P<ampersand>&)(?!\\?#?\w+;)|(?<!\\)(?P<starts_block>\\[-+=.)])|\\.|(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`))",
    re.DOTALL,
)
_PAST_LINE_START = re.compile(r"[^\W\d_]|`")
_ENDS_A_DESTINATION = {ord(mark): f"%{ord(mark):02X}" for mark in "() |`\\"}


@dataclass(frozen=True, slots=True)
class Markdown:
    """A converted page. `without_fragments` is the form of its text that is hashed."""

    title: str
    text: str
    # Generators renumber their anchors with each build, which is no change to the page.
    without_fragments: str
    metadata: Metadata
    anchors: Sequence[Anchor] = ()


def to_markdown(
    url: str,
    body: bytes,
    content_type: str,
    *,
    select: Sequence[str],
    drop: Sequence[str],
    redact: Callable[[str], str],
    extract: str = "auto",
) -> Markdown | None:
    """Return None for a page past the limits."""
    tree = parse_whole_html(body, content_type) if len(body) <= MAX_HTML_BYTES else None
    if tree is None:
        return None
    heading = tree.css_first("title:not(svg *)")
    title = heading.text().strip() if heading else ""
    declared = tree.css_first("base[href]")
    base = (declared and resolve(declared.attrs.get("href") or "", url)) or url
    # Each link is written out in full, so a long base multiplies the page.
    if len(base) * len(tree.css("a, img")) > MAX_LINK_BYTES:
        return None
    metadata = metadata_of(tree, base)
    _prepare(tree, drop)
    roots = main_content(tree, select, (), extract)
    links: set[str] = set()
    anchors: list[Anchor] = []

    def clean(text: str) -> str:
        return redact(without_stand_ins(text))

    for root in roots:
        # The converter leaves out what lies too deep for it.
        flatten_depths(root)
        inline.remove_controls(root)
        inline.remove_source_links(root)
        if not title and (heading := root.css_first("h1")):
            title = heading.text()
        inline.spell_raised_code(root)
        code.flatten_code(root)
        layout.undo_layout(root)
        inline.collapse_inline_code(root)
        _redact_text(root, clean)
        headings.number_headings(root, anchors)
        formulas.write_formulas(root)
        inline.mark_raised_text(root)
        links |= _resolve_links(root, base, clean)
    text = "\n\n".join(filter(None, (_convert(root.html or "") for root in roots)))
    text, anchors = headings.written_headings(text, anchors)
    text = redact(restore(text))
    anchors = [Anchor(n, redact(words), name and redact(name)) for n, words, name in anchors]
    bare = _DESTINATION.sub(lambda m: m[0].partition("#")[0] if m[1] in links else m[0], text)
    return Markdown(redact(title), text, bare, metadata, anchors)


def _prepare(tree: "LexborHTMLParser", drop: Sequence[str]) -> None:
    """Make the rewrites that need what the choice of the main content removes."""
    scripted.place_streamed_content(tree)
    # The user's selectors name the page as the site wrote it.
    for selector in drop:
        remove(tree.css(selector))
    scripted.decode_addresses(tree)
    scripted.load_images(tree)
    headings.note_anchors(tree)
    formulas.find_formulas(tree)
    tabs.label_panels(tree)
    inline.spell_checkboxes(tree)


@cache
def _options() -> "ConversionOptions":
    from html_to_markdown import ConversionOptions, PreprocessingOptions

    return ConversionOptions(
        escape_asterisks=True,
        escape_underscores=True,
        escape_misc=True,
        autolinks=False,
        bullets="-",
        compact_tables=True,
        extract_metadata=False,
        # Tabs and accordions hide text that a reader reaches with a click.
        hidden_content="reachable",
        preprocessing=PreprocessingOptions(enabled=False),
    )


def _convert(html: str) -> str:
    from html_to_markdown import convert

    text = (convert(html, _options()).content or "").strip("\n")
    # A search of the files for `utf-8` or `max_depth` should find them.
    return _NEEDLESS_ESCAPE.sub(_unescaped, text)


def _unescaped(found: re.Match[str]) -> str:
    kind = found.lastgroup
    if kind is None or kind == "ticks":
        return found[0]
    if kind == "starts_block":
        before = found.string[max(0, found.start() - 40) : found.start()].rpartition("\n")[2]
        if not _PAST_LINE_START.search(before):
            return found[0]
    return found[0].replace("\\", "")


def _redact_text(root: "LexborNode", redact: Callable[[str], str]) -> None:
    """Redact ahead of the converter, whose escapes would disguise a secret."""
    for node in root.css("[title]"):
        node.attrs["title"] = redact(node.attrs.get("title") or "")
    whole = root.text()
    if redact(whole) == whole:
        return
    for node in list(root.traverse(include_text=True)):
        if (text := node.text_content) and (redacted := redact(text)) != text:
            node.replace_with(redacted)


def _resolve_links(root: "LexborNode", base: str, redact: Callable[[str], str]) -> set[str]:
    """Make each address absolute, or remove it if no reader could follow it. Return them all."""
    links = set()
    for node in root.css("a, img"):
        attributes = node.attributes
        key = "href" if node.tag == "a" else "src"
        reference = attributes.get(key)
        if key == "href" and not node.text().strip() and node.css_first("img") is None:
            reference = None
        target = None if reference is None else resolve(redact(reference), base)
        alt = redact(attributes.get("alt") or "")
        for name in attributes:
            del node.attrs[name]
        if target and (is_web(target) or target.startswith(("mailto:", "tel:", "ftp:"))):
            node.attrs[key] = target = target.translate(_ENDS_A_DESTINATION)
            node.attrs["alt"] = alt
            links.add(target)
        elif key == "src":
            node.replace_with(alt)
    return links
