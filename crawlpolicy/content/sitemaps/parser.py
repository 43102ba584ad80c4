"""The entries of a sitemap, an index, a feed or a text list. The body decides which it is."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from crawlpolicy.content.sitemaps.formats import ROOT, alternates_in, format_of, lastmod_in
from crawlpolicy.content.sitemaps.gzip import CHUNK, Unpacked
from crawlpolicy.content.sitemaps.xml import MAX_RECORD, flatten, records, unescape
from crawlpolicy.policy.addresses import BLANKS
from crawlpolicy.urls import host_of, is_web, resolve, without_www

MAX_SITEMAP_BYTES = 100_000_000
MAX_ENTRIES = 1_000_000
MAX_FLAWS = 20
MAX_UNUSABLE = 50_000

_HTML = re.compile(r"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_LINE_END = re.compile(r"[\r\n]+")
_SECOND_COLUMN = re.compile(r"\t| https?://")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class PageEntry(NamedTuple):
    """A page that a sitemap lists."""

    url: str
    lastmod: str = ""


@dataclass(frozen=True, slots=True)
class ChildSitemap:
    """A sitemap that a sitemap index lists."""

    url: str


@dataclass(frozen=True, slots=True)
class Flaw:
    """Something wrong with a sitemap. A fatal flaw comes last, and means that it gave nothing."""

    message: str
    fatal: bool = False


Finding = PageEntry | ChildSitemap | Flaw


def read_sitemap(
    body: bytes, url: str, *, alternates: bool = False, dates: bool = False
) -> Iterator[Finding]:
    """Read the sitemap at `url` lazily. Messages leave it to the caller to name the sitemap."""
    text = Unpacked(body, MAX_SITEMAP_BYTES)
    entries = flaws = 0
    ending = None
    try:
        for finding in _findings(text, url, alternates, dates):
            if isinstance(finding, Flaw):
                flaws += 1
                if flaws - entries > MAX_UNUSABLE:  # A repaired entry counts on both sides.
                    raise _Unreadable(f"more than {MAX_UNUSABLE:,} of its entries are unusable")
                if flaws > MAX_FLAWS:
                    continue
            elif entries == MAX_ENTRIES:
                raise _Unreadable(f"it has more than {MAX_ENTRIES:,} entries")
            else:
                entries += 1
            yield finding
    except _Unreadable as error:
        ending = str(error)
    if flaws > MAX_FLAWS:
        yield Flaw(f"{flaws - MAX_FLAWS:,} more entries have flaws")
    if ending := text.problem or ending:
        yield Flaw(ending, fatal=not entries)
    elif not entries:
        yield Flaw("it lists no usable URL", fatal=flaws > 0)


class _Unreadable(Exception):
    """The rest of the body, or all of it, cannot be read."""


def _findings(text: Unpacked, url: str, alternates: bool, dates: bool) -> Iterator[Finding]:
    head, chunks = _peek(text)
    if not head:
        raise _Unreadable("it is empty")
    if head.startswith("<") or ROOT.search(head):
        return _xml_findings(flatten(chunks), url, alternates, dates)
    return _text_findings(chunks, text, url)


def _peek(chunks: Iterable[str]) -> tuple[str, Iterator[str]]:
    """Return the start of the text, and all of it, both without leading blanks."""
    rest = iter(chunks)
    head = ""
    for chunk in rest:
        head = (head + chunk).lstrip("\ufeff \t\r\n")
        if len(head) >= CHUNK:
            break
    return head, chain([head], rest)


def _xml_findings(
    chunks: Iterable[str], url: str, alternates: bool, dates: bool
) -> Iterator[Finding]:
    head, chunks = _peek(chunks)
    root = ROOT.search(head)
    if _HTML.search(head, 0, root.start() if root else len(head)):
        raise _Unreadable("it is an HTML page, not a sitemap")
    if root is None:
        raise _Unreadable(f"it is no sitemap, index or feed; it starts with {_excerpt(head)}")
    form = format_of(root)
    name = entry = ""
    for name, entry in records(chunks, form.start_tag):
        if not name:
            continue
        written = form.url_in(entry)
        if written is None:
            yield Flaw(f"skipped a <{name}> without a whole URL")
        else:
            for finding in _xml_entry(written.strip(), url, name == "sitemap"):
                if dates and isinstance(finding, PageEntry):
                    yield PageEntry(finding.url, lastmod_in(entry))
                else:
                    yield finding
        for other in alternates_in(entry) if alternates else ():
            if other != written:
                yield from _xml_entry(other.strip(), url, is_child=False)
    tag = re.escape(root[0][1:-1])
    if not re.search(rf"</{tag}\s*>" if name else rf"</{tag}\s*>|<{tag}[^<>]*/>", entry):
        raise _Unreadable("it is cut off before its end")


def _xml_entry(written: str, base: str, is_child: bool) -> tuple[Finding, ...]:
    if "&" not in written:
        return _entry(written, base, is_child)
    try:
        reference, repaired = unescape(written)
    except ValueError as error:
        return (Flaw(f"skipped {_excerpt(written)}: {error}"),)
    findings = _entry(reference, base, is_child)
    if repaired:
        return Flaw(f"repaired {_excerpt(written)}: in XML, write & as &amp;"), *findings
    return findings


def _text_findings(chunks: Iterable[str], text: Unpacked, url: str) -> Iterator[Finding]:
    for written in _lines(chunks, text):
        line = written.strip(BLANKS + "\x1a")
        if not line or line.startswith("#"):
            continue
        if _SECOND_COLUMN.search(line):
            yield Flaw(f"skipped {_excerpt(line)}: a line must hold one URL and nothing else")
        elif line[:8].lower().startswith(("http://", "https://")):
            yield from _entry(line, url, is_child=False)
        else:
            yield Flaw(f"skipped {_excerpt(line)}: a line must be a full http(s) URL")


def _lines(chunks: Iterable[str], text: Unpacked) -> Iterator[str]:
    last = ""
    for chunk in chunks:
        *lines, last = _LINE_END.split(last + chunk)
        yield from lines
        if len(last) > MAX_RECORD:
            raise _Unreadable(f"it has a line of more than {MAX_RECORD:,} characters")
    if text.problem is None:  # Otherwise this may be half a URL.
        yield last


def _entry(reference: str, base: str, is_child: bool) -> tuple[Finding, ...]:
    if not reference.isascii():
        if _STRAY_BYTE.search(reference):
            reference = reference.encode(errors="surrogateescape").decode("cp1252", "replace")
            flaw = Flaw(f"read {_excerpt(reference)} as Windows-1252: it is not UTF-8")
            return flaw, *_entry(reference, base, is_child)
        if "\ufffd" in reference:
            return (Flaw(f"skipped {_excerpt(reference)}: it is not in the file's encoding"),)
        reference = reference.strip(BLANKS)
    if not reference.startswith(("/", "http:", "https:")) and _starts_with_host(reference, base):
        flaw = Flaw(f"repaired {_excerpt(reference)}: start a URL with https:// or http://")
        return flaw, *_entry(f"//{reference}", base, is_child)
    url = resolve(reference, base) if reference else None
    if url is None or not is_web(url):
        return (Flaw(f"skipped {_excerpt(reference)}: it is not an http(s) URL"),)
    return (ChildSitemap(url) if is_child else PageEntry(url),)


def _starts_with_host(reference: str, base: str) -> bool:
    return without_www(reference.partition("/")[0].lower()) == without_www(host_of(base))


def _excerpt(text: str) -> str:
    """Quote a site's text briefly, without control characters or a URL's password."""
    text = re.sub(r"//[^/@\s]*@", "//", text[:400])
    return repr(text if len(text) <= 100 else text[:100] + "…")
