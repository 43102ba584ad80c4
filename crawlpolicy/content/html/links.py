"""The links of a page, read in one pass and resolved as a browser resolves them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import islice
from urllib.parse import quote
from zlib import crc32

from frostwork import Item, Page
from frostwork.encoding import bom_encoding, codec_name, decode, detect_encoding

from crawlpolicy.content.assets import (
    SRCSET_URL,
    AssetType,
    Reference,
    assets_in_css,
    assets_in_module,
    assets_in_page,
)
from crawlpolicy.content.html.pagination import pagination_in
from crawlpolicy.content.html.parse import (
    MAX_ELEMENTS,
    MAX_LINK_BYTES,
    charset_of,
    parsable_length,
    parse_html,
)
from crawlpolicy.urls import is_web, resolve

_PREFIX = re.compile(r"\s*([\w*-]+)\s*:(.*)", re.DOTALL)
# These look like an agent's prefix, and `max-image-preview: none` is not `none`.
_TAKE_A_VALUE = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}

MAX_LINKS = 50_000

_NAVIGATION_RELS = {
    *("next", "prev", "previous", "first", "last", "up", "start", "top", "home"),
    *("index", "contents", "toc", "chapter", "section", "subsection", "appendix", "glossary"),
    *("help", "author", "copyright", "license"),
}
_EMBEDDED_RELS = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload"}
_NOFOLLOW = '[rel~="nofollow" i]'
_PLAIN = (
    f"a:not({_NOFOLLOW})::attr(href)",
    f"area:not({_NOFOLLOW})::attr(href)",
    "frame::attr(src)",
    "iframe::attr(src)",
    'link[rel~="alternate" i][hreflang]:not([type*="rss" i]):not([type*="atom" i])::attr(href)',
    # `rel=search` is a page unless it has a type, which makes it an OpenSearch description.
    'link[rel~="search" i]:not([type])::attr(href)',
)
_EMBEDDED = (
    *(f"{tag}::attr(src)" for tag in ("img", "script", "source", "video", "audio", "track")),
    *("embed::attr(src)", "video::attr(poster)", "object::attr(data)"),
    'input[type="image" i]::attr(src)',
)

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown", "*/*")
_HTML_START = re.compile(
    r"\s*<(?:!--|(?:!doctype html|html|head|body|title|script|style|iframe|h1|div|font|table|"
    r"a|b|br|p)[\s>])",
    re.IGNORECASE,
)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_SAFE_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"
# What such a reference means does not depend on the page's own file name or query.
_HAS_PATH = re.compile(r"(?:/|https?://|[\w.][^:]{0,200}$).{0,200}", re.ASCII)
_SHORT_PATH = 1000
_resolve_in_folder = lru_cache(maxsize=8192)(resolve)
_MARKUP = re.compile(rb"<script\b(?:[^<]++|<(?!/script))*+|<[^<>]*+>")
_REFRESH_URL = re.compile(r"""[\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_NOT_LINKS = ("javascript:", "data:", "about:", "blob:")


@dataclass(frozen=True, slots=True)
class Directives:
    """The robots directives of a page, from its meta tags and X-Robots-Tag headers."""

    noindex: bool
    nofollow: bool


def read_directives(
    headers: Iterable[str], metas: Iterable[tuple[str, str]], agent: str
) -> Directives:
    """Combine X-Robots-Tag values and meta (name, content) pairs. The strictest wins."""
    agent = agent.lower()
    lists = [*headers, *(text for name, text in metas if name.strip().lower() in ("robots", agent))]
    words = {word for text in lists for word in _words_for(agent, text.lower())}
    return Directives(
        noindex="noindex" in words or "none" in words,
        nofollow="nofollow" in words or "none" in words,
    )


def _words_for(agent: str, text: str) -> Iterator[str]:
    addressed = True
    for part in text.replace(";", ",").split(","):
        words = part
        if prefixed := _PREFIX.match(part):
            name, words = prefixed.groups()
            if name in _TAKE_A_VALUE:
                continue
            addressed = name in (agent, "robots", "*")
        if addressed and ":" not in words:
            yield from words.split()


@dataclass(frozen=True, slots=True)
class Links:
    """A page's links as distinct absolute URLs in document order, each in one of three groups."""

    plain: tuple[str, ...] = ()
    nofollow: tuple[str, ...] = ()
    embedded: tuple[str, ...] = ()
    pagination: tuple[str, ...] = ()
    """Read only for warming, as `assets` are. Both may repeat URLs of the three groups."""
    assets: Mapping[AssetType, tuple[str, ...]] = field(default_factory=dict)
    noindex: bool = False
    refresh: str | None = None
    truncated: bool = False
    digest: int = field(default=0, compare=False)
    """A checksum of the page."""
    text_digest: int = field(default=0, compare=False)
    """A checksum of the page without its tags and scripts, if its URL has parameters."""


def read_links(
    body: bytes,
    url: str,
    content_type: str,
    robots_tag: Sequence[str],
    *,
    agent: str,
    embedded: bool,
    fragments: bool,
    pagination: bool = False,
    assets: bool = False,
    loaded_as: AssetType | None = None,
) -> Links:
    """Read the response to `url`. `robots_tag` holds its X-Robots-Tag headers."""
    if not (body and is_html(content_type, body)):
        return Links(
            assets=_assets_of_file(body, url, content_type, loaded_as) if assets else {},
            noindex=read_directives(robots_tag, (), agent).noindex,
        )
    charset = charset_of(content_type)
    # The parser keeps each open tag. Counting is cheap, and few pages are this long.
    length = len(body)
    if length > 3 * MAX_ELEMENTS and body.count(b"<") > 2 * MAX_ELEMENTS:
        body = body[: parsable_length(body)]
    found, (base, meta_refresh) = _selectors(embedded).extract_with_navigation(body, url, charset)
    metas = zip(found.get_all("meta_names"), found.get_all("meta_contents"), strict=True)
    directives = read_directives(robots_tag, metas, agent)

    resolver = _Resolver(body, charset, url, base or url, fragments)
    refresh = resolver.take([meta_refresh.url] if meta_refresh and meta_refresh.url != url else [])
    # A refresh inside `noscript` is a link and no more: most visitors stay on the page.
    refreshes = [to[1] for text in found.get_all("refreshes") if (to := _REFRESH_URL.match(text))]
    links = resolver.take(_linked_as(_NAVIGATION_RELS, found) + found.get_all("plain") + refreshes)
    nofollow = resolver.take(found.get_all("nofollow"))
    if directives.nofollow:
        links, nofollow = (), links + nofollow
    read = Links(
        plain=refresh + links,
        nofollow=nofollow,
        embedded=resolver.take(_embedded_references(found)) if embedded else (),
        noindex=directives.noindex,
        refresh=refresh[0] if refresh else None,
        truncated=resolver.truncated or len(body) < length,
        digest=crc32(body),
        text_digest=crc32(_MARKUP.sub(b"", body)) if "?" in url or ";" in url else 0,
    )
    # A missing image may be answered with a page, which no browser reads.
    if loaded_as or not (pagination or assets):
        return read
    tree = parse_html(body, content_type)
    resolver = _Resolver(body, charset, url, base or url, fragments=False)
    return replace(
        read,
        pagination=resolver.take(list(pagination_in(tree, url, base or url))) if pagination else (),
        assets=_by_type(assets_in_page(tree), resolver) if assets else {},
        truncated=read.truncated or resolver.truncated,
    )


def _assets_of_file(
    body: bytes, url: str, content_type: str, loaded_as: AssetType | None
) -> dict[AssetType, tuple[str, ...]]:
    is_css = content_type.lower().startswith("text/css")
    if not (is_css or loaded_as is AssetType.MODULE):
        return {}
    encoding, start = bom_encoding(body[:8]) or (charset_of(content_type) or "UTF-8", 0)
    text = decode(body[start:], encoding)
    references = assets_in_css(text) if is_css else assets_in_module(text)
    return _by_type(references, _Resolver(b"", encoding, url, url, fragments=False))


def _by_type(
    references: Iterable[Reference], resolver: "_Resolver"
) -> dict[AssetType, tuple[str, ...]]:
    groups: dict[AssetType, list[str]] = {}
    for asset_type, reference in references:
        if reference.strip()[:1] not in ("", "#"):
            groups.setdefault(asset_type, []).append(reference)
    return {kind: urls for kind, group in groups.items() if (urls := resolver.take(group))}


def is_html(content_type: str, body: bytes) -> bool:
    """Trust the declared type, as a browser does, and look at the body only without one.

    A PDF or a ZIP archive, such as a Word file, is no page under any type.
    """
    if body.startswith((b"%PDF-", b"PK\x03\x04")):
        return False
    media_type = content_type.partition(";")[0].partition(",")[0].strip().lower()
    if media_type not in _UNKNOWN_TYPES:
        return media_type in _HTML_TYPES
    encoding, bom_length = bom_encoding(body[:8]) or ("UTF-8", 0)
    return _HTML_START.match(decode(body[bom_length:1024], encoding)) is not None


def redirect_target(location: bytes, url: str) -> str | None:
    """Return where a Location header leads from `url`, or None if it leads nowhere."""
    try:
        reference = location.decode()
    except UnicodeDecodeError:
        reference = quote(location, safe=bytes(range(128)))
    return resolve(reference, url) if reference.strip() else None


class _Resolver:
    """Resolves the references of one page, giving out each URL once and MAX_LINKS in all."""

    def __init__(
        self, body: bytes, charset: str | None, url: str, base: str, fragments: bool
    ) -> None:
        self._body = body
        self._charset = charset
        self._url = url
        self._base = base
        path = base.partition("#")[0].partition("?")[0]
        self._folder = (
            path[: path.rfind("/") + 1] if is_web(base) and len(path) < _SHORT_PATH else None
        )
        self._fragments = fragments
        self._codec: str | None = None
        self._seen: set[str] = set()
        self._bytes = 0
        self.truncated = False

    def take(self, references: list[str]) -> tuple[str, ...]:
        if not references:
            return ()
        if not self._fragments:
            references = [reference.partition("#")[0] for reference in references]
        distinct = dict.fromkeys(references)
        if self._base == self._url:
            distinct.pop("", None)
        room = max(MAX_LINKS - len(self._seen), 0)
        urls = tuple(islice(self._new_urls(distinct), room + 1))
        self.truncated |= len(urls) > room
        return urls[:room]

    def _new_urls(self, references: Iterable[str]) -> Iterator[str]:
        for reference in references:
            sent = reference if reference.isascii() else self._encode_query(reference)
            if self._folder and _HAS_PATH.fullmatch(sent):
                url = _resolve_in_folder(sent, self._folder)
            else:
                url = resolve(sent, self._base)
            if url is not None and url not in self._seen and not url.startswith(_NOT_LINKS):
                self._bytes += len(url)
                if self._bytes > MAX_LINK_BYTES:
                    self.truncated = True
                    return
                self._seen.add(url)
                yield url

    def _encode_query(self, reference: str) -> str:
        """A browser sends a path in UTF-8, but a query in the encoding of the page."""
        if "?" not in reference:
            return reference
        if self._codec is None:
            name = detect_encoding(self._body, self._charset, url=self._url)
            self._codec = ("" if name.startswith("UTF-") else codec_name(name)) or "utf-8"
        codec = self._codec
        rest, hash_mark, fragment = reference.partition("#")
        path, question_mark, query = rest.partition("?")
        query = _NON_ASCII.sub(lambda run: _percent_encode(run[0], codec), query)
        return path + question_mark + query + hash_mark + fragment


def _percent_encode(text: str, codec: str) -> str:
    escaped = quote(text.encode(codec, "xmlcharrefreplace"), safe=_SAFE_IN_QUERY)
    return re.sub(r"&%23(\d+);", r"%26%23\1%3B", escaped)


def _embedded_references(found: Item) -> list[str]:
    srcsets = found.get_all("srcsets")
    candidates = [url.rstrip(",") for srcset in srcsets for url in SRCSET_URL.findall(srcset)]
    return [*_linked_as(_EMBEDDED_RELS, found), *found.get_all("embedded"), *candidates]


def _linked_as(wanted: set[str], found: Item) -> list[str]:
    """Every selector is tried on every element, so one for each `rel` would double the time."""
    links = zip(found.get_all("link_rels"), found.get_all("link_hrefs"), strict=True)
    return [href for rel, href in links if not wanted.isdisjoint(rel.lower().split())]


@cache
def _selectors(embedded: bool) -> Page:
    page = (
        Page()
        .field_all("plain", ", ".join(_PLAIN))
        .field_all("nofollow", f"a{_NOFOLLOW}::attr(href), area{_NOFOLLOW}::attr(href)")
        .field_all("link_rels", "link[rel][href]::attr(rel)")
        .field_all("link_hrefs", "link[rel][href]::attr(href)")
        .field_all("refreshes", 'noscript meta[http-equiv="refresh" i]::attr(content)')
        .field_all("meta_names", "meta[name][content]::attr(name)")
        .field_all("meta_contents", "meta[name][content]::attr(content)")
    )
    if embedded:
        page.field_all("embedded", ", ".join(_EMBEDDED))
        page.field_all("srcsets", "img::attr(srcset), source::attr(srcset)")
    return page
