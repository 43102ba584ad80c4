"""The styles, scripts, images and fonts that a browser loads with a page, each with its type."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING

from crawlpolicy.urls import split_origin

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode


class AssetType(StrEnum):
    """What a file is loaded as, which decides the headers that a browser sends for it."""

    STYLE = "style"
    SCRIPT = "script"
    MODULE = "module"
    IMAGE = "image"
    FONT = "font"


Reference = tuple[AssetType, str]

SRCSET_URL = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*)")

_IMAGES = ("apng", "avif", "bmp", "gif", "ico", "jpeg", "jpg", "jxl", "png", "svg", "webp")
_BY_EXTENSION = {
    "css": AssetType.STYLE,
    "js": AssetType.SCRIPT,
    "mjs": AssetType.MODULE,
    **dict.fromkeys(_IMAGES, AssetType.IMAGE),
    **dict.fromkeys(("otf", "ttf", "woff", "woff2"), AssetType.FONT),
}
_BY_REL = {
    "stylesheet": AssetType.STYLE,
    "modulepreload": AssetType.MODULE,
    "icon": AssetType.IMAGE,
    "apple-touch-icon": AssetType.IMAGE,
}
_ELEMENTS = 'link[href], link[imagesrcset], script, style, img, picture source, [style*="url(" i]'
_ELEMENTS += ', video[poster], input[type="image" i]'
# Lazy loaders keep the real address in a data- attribute.
_IMAGE_ATTRIBUTES = ("src", "data-src", "data-lazy-src", "poster")
_SRCSET_ATTRIBUTES = ("srcset", "data-srcset", "data-lazy-srcset", "imagesrcset")

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
# Comments and strings are matched too, so that a url() inside one is passed over.
_CSS_TOKEN = re.compile(
    rf"/\*.*?(?:\*/|\Z)|(?P<rule>@import|@font-face|@namespace|image-set\()|(?P<end>[;}}])"
    rf"|url\(\s*+(?P<url>{_STRING}|(?:[^()\s\\]|\\.)*+)\s*\)|(?:format|type)\([^()]*+\)"
    rf"|(?P<string>{_STRING})",
    re.IGNORECASE | re.DOTALL,
)
_CSS_ESCAPE = re.compile(r"\\(?:([\da-fA-F]{1,5})\s?|(.))", re.DOTALL)
_OBSOLETE_FONT = re.compile(r"\.(?:eot|svg)(?:[?#]|$)", re.IGNORECASE)
_IMPORT = re.compile(r"""(?:\bfrom|\bimport)\s*+["']((?:\.{0,2}/|https?://)[^"'\s]++)["']""")
_MAPPED = re.compile(r':\s*+"((?:\.{0,2}/|https?://)[^"\s]++)(?<!/)"')
_SCRIPT_IN_STRING = re.compile(r"""["'](https?://[^"'\s?]++(?<=\.js)(?:\?[^"'\s]*+)?)["']""")


def type_by_extension(url: str) -> AssetType | None:
    path = split_origin(url)[1].partition("?")[0]
    return _BY_EXTENSION.get(path.rpartition(".")[2].lower())


def assets_in_page(tree: "LexborHTMLParser") -> Iterator[Reference]:
    for node in tree.css(_ELEMENTS):
        values = {name: value or "" for name, value in node.attributes.items()}
        yield from assets_in_css(values.get("style", ""))
        if node.tag == "style":
            yield from assets_in_css(node.text())
        elif node.tag == "script":
            yield from _of_script(node, values)
        elif node.tag == "link":
            yield from _of_link(values)
        elif node.tag == "video":
            yield AssetType.IMAGE, values.get("poster", "")
        elif node.tag in ("img", "source", "input"):
            yield from _images(values)


def assets_in_css(text: str) -> Iterator[Reference]:
    rule, in_font_face = "", False
    for token in _CSS_TOKEN.finditer(text):
        if token["rule"]:
            rule = token["rule"].lower()
            in_font_face |= rule == "@font-face"
        elif token["end"]:
            rule, in_font_face = "", in_font_face and token["end"] == ";"
        elif written := token["url"] or (rule in ("@import", "image-set(") and token["string"]):
            url = _CSS_ESCAPE.sub(_unescaped, written[1:-1] if written[0] in "\"'" else written)
            if rule == "@import":
                yield AssetType.STYLE, url
            elif in_font_face and not _OBSOLETE_FONT.search(url):
                yield AssetType.FONT, url
            elif not in_font_face and rule != "@namespace":
                yield AssetType.IMAGE, url


def assets_in_module(text: str) -> Iterator[Reference]:
    return ((AssetType.MODULE, url) for url in _IMPORT.findall(text))


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else escape[2]


def _of_script(node: "LexborNode", values: dict[str, str]) -> Iterator[Reference]:
    kind = values.get("type", "").strip().lower()
    if "nomodule" in values or kind == "application/ld+json":
        return
    if "src" in values:
        yield AssetType.MODULE if kind == "module" else AssetType.SCRIPT, values["src"]
        return
    text = node.text().replace("\\/", "/")
    if kind == "importmap":
        yield from ((AssetType.MODULE, url) for url in _MAPPED.findall(text))
        return
    if kind == "module":
        yield from assets_in_module(text)
    # A loader, such as WordPress's for emoji, has its script's address in its settings.
    yield from ((AssetType.SCRIPT, url) for url in _SCRIPT_IN_STRING.findall(text))


def _of_link(values: dict[str, str]) -> Iterator[Reference]:
    rels, loaded_as = values.get("rel", "").lower().split(), values.get("as", "").lower()
    href = values.get("href", "")
    yield from ((_BY_REL[rel], href) for rel in rels if rel in _BY_REL)
    if "preload" in rels and loaded_as in list(AssetType):
        yield AssetType(loaded_as), href
        yield from _images(values)


def _images(values: dict[str, str]) -> Iterator[Reference]:
    urls = [values[name] for name in _IMAGE_ATTRIBUTES if name in values]
    for name in _SRCSET_ATTRIBUTES:
        urls += [url.rstrip(",") for url in SRCSET_URL.findall(values.get(name, ""))]
    return ((AssetType.IMAGE, url) for url in urls)
