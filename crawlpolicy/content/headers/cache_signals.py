"""The headers by which caches tell a hit from a miss. Another vendor is one line in `SIGNALS`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from crawlpolicy.content.headers.fields import members, parameters


class CacheStatus(StrEnum):
    """How a cache handled a request."""

    HIT = "hit"
    MISS = "miss"
    WARMED = "warmed"
    STALE = "stale"
    UNCACHEABLE = "uncacheable"
    UNKNOWN = "unknown"


Reader = Callable[[str], list[CacheStatus]]
"""Reads a value in lower case. Returns a status for each cache that it names, outermost first."""


@dataclass(frozen=True, slots=True)
class Words:
    """Reads a list of caches that each report in a word. The words of a status are one string."""

    hit: str = "hit revalidated"
    miss: str = "miss expired"
    stale: str = "stale updating"
    uncacheable: str = "bypass"
    is_outermost_last: bool = True

    def __call__(self, value: str) -> list[CacheStatus]:
        found = [status for member in members(value) if (status := self._status_of(member))]
        return found[::-1] if self.is_outermost_last else found

    def _status_of(self, member: str) -> CacheStatus | None:
        said = set(re.findall(r"[\w-]+", member.partition(" from ")[0]))
        known = (
            (self.stale, CacheStatus.STALE),
            (self.uncacheable, CacheStatus.UNCACHEABLE),
            (self.miss, CacheStatus.MISS),
            (self.hit, CacheStatus.HIT),
        )
        return next((status for words, status in known if said.intersection(words.split())), None)


def _rfc_9211(value: str) -> list[CacheStatus]:
    found = []
    for cache in reversed(members(value)):
        said = parameters(members(cache, ";")[1:])
        if said.get("hit") in ("", "?1"):
            is_stale = said.get("ttl", "").startswith("-")
            found.append(CacheStatus.STALE if is_stale else CacheStatus.HIT)
        elif said.get("fwd") in ("bypass", "method") or said.get("stored") == "?0":
            found.append(CacheStatus.UNCACHEABLE)
        elif "fwd" in said:
            found.append(CacheStatus.MISS)
    return found


def _varnish(value: str) -> list[CacheStatus]:
    """A hit has two ids: this request's, and that of the request which filled the cache."""
    return [
        CacheStatus.HIT if len(ids) > 1 else CacheStatus.MISS
        for ids in map(str.split, reversed(members(value)))
        if all(map(str.isdecimal, ids))
    ]


def _trace(value: str) -> list[CacheStatus]:
    """Read the steps of one cache: "GET /: stale, invalid, store". Fragments follow a ";"."""
    steps = re.sub(r"^[a-z]+ \S+: ", "", value).partition(";")[0].replace(",", " ")
    # "stale" alone says what was found, and the next step what was done about it.
    served_stale = "stale-while-revalidate stale-if-error"
    return Words("fresh valid", "miss invalid reload", served_stale, "pass")(steps)


NGINX = Words()
_CDN = Words(uncacheable="bypass dynamic")
_LITESPEED = Words(hit="hit bkn", miss="miss")
_APPLICATION = Words(uncacheable="uncacheable bypass")
_X_CACHE = Words(
    hit="hit revalidated refreshhit hit-fresh tcp_hit tcp_mem_hit tcp_refresh_hit tcp_remote_hit",
    miss="miss expired tcp_miss tcp_refresh_miss",
    stale="stale updating hit-stale tcp_refresh_fail_hit",
    uncacheable="bypass pass skipped uncacheable private_nostore config_nocache",
)
_AKAMAI = Words("hit refreshhit", "miss", "hitstale", "notcacheable", is_outermost_last=False)

# By layer, from the visitor to the origin. Within a layer, the order of the caches is not known.
SIGNALS: tuple[Mapping[str, Reader], ...] = (
    {"cf-cache-status": _CDN},
    {
        "akamai-cache-status": _AKAMAI,
        "cdn-cache": NGINX,  # Bunny
        "x-ac": NGINX,  # WordPress.com, Pressable
        "x-hcdn-cache-status": _CDN,  # Hostinger
        "x-qc-cache": _LITESPEED,  # QUIC.cloud
        "x-sucuri-cache": NGINX,
        "x-vercel-cache": Words(hit="hit prerender", miss="miss revalidated"),
    },
    {"x-cache": _X_CACHE},  # Akamai, Azure, CloudFront, Fastly, Squid, Traffic Server, WP Engine
    {"cache-status": _rfc_9211},  # Caddy, Netlify, Squid
    {
        "x-cache-status": NGINX,
        "x-fastcgi-cache": NGINX,
        "x-kinsta-cache": NGINX,
        "x-lsadc-cache": _LITESPEED,
        "x-nginx-cache": NGINX,
        "x-proxy-cache": NGINX,  # SiteGround
        "x-srcache-fetch-status": NGINX,
        "x-varnish": _varnish,
        "x-varnish-cache": _X_CACHE,
    },
    {"x-litespeed-cache": _LITESPEED},
    {
        "x-drupal-cache": _APPLICATION,
        "x-magento-cache-debug": _APPLICATION,
        "x-nextjs-cache": NGINX,
        "x-rack-cache": _trace,
        "x-symfony-cache": _trace,
    },
)
