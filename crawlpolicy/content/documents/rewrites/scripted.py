"""What a page's scripts would do on loading: place streamed content, load images, decode text."""

import re
from itertools import islice
from typing import TYPE_CHECKING

from crawlpolicy.content.documents.rewrites.nodes import attribute, following

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_REACT_CALL = re.compile(r"""\$R[CRS]\(\s*["']([^"']+)["']\s*,\s*["']([^"']+)["']""")
# Segments within segments are copied once for each level.
_MAX_COPIED = 32_000_000
_PROTECTED_LINK = "/cdn-cgi/l/email-protection"
_HEX = re.compile(r"(?:[0-9a-fA-F]{2}){2,}")
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-lazyload")
_LAZY_SETS = ("data-srcset", "data-lazy-srcset")


def place_streamed_content(tree: "LexborHTMLParser") -> None:
    """React sends a placeholder first, and the content later in a hidden segment."""
    segments = tree.css('[hidden][id*="S:"], [hidden] > [id*="S:"]:not([hidden])')
    if not segments:
        return
    places = {node.id: node for node in tree.css("template[id]")}
    named: dict[str, str] = {}
    for script in tree.css("script"):
        for first, second in _REACT_CALL.findall(script.text()):
            named |= {first: second, second: first}
    # Inserting copies a node, so a segment gets the later segments before it is placed itself.
    copied = 0
    for segment in reversed(segments):
        name = segment.id or ""
        names = (named.get(name), name.replace("S:", "B:"), name.replace("S:", "P:"))
        place = next((places.pop(n) for n in names if n in places), None)
        if place is None:
            continue
        copied += len(segment.html or "")
        if copied > _MAX_COPIED:
            return
        if "B:" in (place.id or ""):
            _remove_placeholder(place)
        for child in list(segment.iter(include_text=True)):
            place.insert_before(child)
        segment.decompose(recursive=False)


def _remove_placeholder(place: "LexborNode") -> None:
    depth = 1
    for node in following(place):
        mark = node.comment_content or ""
        depth += mark.startswith("$") - (mark == "/$")
        if not depth:
            return
        if "S:" not in (node.id or "" if node.is_element_node else "") and node.tag != "script":
            node.decompose(recursive=False)


def decode_addresses(tree: "LexborHTMLParser") -> None:
    """Cloudflare hides whatever looks like an email address, `widget@2.1.0` included."""
    for node in tree.css("[data-cfemail]"):
        if text := _decoded(attribute(node, "data-cfemail")):
            node.replace_with(text)
    for link in tree.css(f'a[href*="{_PROTECTED_LINK}#"]'):
        if address := _decoded(attribute(link, "href").partition("#")[2]):
            link.attrs["href"] = f"mailto:{address}"


def _decoded(digits: str) -> str:
    if not _HEX.fullmatch(digits):
        return ""
    key, *data = bytes.fromhex(digits)
    return bytes(byte ^ key for byte in data).decode(errors="replace")


def load_images(tree: "LexborHTMLParser") -> None:
    """Lazy loading keeps a placeholder in `src`, or nothing."""
    lazy = ", ".join(f"[{name}]" for name in (*_LAZY_SOURCES, *_LAZY_SETS))
    for image in tree.css(f'img:is({lazy}, :not([src]), [src=""], [src^="data:"])'):
        source = attribute(image, *_LAZY_SOURCES) or _first_of_set(image) or _fallback(image)
        if source:
            image.attrs["src"] = source


def _first_of_set(node: "LexborNode") -> str:
    candidates = attribute(node, *_LAZY_SETS, "srcset").split()
    return candidates[0].rstrip(",") if candidates else ""


def _fallback(image: "LexborNode") -> str:
    parent = image.parent
    if parent is not None and parent.tag == "picture" and (source := parent.css_first("source")):
        return _first_of_set(source)
    for node in islice(following(image), 2):
        if node.tag == "noscript" and (plain := node.css_first("img")):
            return attribute(plain, "src")
    return ""
