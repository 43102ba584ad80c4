"""How long a shared cache may keep a response, and the tags by which it is purged (RFC 9111).

Header names are in lower case, and repeated lines are joined with ", ".
"""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from crawlpolicy.content.headers.fields import members, parameters

MOST_TAGS = 1000

# A header that addresses the cache itself overrules the one that browsers read too.
_CONTROLS = (
    "x-litespeed-cache-control",
    "cloudflare-cdn-cache-control",
    "netlify-cdn-cache-control",
    "vercel-cdn-cache-control",
    "cdn-cache-control",
    "surrogate-control",
    "cache-control",
)
_TAG_HEADERS = (
    "surrogate-key",
    "cache-tag",
    "cache-tags",
    "edge-cache-tag",
    "netlify-cache-tag",
    "xkey",
    "x-cache-tags",
    "x-drupal-cache-tags",
    "x-litespeed-tag",
    "x-magento-tags",
)
_LONGEST = 2**31  # RFC 9111, section 1.2.2


def age_of(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the response has spent in caches, if it says so."""
    return _seconds(headers.get("age", "").partition(",")[0])


def lifetime_of(headers: Mapping[str, str]) -> float | None:
    """Return the seconds for which the response is fresh, counted from an age of 0."""
    for name in _CONTROLS:
        control = parameters(members(headers.get(name, "").lower()))
        for directive in ("s-maxage", "max-age"):
            # Surrogate-Control may add a grace period and a target: "max-age=30+600;edge".
            given = re.split("[+;]", control.get(directive, ""))[0]
            if (seconds := _seconds(given)) is not None:
                return seconds
    if "expires" not in headers:
        return None
    expires = _date(headers["expires"]) or 0.0  # An invalid date is one in the past.
    return max(0.0, expires - (_date(headers.get("date", "")) or time.time()))


def tags_of(headers: Mapping[str, str]) -> tuple[str, ...]:
    """Return the purge tags in the order given. A tag holds no space and no comma."""
    listed = " ".join(headers.get(name, "") for name in _TAG_HEADERS)
    # "public:" is LiteSpeed's word for the cache that a tag is in, and no part of the tag.
    tags = (tag.removeprefix("public:") for tag in re.findall(r"[^\s,]+", listed))
    return tuple(dict.fromkeys(tag for tag in tags if tag and tag.isprintable()))[:MOST_TAGS]


def _seconds(text: str) -> float | None:
    text = text.strip()
    return min(float(text), _LONGEST) if text.isascii() and text.isdecimal() else None


def _date(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return float(mktime_tz(parts)) if parts else None
    except (ValueError, OverflowError):
        return None
