"""Warming a cache, and leaving out the pages that keep failing."""

from typing import Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema

from crawlpolicy.policy.base import HeaderName, Many, Section, Text
from crawlpolicy.policy.fields import Count, Duration, Share, parse_share
from crawlpolicy.text import quoted

_SWITCHES = {"true": 1.0, "yes": 1.0, "on": 1.0, "false": 0.0, "no": 0.0, "off": 0.0}


def _switch_or_share(value: object) -> float:
    word = str(value).strip().lower()
    if word.isalpha() and word not in _SWITCHES:
        raise ValueError(f"write true, false or a share such as 10%, not {quoted(value)}")
    return _SWITCHES[word] if word in _SWITCHES else parse_share(value)


_SwitchOrShare = Annotated[
    float,
    BeforeValidator(_switch_or_share),
    WithJsonSchema({"title": "boolean or share", "type": ["boolean", "number", "string"]}),
]


class CacheHeader(Section):
    """A header by which a cache tells a hit from a miss."""

    name: HeaderName = Field(description="The header.")
    hit: Many[Text] = Field(default=(), description="Its words for a hit. Unless set, nginx's.")
    miss: Many[Text] = Field(default=(), description="Its words for a miss. Unless set, nginx's.")


class Warming(Section):
    """Turns on warming: a browser's headers, no conditional request, and a cache status a page."""

    verify: _SwitchOrShare = Field(
        default=True, description="Whether to ask again after a miss, or for what share of pages."
    )
    min_coverage: Share | None = Field(
        default=None, description="Below this coverage, the exit code is 3."
    )
    header: CacheHeader | None = Field(
        default=None, description="A header of your own. The known vendors' need no entry."
    )


class Blocklist(Section):
    """A page that keeps failing, or when warming cannot be cached, is left out for a while."""

    after: Count = Field(default=3, description="In how many runs in a row. 0 means never.")
    expire: Duration = Field(default=7 * 86_400.0, description="For how long it is left out.")
