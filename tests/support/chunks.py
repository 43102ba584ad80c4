"""What must hold of any page's chunks."""

import re
from urllib.parse import unquote

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawlpolicy.content.documents.chunks import chunks_of
from crawlpolicy.content.documents.convert import make_document

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def convert(html, url="https://site.test/page", size=2000):
    """Return the page's document and its chunks."""
    made = make_document(url, html, "text/html", select=(), drop=(), redact=str)
    return made, chunks_of(url, made.title, made.content, "page.md", made.anchors, size)


def missing_anchors(html, chunks):
    nodes = LexborHTMLParser(html).css("[id], a[name]")
    known = {node.attributes.get(key) for node in nodes for key in ("id", "name")}
    return {unquote(chunk.url.partition("#")[2]) for chunk in chunks} - known - {""}


def lost_text(document, chunks):
    """Return the first text of the rendered Markdown that the chunks do not hold, in order."""
    markdown = document.content.decode().split("---\n", 2)[2]
    shown = LexborHTMLParser(_MARKDOWN.render(markdown)).text(separator=" ")
    held, at = "".join(chunk.text for chunk in chunks), 0
    for word in re.findall(r"[^\W_]+", shown):
        if (at := held.find(word, at)) < 0:
            return word
        at += len(word)
    return None
