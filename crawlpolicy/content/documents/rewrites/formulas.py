"""Formulas as their TeX, once: `$x$` in a line, and `$$x$$` on its own."""

import re
from html import escape
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.rewrites.nodes import (
    attribute,
    below,
    children,
    protect,
    replace,
    words,
)
from crawlpolicy.content.html.parse import flatten_depths

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_MARK = "data-crawlpolicy-tex"
# These hold a formula several times: for the eye, for a screen reader and as its source.
_RENDERED = ".katex-display, .katex, mjx-container, .mwe-math-element"
_SOURCE = 'script[type^="math/tex"]'
_SOURCE_RENDERED = (
    ".MathJax_Preview, .MathJax, .MathJax_Display, .MathJax_CHTML, .MJXc-display, .MathJax_SVG, "
    ".MathJax_SVG_Display"
)
_IMAGES = "img:is(.latex, .math, .tex, .ql-img-inline-formula, div.math *)[alt]"
_DISPLAYED = '.katex-display, [display="block"], [display="true"], [type*="mode=display"]'
_TYPESETTERS = (
    'script:is([src*="mathjax" i], [src*="katex" i], [id*="mathjax" i], [type*="mathjax" i])'
)
_ANY_FORMULA = (
    'math, mjx-container, [class*="tex"]:is(.katex, .latex, .tex, .arithmatex), [class*="math"], '
    f"img.ql-img-inline-formula, {_SOURCE}, {_TYPESETTERS}"
)
_DELIMITED = re.compile(
    r"\\\((?P<inline>(?:(?!\\\().)+?)\\\)|\\\[(?P<display>(?:(?!\\\[).)+?)\\\]"
    r"|\$\$(?P<dollars>[^$]+)\$\$"
    # Two prices in a sentence are no formula.
    r"|\$(?=[^$\n]*[\\^_])(?P<dollar>[^\s$](?:[^$\n]*[^\s$])?)\$(?!\d)",
    re.DOTALL,
)
_STARTS_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|\](?=\()")
_MATHML = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "semantics": "{}",
    "mphantom": "",
}


def find_formulas(tree: "LexborHTMLParser") -> None:
    """Leave each formula as one marked element that holds its TeX."""
    if not tree.css_first(_ANY_FORMULA):
        return
    if tree.css_first(_SOURCE):
        for node in tree.css(_SOURCE_RENDERED):
            node.decompose(recursive=False)
    for selector in (_RENDERED, f"math, {_SOURCE}, {_IMAGES}"):
        for node in tree.css(f":is({selector}):not(:is({selector}, pre) *)"):
            if tex := _tex_of(node):
                _put(node, _marked(tex, displayed=node.css_first(_DISPLAYED) is not None))
    # These are still to be typeset in the browser.
    holders = "body" if tree.css_first(_TYPESETTERS) else ":is(.math, .arithmatex)"
    for holder in tree.css(f"{holders}:not({holders} *)"):
        for node in list(holder.traverse(include_text=True)):
            text = node.text_content or ""
            if ("\\" in text or "$" in text) and _DELIMITED.search(text) and _is_prose(node):
                _put(node, _with_marks(text))


def write_formulas(root: "LexborNode") -> None:
    in_cells = {node.mem_id for node in root.css(f"table [{_MARK}]")}
    for node in reversed(below(root, f"[{_MARK}]")):
        fence = "$$" if attribute(node, _MARK) == "display" else "$"
        # A space means nothing to TeX, and keeps a Markdown reader from seeing a tag or a link.
        tex = _STARTS_MARKUP.sub(r"\g<0> ", words(node))
        if node.mem_id in in_cells:
            tex = tex.replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip()
        text = protect(f"{fence}{tex}{fence}")
        replace(node, f"<p>{text}</p>" if fence == "$$" else text)


def _tex_of(node: "LexborNode") -> str:
    if node.tag == "script":
        return node.text().strip().removeprefix("% <![CDATA[").removesuffix("%]]>")
    if node.tag == "img":
        return attribute(node, "alt")
    if source := node.css_first('annotation[encoding*="tex" i]'):
        return source.text()
    if math := node.css_first("math"):
        flatten_depths(math)
        return attribute(math, "alttext") or _from_mathml(math)
    source = node.css_first("[data-latex], img[alt]")
    return attribute(source, "data-latex", "alt") if source else ""


def _from_mathml(node: "LexborNode") -> str:
    parts = list(map(_from_mathml, children(node)))
    if not parts:
        text = words(node).strip("\u2061\u2062\u2063").replace("{", r"\{").replace("}", r"\}")
        return rf"\text{{{text}}}" if node.tag == "mtext" and text else text
    form = _MATHML.get(node.tag or "")
    if form is not None:
        return form.format(*parts, "", "")
    match node.tag:
        case "msqrt":
            return rf"\sqrt{{{' '.join(parts)}}}"
        case "mfenced":
            left, right = attribute(node, "open") or "(", attribute(node, "close") or ")"
            return f"{left}{', '.join(parts)}{right}"
        case "mtable":
            return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
        case "mtr":
            return " & ".join(parts)
    return " ".join(filter(None, parts))


def _is_prose(text: "LexborNode") -> bool:
    node = text.parent
    while node is not None and node.is_element_node:
        if node.tag in ("pre", "code", "script", "style", "textarea") or _MARK in node.attrs:
            return False
        node = node.parent
    return True


def _with_marks(text: str) -> str:
    html, end = "", 0
    for found in _DELIMITED.finditer(text):
        kind = found.lastgroup or ""
        html += escape(text[end : found.start()])
        html += _marked(found[kind], displayed=kind in ("display", "dollars"))
        end = found.end()
    return html + escape(text[end:])


def _marked(tex: str, *, displayed: bool) -> str:
    # A comment would swallow the rest of a formula that is written on one line.
    tex = re.sub(r"(?<!\\)%.*\n", " ", tex)
    return f'<span {_MARK}="{"display" if displayed else "inline"}">{escape(tex)}</span>'


def _put(node: "LexborNode", html: str) -> None:
    from selectolax.lexbor import LexborHTMLParser

    node.insert_before(LexborHTMLParser(f"<span>{html}</span>").css("span")[0])
    node.decompose(recursive=False)
