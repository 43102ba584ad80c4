"""Forgiving, streaming XML for sitemaps and feeds.

An XML parser stops at the first bare `&`, and a recovering one garbles the entries after it.
Here a document is cut into records, so that a fault stays inside its own. A DTD is never read.
"""

import re
from collections.abc import Iterable, Iterator
from html.entities import html5

MAX_RECORD = 1024 * 1024

_CDATA, _COMMENT = "<![CDATA[", "<!--"
_CLOSERS = {_CDATA: "]]>", _COMMENT: "-->"}
_OPENER = re.compile(r"<!(?:--|\[CDATA\[)")
_REFERENCE = re.compile(r"&(?:#([0-9]{1,7});|#[xX]([0-9a-fA-F]{1,6});|(\w{1,32};))?")
_XML_ENTITIES = ("amp;", "lt;", "gt;", "quot;", "apos;")


def flatten(chunks: Iterable[str]) -> Iterator[str]:
    """Drop comments and turn CDATA into escaped text, so that every `<` left starts a tag."""
    text, inside = "", ""
    for chunk in chunks:
        text += chunk
        parts, position = [], 0
        while marker := _next_marker(text, position, inside):
            start, end = marker
            parts.append(_as_text(text[position:start], inside))
            inside = "" if inside else text[start:end]
            position = end
        # A marker may lie across two chunks, so the last few characters wait for the next.
        held = max(position, len(text) - len(_CDATA))
        yield "".join(parts) + _as_text(text[position:held], inside)
        text = text[held:]
    yield _as_text(text, inside)


def _next_marker(text: str, position: int, inside: str) -> tuple[int, int] | None:
    if not inside:
        opener = _OPENER.search(text, position)
        return opener.span() if opener else None
    start = text.find(_CLOSERS[inside], position)
    return None if start < 0 else (start, start + len(_CLOSERS[inside]))


def _as_text(text: str, inside: str) -> str:
    if inside == _CDATA:
        return text.replace("&", "&amp;").replace("<", "&lt;")
    return "" if inside else text


def records(chunks: Iterable[str], start_tag: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Yield the name (the pattern's one group) of each start tag, and the text up to the next.

    The text before the first comes under the name "". A very long record loses its middle.
    """
    name, text = "", ""
    for chunk in chunks:
        *finished, name, text = [name, *start_tag.split(text + chunk)]
        yield from zip(finished[::2], finished[1::2], strict=True)
        if len(text) > MAX_RECORD:
            text = f"{text[: MAX_RECORD // 4]}<>{text[-MAX_RECORD // 4 :]}"
    yield name, text


def unescape(text: str) -> tuple[str, bool]:
    """Return the text that is meant, and whether it took a repair: a bare `&`, an HTML entity.

    Raises ValueError for a reference that has no meaning without a DTD.
    """
    if text.count("&") == text.count("&amp;"):
        return text.replace("&amp;", "&"), False
    repaired = False

    def character(reference: re.Match[str]) -> str:
        nonlocal repaired
        decimal, hexadecimal, name = reference.groups()
        if decimal or hexadecimal:
            code = int(decimal) if decimal else int(hexadecimal, 16)
            if not 0 < code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
                raise ValueError(f"{reference[0]} is no character")
            return chr(code)
        if name and name not in html5:
            raise ValueError(f"the entity {reference[0]} is unknown")
        repaired |= name not in _XML_ENTITIES
        return html5[name] if name else "&"

    return _REFERENCE.sub(character, text), repaired
