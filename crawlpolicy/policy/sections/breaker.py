"""When a server counts as being in trouble, and what happens then."""

from difflib import get_close_matches
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from crawlpolicy.policy.addresses import clean_url
from crawlpolicy.policy.base import Section, Text, sandboxed_path
from crawlpolicy.policy.fields import Duration, Limit, Share

LOCAL = "local"

_Factor = Annotated[float, Field(gt=1, allow_inf_nan=False)]


def _read_false(value: object) -> object:
    """A policy's values arrive as text, which a `Literal` does not convert."""
    return False if str(value).lower() in ("false", "no", "off") else value


def _source(text: str, info: ValidationInfo) -> str:
    if text != LOCAL and text.isalpha() and get_close_matches(text.lower(), [LOCAL], cutoff=0.7):
        raise ValueError(f'did you mean "{LOCAL}"? For a file of this name, write ./{text}')
    return clean_url(text) if "://" in text else sandboxed_path(text.strip(), info)


class Load(Section):
    """A limit on a machine's load average. A source that cannot be read counts as overloaded."""

    limit: float = Field(
        gt=0,
        allow_inf_nan=False,
        description="The highest one-minute load average, not divided by cores.",
    )
    source: Annotated[Text, Field(min_length=1), AfterValidator(_source)] = Field(
        description="`local` for the crawler's own machine, or a URL or file that gives a number, "
        "the format of `/proc/loadavg`, or Prometheus text."
    )
    metric: Text = Field(
        default="node_load1", description="The metric to read from Prometheus text."
    )
    interval: Duration = Field(default=5.0, ge=0.05, description="How often the source is read.")


class BreakerRules(Section):
    """The circuit breaker, which is always on for each host."""

    error_rate: Share = Field(
        default=0.5,
        gt=0,
        description="The share of 5xx, timeouts and refused connections that opens it.",
    )
    window: Limit = Field(
        default=20, le=10_000, description="How many of the last requests are looked at."
    )
    latency: Duration | None = Field(
        default=None, description="The highest median time to the first byte. Off unless set."
    )
    slowdown: Annotated[_Factor | Literal[False], BeforeValidator(_read_false)] = Field(
        default=2.0,
        description="Narrow a host's concurrency when its origin answers this many times slower "
        "than unloaded, and by 100 ms or more. `false` turns it off.",
    )
    learn: bool = Field(
        default=True,
        description="Learn a rate from refusals. With `false`, each 429 opens the breaker.",
    )
    cooldown: Duration = Field(default=30.0, gt=0, description="The wait before the first probe.")
    max_cooldown: Duration = Field(
        default=600.0, gt=0, description="The wait doubles after each failed probe, up to this."
    )
    give_up_after: Duration = Field(
        default=3600.0, gt=0, description="The longest hold. Then the host's URLs end as failed."
    )
    load: Load | None = Field(default=None, description="A load limit. Off unless set.")
    on_trip: Literal["pause", "stop"] = Field(
        default="pause",
        description="`pause` waits for the host; `stop` ends the process, with the run paused.",
    )
