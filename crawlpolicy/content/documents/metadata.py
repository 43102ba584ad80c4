"""What a page says about itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from crawlpolicy.urls import is_web, resolve

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8}){0,5}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]{0,13}(?:Z|[+-][\d:]{2,5})?)?")
_JSON_LD_DATE = re.compile(r'"dateModified"\s*:\s*"([^"]{10,40})"')
_LANGUAGE_NAMES = ("content-language", "og:locale")
_DESCRIPTION_NAMES = ("description", "og:description", "twitter:description")
_MODIFIED_NAMES = ("article:modified_time", "og:updated_time", "datemodified", "dcterms.modified")


@dataclass(frozen=True, slots=True)
class Metadata:
    """Each field is None where the page does not say."""

    lang: str | None = None
    description: str | None = None
    modified: str | None = None
    canonical: str | None = None


def metadata_of(tree: "LexborHTMLParser", base: str) -> Metadata:
    metas: dict[str, str] = {}
    for meta in tree.css("meta[content]"):
        given = meta.attributes
        for key in ("name", "property", "itemprop", "http-equiv"):
            if (name := given.get(key)) and (content := (given["content"] or "").strip()):
                metas.setdefault(name.lower(), content)
    declared = tree.root.attributes.get("lang") if tree.root else None
    languages = map(language_tag, [declared, *map(metas.get, _LANGUAGE_NAMES)])
    link = tree.css_first("link[rel~=canonical i][href]")
    canonical = resolve(link.attributes["href"] or "", base) if link else None
    return Metadata(
        lang=next(filter(None, languages), None),
        description=next(filter(None, map(metas.get, _DESCRIPTION_NAMES)), None),
        modified=next(filter(None, map(iso_date, _dates(tree, metas))), None),
        canonical=canonical.partition("#")[0] if canonical and is_web(canonical) else None,
    )


def language_tag(text: str | None) -> str | None:
    tag = (text or "").strip().replace("_", "-")
    return tag if _LANGUAGE.fullmatch(tag) else None


def iso_date(text: str | None) -> str | None:
    """Return the ISO 8601 date, with or without a time, that a text starts with."""
    found = _DATE.match((text or "").strip())
    try:
        return (
            f"{date.fromisoformat(found[0][:10])}{found[0][10:].replace(' ', 'T')}"
            if found
            else None
        )
    except ValueError:
        return None


def _dates(tree: "LexborHTMLParser", metas: dict[str, str]) -> Iterator[str | None]:
    yield from map(metas.get, _MODIFIED_NAMES)
    for script in tree.css('script[type="application/ld+json"]'):
        yield from _JSON_LD_DATE.findall(script.text())
    for node in tree.css("time[itemprop=dateModified], time.updated"):
        yield node.attributes.get("datetime")
