"""Where each XML format keeps an entry's URL: sitemaps, indexes, RSS and Atom."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

# A quoted value may hold a ">".
_ATTRIBUTES = r"""(?:\s(?:"[^"<]*"|'[^'<]*'|[^<>])*+)?"""
_ATTRIBUTE = re.compile(r"""\s([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_LINK = re.compile(rf"<(?:[\w.-]+:)?link{_ATTRIBUTES}>")
_LASTMOD = re.compile(r"<(?:[\w.-]+:)?lastmod\s*>([^<]*)</")
_BARE_URL = re.compile(r"\s*(https?://[^<]*)</")


@dataclass(frozen=True, slots=True)
class Format:
    """An XML format: `start_tag` begins an entry, and `url_in` finds its URL, still escaped."""

    start_tag: re.Pattern[str]
    url_in: Callable[[str], str | None]


def _start_tag(prefix: str, names: str) -> re.Pattern[str]:
    return re.compile(f"<{prefix}({names}){_ATTRIBUTES}>")


def _element(prefix: str, name: str) -> re.Pattern[str]:
    # Without its end tag an element may be half a URL.
    return re.compile(f"<{prefix}{name}{_ATTRIBUTES}>([^<]*)</")


def _sitemap(prefix: str) -> Format:
    loc = _element(prefix, "loc")

    def url_in(entry: str) -> str | None:
        if "<image" in entry:  # In a default namespace, an image's <loc> has no prefix either.
            entry = _without(entry, "image")
        found = loc.search(entry) or _BARE_URL.match(entry)
        return found[1] if found else None

    return Format(_start_tag(prefix, "url|sitemap"), url_in)


def _rss(prefix: str) -> Format:
    link, guid = _element(prefix, "link"), _element(prefix, "guid")

    def url_in(entry: str) -> str | None:
        entry = entry.partition("</item>")[0]
        if (found := link.search(entry)) and found[1].strip():
            return found[1]
        found = guid.search(entry)
        return found[1] if found and found[1].lstrip().startswith(("http:", "https:")) else None

    return Format(_start_tag(prefix, "item"), url_in)


def _atom(prefix: str) -> Format:
    link = re.compile(f"<{prefix}link{_ATTRIBUTES}>")

    def url_in(entry: str) -> str | None:
        entry = _without(entry.partition("</entry>")[0], "source")
        for values in map(_attributes, link.findall(_without(entry, "content"))):
            if values.get("rel", "alternate") == "alternate" and "href" in values:
                return values["href"]
        return None

    return Format(_start_tag(prefix, "entry"), url_in)


def alternates_in(entry: str) -> list[str]:
    """Return the URLs of an entry's hreflang links, still escaped."""
    links = map(_attributes, _LINK.findall(entry))
    return [link["href"] for link in links if "hreflang" in link and "href" in link]


def lastmod_in(entry: str) -> str:
    """Return an entry's date as an ISO day or a time in UTC, or "" if it has no valid one."""
    written = found[1].strip() if (found := _LASTMOD.search(entry)) else ""
    try:
        moment = datetime.fromisoformat(written)
        if len(written) <= len("2000-01-01"):
            return moment.date().isoformat()
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        return ""


def _attributes(tag: str) -> dict[str, str]:
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}


def _without(text: str, name: str) -> str:
    """Remove what the elements of this name hold."""
    first, *others = re.split(f"<{name}{_ATTRIBUTES}(?<!/)>", text)
    return first + "".join(other.partition(f"</{name}")[2] for other in others)


_BY_ROOT: Mapping[str, Callable[[str], Format]] = {
    "urlset": _sitemap,
    "sitemapindex": _sitemap,
    "rss": _rss,
    "RDF": _rss,
    "feed": _atom,
}
ROOT = re.compile(rf"<(?P<prefix>[\w.-]+:)?(?P<name>{'|'.join(_BY_ROOT)})[\s/>]")


def format_of(root: re.Match[str]) -> Format:
    """Entries share the root's prefix or have none, which leaves out <image:loc> and its like."""
    prefix = f"(?:{re.escape(root['prefix'])})?" if root["prefix"] else ""
    return _BY_ROOT[root["name"]](prefix)
