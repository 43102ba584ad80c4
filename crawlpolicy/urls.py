"""URLs as a browser would send them (WHATWG).

`resolve` is the only parser. The other functions take its result, whose shape is fixed, and
slice it: they run for every link of a crawl.
"""

import re
from functools import lru_cache
from unicodedata import normalize
from urllib.parse import quote

from ada_url import join_url

_WEB_SCHEMES = ("http://", "https://")
_NEVER_ENCODED = "!#$%&'()*+,-./:;=?@[\\]^_|~"
# An origin, and after it only what the standard leaves as it is.
_PLAIN_URL = re.compile(
    r"(https?://[a-z\d.:-]{1,260}+)(?:/(?!\.|%2[eE])[\w%+,.=~-]*+)++(?:\?[\w%&+,./=~-]*+)?",
    re.ASCII,
)


def resolve(reference: str, base: str | None = None) -> str | None:
    """Return the absolute URL that a reference means, or None if it means none.

    A user name and password are dropped, so that they can reach neither the store nor a log.
    """
    if (plain := _PLAIN_URL.fullmatch(reference)) and _is_spelt_as_sent(plain[1]):
        return reference
    return _parse(reference, base)


@lru_cache(maxsize=16_384)
def _is_spelt_as_sent(origin: str) -> bool:
    return _parse(origin, None) == f"{origin}/"


def _parse(reference: str, base: str | None) -> str | None:
    try:
        url = join_url(base or reference, reference)
    except ValueError:
        return None
    if "@" in url and is_web(url):
        scheme, _, authority, path = url.split("/", 3)
        return f"{scheme}//{authority.rpartition('@')[2]}/{path}"
    return url


def is_web(url: str) -> bool:
    return url.startswith(_WEB_SCHEMES)


def split_origin(url: str) -> tuple[str, str]:
    """Split into the origin and all that follows it. Other schemes' origin is the scheme."""
    cut = url.index("/", 8) if is_web(url) else url.index(":") + 1
    return url[:cut], url[cut:]


def origin_of(url: str) -> str:
    return split_origin(url)[0]


def with_https(origin: str) -> set[str]:
    """Return the origin and its https form, which may receive the same credentials."""
    return {origin, origin.replace("http:", "https:", 1)}


def host_of(url: str) -> str:
    """Return the host name of a web URL or origin. An IPv6 address keeps its brackets."""
    authority = url.split("/", 3)[2]
    if authority.startswith("["):
        return authority[: authority.index("]") + 1]
    return authority.partition(":")[0].removesuffix(".")


def without_www(host: str) -> str:
    return host.removeprefix("www.")


def spellings_in_url(text: str) -> list[str]:
    """Return how a text that a person reads in a URL may be written there, ASCII case aside."""
    cases = (text, text.lower(), text.upper(), text.title(), text.capitalize())
    forms = (normalize(form, each) for each in cases for form in ("NFC", "NFD"))
    encoded = [quote(each, safe=_NEVER_ENCODED, errors="replace") for each in forms]
    found = [text, *encoded, *(each.replace("%20", "+") for each in encoded)]
    # A host name is in Punycode.
    if not text.isascii() and (url := resolve(text if is_web(text) else f"http://{text}")):
        found.append((url if is_web(text) else url.removeprefix("http://")).removesuffix("/"))
    return list({each.lower() if each.isascii() else each: each for each in found}.values())
