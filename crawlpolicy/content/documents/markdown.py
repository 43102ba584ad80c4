"""The main content of a page as Markdown."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.anchors import Anchor
from crawlpolicy.content.documents.main_content import ancestors, main_content
from crawlpolicy.content.documents.metadata import Metadata, metadata_of
from crawlpolicy.content.html.parse import MAX_LINK_BYTES, flatten_depths, parse_whole_html
from crawlpolicy.urls import is_web, resolve

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_HTML_BYTES = 16 * 1024 * 1024

_BLOCKS = "ul, ol, pre, h1, h2, h3, h4, h5, h6"
_SMALL_NUMBER = re.compile(r"\s*[0-9]{1,2}\s*")
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?)([\w+#-]+)")
_NO_LANGUAGE = ("none", "default", "text", "plain", "plaintext")
_DESTINATION = re.compile(r"(?<=\]\()[^\s()]+(?=\))")
# Code is matched only to be passed over. Within a word, or after one, these marks mean nothing.
_NEEDLESS_ESCAPE = re.compile(
    r"(?<=[^\W_])\\(?P<mark>[-+=]|[._](?=[^\W_]))|\\.|(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)",
    re.DOTALL,
)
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
    roots = main_content(tree, select, drop)
    links: set[str] = set()
    for root in roots:
        if not title and (heading := root.css_first("h1")):
            title = heading.text()
        # The converter leaves out what lies too deep for it.
        flatten_depths(root)
        _tidy_tables(root)
        _flatten_code(root)
        _redact_text(root, redact)
        links |= _resolve_links(root, base, redact)
    text = redact("\n\n".join(filter(None, (_convert(root.html or "") for root in roots))))
    bare = _DESTINATION.sub(lambda m: m[0].partition("#")[0] if m[0] in links else m[0], text)
    return Markdown(redact(title), text, bare, metadata)


def _convert(html: str) -> str:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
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
    text = (convert(html, options).content or "").strip("\n")
    # A search of the files for `utf-8` or `max_depth` should find them.
    return _NEEDLESS_ESCAPE.sub(lambda found: found["mark"] or found[0], text)


def _tidy_tables(root: "LexborNode") -> None:
    # Each column that a cell spans is written out, and `colspan=1000` only means "all of them".
    for cell in root.css("[colspan]"):
        if not _SMALL_NUMBER.fullmatch(cell.attrs.get("colspan") or ""):
            del cell.attrs["colspan"]
    # One row of lists, headings or code is a layout, whose blocks a Markdown cell would crush.
    for table in reversed(root.css("table")):
        if table.mem_id != root.mem_id and len(table.css("tr")) == 1 and table.css_first(_BLOCKS):
            for part in table.css("caption, td, th"):
                part.insert_after("\n")
            table.unwrap_tags(["caption", "thead", "tbody", "tr", "td", "th"], delete_empty=True)
            table.unwrap()


def _flatten_code(root: "LexborNode") -> None:
    """Leave each code block its text and its language, and none of the highlighter's tags."""
    for block in reversed(root.css("pre")):
        language = _language_of(block)
        for line_break in block.css("br"):
            line_break.replace_with("\n")
        label = f' class="language-{language}"' if language else ""
        block.inner_html = f"<code{label}>{escape(block.text(), quote=False)}</code>"
        if "class" in block.attrs:
            del block.attrs["class"]


def _language_of(block: "LexborNode") -> str:
    for node in (*block.css("code")[:1], block, *islice(ancestors(block), 2)):
        named = node.attrs.get("data-language") or node.attrs.get("data-lang")
        if found := _LANGUAGE.search(f"lang-{named}" if named else node.attrs.get("class") or ""):
            return "" if found[1] in _NO_LANGUAGE else found[1]
    return ""


def _redact_text(root: "LexborNode", redact: Callable[[str], str]) -> None:
    """Redact ahead of the converter, whose escapes would disguise a secret."""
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
        # Lazy loading keeps a placeholder in `src`.
        reference = (key == "src" and attributes.get("data-src")) or attributes.get(key)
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
