"""What a response's headers say about the cache that it came through.

Header names are in lower case, and repeated lines are joined with ", ".
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crawlpolicy.content.headers.cache_signals import NGINX, SIGNALS, CacheStatus
from crawlpolicy.content.headers.fields import members, parameters
from crawlpolicy.content.headers.freshness import age_of, lifetime_of, tags_of

__all__ = [
    "NOT_STORED",
    "CacheResult",
    "CacheStatus",
    "is_personal",
    "likely_cause",
    "read_cache",
    "varies_on",
]

NOT_STORED = "not stored: the headers give no cause, so look at the cache's own rules"
_SERVED = (CacheStatus.HIT, CacheStatus.STALE)
_LITESPEED_HEADERS = ("x-qc-cache", "x-lsadc-cache", "x-litespeed-cache")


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
    is_inner_hit: bool = False
    """Whether a cache behind the one that missed has spared the origin."""

    def expires_at(self, received_at: float) -> float | None:
        """Return when the copy expires. For a hit that tells no age, that is the latest time."""
        # A page that is cached despite a lifetime of 0 lives by the cache's own rules.
        if not self.lifetime or self.status is CacheStatus.UNCACHEABLE:
            return None
        return received_at + self.lifetime - (self.age or 0.0)


_Headers = Mapping[str, str]


def read_cache(
    headers: Mapping[str, str],
    custom: tuple[str, Sequence[str], Sequence[str]] | None,
    *,
    is_proxied: bool = False,
) -> CacheResult:
    """Read the cache status. `custom` (a header's name, hit words, miss words) is tried first.

    `is_proxied` says that a forward proxy could read the response, and so may have cached it.
    """
    if is_proxied:
        headers = _without_proxy(headers)
    own = _custom(headers, *custom) if custom else None
    status, *behind = [own] if own else _deciding_layers(headers)
    litespeed = (members(headers.get(name, "").lower()) for name in _LITESPEED_HEADERS)
    return CacheResult(
        status,
        cause=likely_cause(headers) if status is CacheStatus.UNCACHEABLE else None,
        is_private=status is CacheStatus.HIT and any("private" in words for words in litespeed),
        age=age_of(headers),
        lifetime=lifetime_of(headers),
        tags=tags_of(headers),
        is_inner_hit=status is CacheStatus.MISS and CacheStatus.HIT in behind,
    )


def is_personal(headers: _Headers) -> bool:
    """Say whether the response forbids shared caches to store it, and asks for no private copy."""
    control = parameters(members(headers.get("cache-control", "").lower()))
    is_forbidden = "no-store" in control or control.get("private") == ""
    # A header that addresses the cache itself overrules Cache-Control.
    return is_forbidden and not lifetime_of({**headers, "cache-control": "", "expires": ""})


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
    return NOT_STORED


def varies_on(headers: Mapping[str, str]) -> set[str]:
    return set(members(headers.get("vary", "").lower()))


def _custom(
    headers: _Headers, name: str, hit: Sequence[str], miss: Sequence[str]
) -> CacheStatus | None:
    value = headers.get(name.lower())
    if value is None:
        return None
    told = [(word, CacheStatus.HIT) for word in hit] + [(word, CacheStatus.MISS) for word in miss]
    # Longest first: "not cached" holds "cached".
    told.sort(key=lambda entry: -len(entry[0]))
    for member in reversed(members(value)):
        for word, status in told:
            if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", member, re.IGNORECASE):
                return status
    if hit and not miss:
        return CacheStatus.MISS
    return next(iter(NGINX(value.lower())), None)


def _deciding_layers(headers: _Headers) -> list[CacheStatus]:
    """Return the statuses of the layers that take part in caching the page, outermost first.

    A cache replays the headers that the caches behind it once gave, so the outermost decides.
    """
    found = []
    for layer in SIGNALS:
        said = [
            _unless_refused(name, status, headers)
            for name, read in layer.items()
            if name in headers
            for status in read(headers[name].lower())
        ]
        if said:
            # Whichever cache of a layer served the page has spared the origin.
            found.append(min(said, key=lambda s: (s not in _SERVED, s is not CacheStatus.MISS)))
    if caching := [status for status in found if status is not CacheStatus.UNCACHEABLE]:
        return [*caching]
    is_refused = _litespeed_refusal(headers) or _akamai_refusal(headers)
    if age_of(headers) and not is_refused:
        return [CacheStatus.HIT]
    # An age of 0 shows that there is one more cache, which does not say what it did.
    has_silent_cache = "age" in headers and likely_cause(headers) == NOT_STORED
    if is_refused or (found and not has_silent_cache):
        return [CacheStatus.UNCACHEABLE]
    return [CacheStatus.UNKNOWN]


def _unless_refused(name: str, status: CacheStatus, headers: _Headers) -> CacheStatus:
    """Two vendors report a miss, and say in another header that the page is never stored."""
    is_refused = (name in _LITESPEED_HEADERS and _litespeed_refusal(headers)) or (
        name == "x-cache" and _akamai_refusal(headers)
    )
    return CacheStatus.UNCACHEABLE if is_refused and status is CacheStatus.MISS else status


def _litespeed_refusal(headers: _Headers) -> bool:
    return "no-cache" in members(headers.get("x-litespeed-cache-control", "").lower())


def _akamai_refusal(headers: _Headers) -> bool:
    return headers.get("x-check-cacheable", "").strip().lower() == "no"


def _without_proxy(headers: _Headers) -> _Headers:
    """Drop a forward proxy's own report, which bears the name that it gives last in Via."""
    via = "".join(members(headers.get("via", "").lower())[-1:]).split()
    lookup = headers.get("x-cache-lookup", "").lower().rpartition(" from ")[2]
    names = {name.partition(":")[0] for name in (*via[1:2], lookup) if name}
    kept = dict(headers)
    for header in ("x-cache", "cache-status"):
        *others, last = members(headers.get(header, "").lower()) or [""]
        if last.partition(";")[0].rpartition(" from ")[2].strip('" ') in names:
            if _deciding_layers({header: last})[0] in _SERVED:
                return {}  # The site was not asked, so all that its caches say is old.
            kept[header] = ", ".join(others)
    return kept
