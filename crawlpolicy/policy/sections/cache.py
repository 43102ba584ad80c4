"""Warming a cache, and leaving out the pages that keep failing."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, GetJsonSchemaHandler, WithJsonSchema, field_validator
from pydantic_core import CoreSchema

from crawlpolicy.policy.base import HeaderName, HeaderValue, Many, Secret, Section, Text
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


class _OrSwitch:
    """Marks a section whose JSON Schema also accepts true and false."""

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return {"anyOf": [*handler(schema)["anyOf"], {"type": "boolean"}]}


class CacheHeader(Section):
    """A header by which a cache tells a hit from a miss."""

    name: HeaderName = Field(description="The header.")
    hit: Many[Text] = Field(default=(), description="Its words for a hit. Unless set, nginx's.")
    miss: Many[Text] = Field(default=(), description="Its words for a miss. Unless set, nginx's.")


class Require(Section):
    """What a run must reach. It must also finish, read every sitemap, and know how warm it is."""

    warm: Share | None = Field(default=None, description="The least warm share.")
    max_failed: Count | None = Field(default=None, description="The most URLs that may fail.")


class KeepWarm(Section):
    """Go on after the first pass, and renew each page when it expires."""

    check_every: Duration = Field(
        default=30.0, gt=0, description="How often a few pages are probed to notice a purge."
    )
    ttl: Duration = Field(
        default=3600.0, gt=0, description="A page's lifetime where no header tells it."
    )


class Refresh(Section):
    """What makes the cache fetch a page anew."""

    headers: Annotated[dict[HeaderName, HeaderValue], Secret(or_setting=True)] = Field(
        min_length=1, repr=False, description="The headers to send. Their values are never stored."
    )


class Warming(Section):
    """Turns on warming: a browser's headers, no conditional request, and a cache status a page."""

    switches = frozenset({"require", "keep_warm"})

    verify: _SwitchOrShare = Field(
        default=True, description="Whether to ask again after a miss, or for what share of pages."
    )
    min_coverage: Share | None = Field(
        default=None, description="Below this coverage, the exit code is 3."
    )
    header: CacheHeader | None = Field(
        default=None, description="A header of your own. The known vendors' need no entry."
    )
    require: Require | None = Field(
        default=None, description="If it is not met, the exit code is 3."
    )
    pagination: bool = Field(
        default=False,
        description="Follow `rel=next` and numbered pages, whatever `follow_links` says.",
    )
    assets: bool = Field(
        default=False, description="Also warm what pages embed from the seeds' hosts."
    )
    keep_warm: Annotated[KeepWarm | None, _OrSwitch()] = Field(
        default=None, description="Keep the cache warm until stopped. `true` takes the defaults."
    )
    refresh: Refresh | None = Field(default=None, description="Renews a page that is still cached.")

    def verifies(self, url_id: int) -> bool:
        """Go by the URL's id, so that every variant and run verifies the same pages."""
        return url_id % 10_000 < self.verify * 10_000

    @field_validator("keep_warm", mode="before")
    @classmethod
    def _switched(cls, value: object) -> object:
        if isinstance(value, str | bool) and (word := str(value).strip().lower()) in _SWITCHES:
            return {} if _SWITCHES[word] else None
        return value


class Blocklist(Section):
    """A page that keeps failing, or when warming cannot be cached, is left out for a while."""

    after: Count = Field(default=3, description="In how many runs in a row. 0 means never.")
    expire: Duration = Field(default=7 * 86_400.0, description="For how long it is left out.")
