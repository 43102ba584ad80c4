"""Exclusions as people type them, turned into `deny` entries of a `url_patterns` filter."""

import re
from collections.abc import Collection
from urllib.parse import urlsplit

from crawlpolicy.errors import UsageError
from crawlpolicy.policy.addresses import BLANKS, clean_url
from crawlpolicy.text import quoted
from crawlpolicy.urls import host_of, without_www

_ADDRESS = re.compile(r"((?:https?:)?//)?([^/?]*)(.*)", re.IGNORECASE | re.DOTALL)


def deny_entry(exclusion: str, hosts: Collection[str]) -> dict[str, str]:
    """Return the pattern's components, or raise UsageError if it could match nothing on `hosts`.

    Only `*` is special. No scheme is named, so that the entry holds after a redirect to https.
    """
    # robots.txt ends a pattern with "$", and here every pattern ends where its text does.
    text = exclusion.strip(BLANKS).removesuffix("$")
    if "#" in text or re.search(r"\s\*|\s/|,\s", text):
        raise UsageError(f"exclusion {quoted(exclusion)}: give one path a line, without a #")
    entry = {}
    if not re.match(r"/(?!/)|\*(?!://|\.[^/]+/)", text):
        found = _ADDRESS.fullmatch(text)
        assert found is not None
        entry = _site(exclusion, found[2], hosts)
        text = found[3] or "/*"
    path, has_query, query = text.partition("?")
    entry["pathname"] = _escaped(path or "/")
    if has_query:
        # An empty query, like a missing one, would match "*".
        entry["search"] = _escaped(query) if query.strip("*") else "(.+)"
    return entry


def _site(exclusion: str, authority: str, hosts: Collection[str]) -> dict[str, str]:
    try:
        url = clean_url(authority)
    except ValueError:
        url = None
    host = without_www(host_of(url)) if url else ""
    if host not in map(without_www, hosts):
        raise UsageError(
            f"exclusion {quoted(exclusion)} would match nothing: {quoted(authority)} is not the "
            "host of a start URL. Start a path with /, as in /cart/*"
        )
    site = {"hostname": ("{www.}?" if re.search(r"\.[a-z]", host) else "") + _escaped(host)}
    if (port := urlsplit(url or "").port) not in (None, 80):
        site["port"] = str(port)
    return site


def _escaped(text: str) -> str:
    return re.sub(r"[+:?(){}\\]", r"\\\g<0>", re.sub(r"\*+", "*", text))
