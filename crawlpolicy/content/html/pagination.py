"""The links by which a visitor pages through a list or a long article."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from crawlpolicy.urls import resolve

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_MARKED = ", ".join(
    (
        *(f'{tag}[href][rel~="{rel}" i]' for tag in ("a", "link") for rel in ("next", "prev")),
        'a[href][class*="page-numbers"]',
    )
)
_PAGE_IN_PATH = re.compile(r"/(?:comment-)?(?:page|pagina|seite)[/_-]?\d+(?:\.html?)?(?=/|$)")
_PAGE_PARAMETER = re.compile(
    r"(?:(?:.*[_-])?(?:c?paged?|pg|page_?(?:no|num|number))|start|offset)=\d+", re.IGNORECASE
)
_PAGE_SIZE = re.compile(r".*per[_-]?page=", re.IGNORECASE)
# These are page numbers only in a link whose text is a number: `?p=7` may also be a post.
_NUMBER_IN_PATH = re.compile(r"(?:/p/?|[/_-])\d{1,4}(?=(?:\.html?)?$)")
_NUMBER_PARAMETER = re.compile(r"p=\d+")
_DIGIT = re.compile(r"\d")


def pagination_in(tree: "LexborHTMLParser", url: str, base: str) -> Iterator[str]:
    """Yield the links that are marked as such, or differ from `url` only in a page number."""
    for node in tree.css(_MARKED):
        yield node.attributes["href"] or ""
    here = {flag: _without_page(url, is_numbered=flag) for flag in (False, True)}
    for node in tree.css("a[href]"):
        href = node.attributes["href"] or ""
        text = node.text(strip=True)
        is_numbered = text.isdecimal()
        if not (is_numbered or _DIGIT.search(href) or _DIGIT.search(url)):
            continue
        if (target := resolve(href, base)) and (
            _without_page(target, is_numbered=is_numbered) in (here[False], here[is_numbered])
        ):
            yield href


def _without_page(url: str, *, is_numbered: bool) -> tuple[str, frozenset[str]]:
    address, _, query = url.partition("#")[0].partition("?")
    address, count = _PAGE_IN_PATH.subn("", address.rstrip("/"))
    pairs = set(filter(None, query.split("&")))
    paging = {p for p in pairs if _PAGE_PARAMETER.fullmatch(p) and not _PAGE_SIZE.match(p)}
    if is_numbered and not (count or paging):
        paging = set(filter(_NUMBER_PARAMETER.fullmatch, pairs))
        address = address if paging else _NUMBER_IN_PATH.sub("", address)
    return address, frozenset(pairs - paging)
