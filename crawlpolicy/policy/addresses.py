"""URLs and site patterns as people type them."""

import re

from crawlpolicy.policy.limits import MAX_URL_LENGTH
from crawlpolicy.text import quoted
from crawlpolicy.urls import host_of, resolve, split_origin

# With the invisible characters that come along when text is pasted.
BLANKS = " \t\r\n\xa0\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"

_START = re.compile(r"(?:(https?:)[/\\]+|//)?([^/?#\\]*)", re.IGNORECASE)
_OTHER_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+$)|https?$", re.IGNORECASE)
_HOST = re.compile(r"[\w-][\w.-]*|\[[\da-f:.]+\]")
# A query may hold a list of URLs.
_SECOND_URL = re.compile(r"\s(https?://|www\.)|[\t\r\n]|^[^?]*[,;|]https?://", re.IGNORECASE)


def clean_url(text: str) -> str:
    """Return the absolute URL that a person means; without a scheme it is https."""
    text = text.strip(BLANKS)
    if len(text) > MAX_URL_LENGTH:
        raise ValueError(f"a URL may have at most {MAX_URL_LENGTH:,} characters")
    start = _START.match(text)
    assert start is not None
    scheme, authority = start.groups()
    if "@" in authority:
        raise ValueError(
            "a URL must not hold a user name or password; "
            "send them in an Authorization header under fetch.headers"
        )
    if not authority:
        raise ValueError(f"{quoted(text)} has no host; write it as https://example.com/page")
    if not scheme and _OTHER_SCHEME.match(authority):
        raise ValueError(f"{quoted(text)} is not a web URL; start it with https:// or http://")
    may_be_several = " " in text or not text.isprintable() or text.count("://") > 1
    if may_be_several and _SECOND_URL.search(text):
        raise ValueError(f"{quoted(text)} is more than one URL; give each its own entry")
    url = resolve(f"{scheme or 'https:'}//{text[start.start(2) :]}")
    if url is None or not _HOST.fullmatch(host_of(url)):
        raise ValueError(f"{quoted(text)} is not a valid URL; check its host and port")
    return url


def clean_site(text: str) -> str:
    """Return a host name pattern as `host_of` would spell the names that it matches."""
    site = re.sub(r"^(https?|\*)://", "", text.strip(BLANKS).lower()).removesuffix("/")
    if "/" in site:
        raise ValueError(f"{quoted(text)} has a path; give the host name alone")
    if re.search(r"^([^:]*|\[.*\]):(\d+|\*)$", site):
        raise ValueError(f"{quoted(text)} has a port; limits go by host name, so leave it out")
    if "*" in site or "?" in site:
        host = ".".join(_ascii_label(label) for label in site.removesuffix(".").split("."))
    else:
        url = None if re.search("[@#]", site) else resolve(f"http://{site}/")
        host = host_of(url) if url else ""
    if not host.isascii():
        raise ValueError(f"{quoted(text)} mixes a wildcard and non-ASCII letters between two dots")
    if "" in host.split(".") or not _HOST.fullmatch(re.sub(r"[*?]", "x", host)):
        raise ValueError(f'{quoted(text)} is not a host name or a pattern such as "*.example.com"')
    return host


def clean_block(text: str) -> str:
    """Return a host name pattern, and the path pattern after it, spelt as in a URL."""
    host, _, path = re.sub(r"(?i)^(https?|\*)://", "", text.strip(BLANKS)).partition("/")
    if path in ("", "*"):
        return clean_site(host)
    return clean_site(host) + split_origin(clean_url(f"host/{path}"))[1].rstrip("/")


def _ascii_label(label: str) -> str:
    # Punycode rearranges a label, so one with a wildcard has no ASCII spelling.
    if label.isascii() or "*" in label or "?" in label:
        return label
    url = resolve(f"http://{label}/")
    return host_of(url) if url else label
