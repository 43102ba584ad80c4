"""What a response's headers say about the cache that it came through.

Header names are in lower case, and repeated lines are joined with ", ".
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from crawlpolicy.content.headers.fields import members, parameters
from crawlpolicy.content.headers.freshness import age_of, lifetime_of, tags_of


class CacheStatus(StrEnum):
    """How a cache handled a request."""

    HIT = "hit"
    MISS = "miss"
    WARMED = "warmed"
    STALE = "stale"
    UNCACHEABLE = "uncacheable"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class CacheResult:
    """The cache status that a response's headers report.

    Only an uncacheable page has a `cause`. A private hit is one user's own copy.
    """

    status: CacheStatus
    cause: str | None = None
    is_private: bool = False
    age: float | None = None
    lifetime: float | None = None
    """In seconds, counted from an age of 0."""
    tags: tuple[str, ...] = ()

    def expires_at(self, received_at: float) -> float | None:
        """Return when the copy expires. For a hit that tells no age, that is the latest time."""
        # A page that is cached despite a lifetime of 0 lives by the cache's own rules.
        if not self.lifetime or self.status is CacheStatus.UNCACHEABLE:
            return None
        return received_at + self.lifetime - (self.age or 0.0)


_Headers = Mapping[str, str]


def _words(hit: str, miss: str, stale: str = "", uncacheable: str = "") -> dict[str, CacheResult]:
    said = {
        CacheStatus.HIT: hit,
        CacheStatus.MISS: miss,
        CacheStatus.STALE: stale,
        CacheStatus.UNCACHEABLE: uncacheable,
    }
    return {word: CacheResult(status) for status, words in said.items() for word in words.split()}


_NGINX = _words("hit revalidated", "miss expired", "stale updating", "bypass")
_CLOUDFLARE = _words("hit revalidated", "miss expired", "stale updating", "dynamic bypass")
_VERCEL = _words("hit prerender", "miss revalidated", "stale", "bypass")
_DRUPAL = _words("hit", "miss", uncacheable="uncacheable")
_LITESPEED = _words("hit", "miss")
# Fastly, CloudFront and Akamai share the header, and operators often give nginx's its name.
_X_CACHE = _NGINX | _words(
    "refreshhit tcp_hit tcp_mem_hit tcp_refresh_hit",
    "tcp_miss tcp_refresh_miss",
    "tcp_refresh_fail_hit hit-stale",
    "pass",
)


def read_cache(
    headers: Mapping[str, str], custom: tuple[str, Sequence[str], Sequence[str]] | None
) -> CacheResult:
    """Read the cache status. `custom` (a header's name, hit words, miss words) is tried first.

    A cache replays the headers that the caches behind it once gave, so the outermost decides.
    """
    result = (
        (_custom(headers, *custom) if custom else None)
        or _last_word(headers, "cf-cache-status", _CLOUDFLARE)
        or _litespeed(headers, "x-qc-cache")
        or _last_word(headers, "x-vercel-cache", _VERCEL)
        or _x_cache(headers)
        or _rfc_9211(headers)
        or _reverse_proxy(headers)
        or _litespeed(headers, "x-litespeed-cache")
        or _litespeed_refusal(headers)
        or _last_word(headers, "x-drupal-cache", _DRUPAL)
        or _age(headers)
    )
    if result.status is CacheStatus.UNCACHEABLE:
        result = CacheResult(CacheStatus.UNCACHEABLE, likely_cause(headers))
    return replace(
        result, age=age_of(headers), lifetime=lifetime_of(headers), tags=tags_of(headers)
    )


def likely_cause(headers: Mapping[str, str]) -> str:
    """Say why a page is not cached. What stands before the first colon names the kind of cause."""
    control = parameters(members(headers.get("cache-control", "").lower()))
    if "set-cookie" in headers:
        return "Set-Cookie: the response sets a cookie"
    if "no-store" in control:
        return "no-store: Cache-Control forbids storing the response"
    # With a value, these two hold back only the headers that they name.
    if control.get("private") == "":
        return "private: Cache-Control keeps the response out of shared caches"
    if control.get("no-cache") == "":
        return "no-cache: Cache-Control sends every request to the origin"
    if _litespeed_refusal(headers):
        return "no-cache: X-LiteSpeed-Cache-Control forbids caching the response"
    if control.get("s-maxage", control.get("max-age")) == "0":
        return "max-age=0: Cache-Control gives the response no lifetime"
    if "*" in varies_on(headers):
        return "Vary *: no two requests may share the response"
    return "not stored: the headers give no cause, so look at the cache's own rules"


def varies_on(headers: Mapping[str, str]) -> set[str]:
    return set(members(headers.get("vary", "").lower()))


def _custom(
    headers: _Headers, name: str, hit: Sequence[str], miss: Sequence[str]
) -> CacheResult | None:
    value = headers.get(name.lower())
    if value is None:
        return None
    told = [(word, CacheStatus.HIT) for word in hit] + [(word, CacheStatus.MISS) for word in miss]
    # Longest first: "not cached" holds "cached".
    told.sort(key=lambda entry: -len(entry[0]))
    for member in reversed(members(value)):
        for word, status in told:
            if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", member, re.IGNORECASE):
                return CacheResult(status)
    if hit and not miss:
        return CacheResult(CacheStatus.MISS)
    return _last_word(headers, name.lower(), _NGINX)


def _last_word(
    headers: _Headers, name: str, words: Mapping[str, CacheResult]
) -> CacheResult | None:
    """Each cache of a chain appends to the list, so the last member is the outermost."""
    listed = members(headers.get(name, "").lower())
    return words.get(listed[-1].split()[0]) if listed else None


def _x_cache(headers: _Headers) -> CacheResult | None:
    result = _last_word(headers, "x-cache", _X_CACHE)
    refused = headers.get("x-check-cacheable", "").strip().lower() == "no"
    if refused and (result is None or result.status is CacheStatus.MISS):
        return CacheResult(CacheStatus.UNCACHEABLE)
    return result


def _rfc_9211(headers: _Headers) -> CacheResult | None:
    caches = members(headers.get("cache-status", "").lower())
    if not caches:
        return None
    said = parameters(members(caches[-1], ";")[1:])
    if said.get("hit") in ("", "?1"):
        return CacheResult(
            CacheStatus.STALE if said.get("ttl", "").startswith("-") else CacheStatus.HIT
        )
    if said.get("fwd") in ("bypass", "method") or said.get("stored") == "?0":
        return CacheResult(CacheStatus.UNCACHEABLE)
    return CacheResult(CacheStatus.MISS) if "fwd" in said else None


def _reverse_proxy(headers: _Headers) -> CacheResult | None:
    """Read the headers of reverse proxies. In any order, a hit in one spared the origin."""
    found = (
        _litespeed(headers, "x-lsadc-cache"),
        _varnish(headers),
        _last_word(headers, "x-cache-status", _NGINX),
    )
    return min(
        filter(None, found), key=lambda said: said.status is not CacheStatus.HIT, default=None
    )


def _varnish(headers: _Headers) -> CacheResult | None:
    """A hit has two ids: this request's, and that of the request which filled the cache."""
    ids = headers.get("x-varnish", "").rpartition(",")[2].split()
    if not ids or not all(map(str.isdecimal, ids)):
        return None
    return CacheResult(CacheStatus.HIT if len(ids) > 1 else CacheStatus.MISS)


def _litespeed(headers: _Headers, name: str) -> CacheResult | None:
    words = members(headers.get(name, "").lower())
    result = _LITESPEED.get(words[0]) if words else None
    if result is None:
        return None
    if result.status is CacheStatus.HIT:
        return CacheResult(CacheStatus.HIT, is_private="private" in words)
    return _litespeed_refusal(headers) or result


def _litespeed_refusal(headers: _Headers) -> CacheResult | None:
    control = members(headers.get("x-litespeed-cache-control", "").lower())
    return CacheResult(CacheStatus.UNCACHEABLE) if "no-cache" in control else None


def _age(headers: _Headers) -> CacheResult:
    is_aged = re.match(r"\s*0*[1-9]", headers.get("age", ""))
    return CacheResult(CacheStatus.HIT if is_aged else CacheStatus.UNKNOWN)
