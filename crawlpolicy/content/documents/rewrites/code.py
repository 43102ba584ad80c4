"""Code blocks as a reader would copy them, without a highlighter's tags and line numbers."""

import re
from collections.abc import Iterator
from html import escape
from itertools import islice
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.main_content import ancestors
from crawlpolicy.content.documents.rewrites.nodes import attribute, below, children, replace

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?)([\w+#-]+)")
# Some highlighters give the language as a class of its own, among classes that name none.
_BARE_LANGUAGE = re.compile(
    r"(?:^|\s)(bash|c|cpp|csharp|css|go|html|java|javascript|js|json|php|python|r|ruby|rust|sh"
    r"|shell|sql|toml|typescript|xml|yaml)(?!\S)"
)
_NO_LANGUAGE = ("none", "default", "text", "plain", "plaintext")
_GUTTER = (
    ':is([class*="lineno" i], [class*="linenum" i], [class*="line-num" i], [class*="line_num" i], '
    '[class*="line-no"], [class*="gutter"], [class*="-nums"], .blob-num, .hljs-ln-numbers, .ln, '
    '.lnt, .lnr, .gl, [data-line-number], [data-nosnippet], [aria-hidden="true"], .select-none, '
    '[style*="user-select"])'
)
_NUMBERS = re.compile(r"[\d\s.:|]*")
_LINES = (
    "div, p, li, tr, .line, .code-line, .token-line, .cm-line, .giallo-l, [data-line], "
    "pre.CodeMirror-line"
)
_NOT_COPIED = ".boring, .copy-button, .copybtn, .line-numbers-rows"
_WITHOUT_PRE = (
    ":is(.cm-content, .CodeMirror-code, .enlighter, .w3-code, code:has(> .line, > .code-line), "
    'code[style*="white-space"]:has(br)):not(pre *, p *)'
)


def flatten_code(root: "LexborNode") -> None:
    """Leave each code block its text and its language."""
    for block in root.css("pre:not(pre *):has(*)"):
        for node in below(block, _NOT_COPIED):
            node.decompose(recursive=False)
        for node in below(block, f"{_GUTTER}:not(code, pre)"):
            if _NUMBERS.fullmatch(node.text()):
                node.decompose(recursive=False)
    for table in reversed(below(root, "table:not(pre *)")):
        _unwrap_numbered(table)
    for node in reversed(below(root, _WITHOUT_PRE)):
        replace(node, f"<pre>{_code(node, _language_of(node))}</pre>")
    for block in reversed(root.css("pre")):
        block.inner_html = _code(block, _language_of(block))
        if "class" in block.attrs:
            del block.attrs["class"]


def _unwrap_numbered(table: "LexborNode") -> None:
    """Undo a table that only sets line numbers beside code."""
    first = table.css_first("td")
    if first is None or not _NUMBERS.fullmatch(first.text()):
        return
    rows = [cells for row in table.css("tr") if len(cells := children(row)) > 1]
    is_gutter = first.css_first(_GUTTER) or (len(rows) == 1 and first.css_first("pre"))
    if not (rows and is_gutter):
        return
    if not all(len(cells) == 2 and _NUMBERS.fullmatch(cells[0].text()) for cells in rows):
        return
    blocks = [cells[1].css_first("pre") or cells[1] for cells in rows]
    language = _language_of(blocks[0]) or _language_of(table)
    text = "\n".join(_text_of(block).removesuffix("\n") for block in blocks)
    titles = (node.text() for node in table.css("caption, th:only-child"))
    html = "".join(f"<p>{escape(title)}</p>" for title in titles)
    html += f'<pre><code class="language-{language or "none"}">{escape(text)}</code></pre>'
    # HTML that is parsed inside a table loses its blocks, so a cell parses it.
    first.inner_html = html
    for node in children(first):
        table.insert_before(node)
    table.decompose(recursive=False)


def _code(block: "LexborNode", language: str) -> str:
    label = f' class="language-{language}"' if language else ""
    return f"<code{label}>{escape(_text_of(block), quote=False)}</code>"


def _text_of(block: "LexborNode") -> str:
    for line_break in block.css("br"):
        line_break.replace_with("\n")
    lines = {node.mem_id for node in below(block, _LINES)} if children(block) else set()
    text = "".join(_lines_of(block, lines)) if lines else block.text()
    return text.replace("\xa0", " ").replace("\u200b", "")


def _lines_of(node: "LexborNode", lines: set[int]) -> Iterator[str]:
    """An element that is a line ends with one line break, whether or not the page has it."""
    line_is_open = text_is_open = False
    for child in node.iter(include_text=True):
        is_line = child.mem_id in lines
        text = child.text_content or "".join(_lines_of(child, lines) if child.first_child else ())
        if not (text or is_line):
            continue
        if (is_line and text_is_open) or (line_is_open and (is_line or text[0] != "\n")):
            yield "\n"
        yield text
        line_is_open = is_line and not text.endswith("\n")
        text_is_open = not is_line and bool(text.rpartition("\n")[2].strip())


def _language_of(block: "LexborNode") -> str:
    nodes = (*block.css("code")[:1], block, *islice(ancestors(block), 2))
    for node in nodes:
        named = attribute(node, "data-language", "data-lang", "data-enlighter-language")
        if found := _LANGUAGE.search(f"lang-{named}" if named else attribute(node, "class")):
            return "" if found[1] in _NO_LANGUAGE else found[1]
    found = _BARE_LANGUAGE.search(" ".join(attribute(node, "class") for node in nodes[:-2]))
    return found[1] if found else ""
