"""How requests are made, and which links are read."""

import re
from typing import Annotated

from pydantic import Field, field_validator

from crawlpolicy.policy.base import HeaderName, HeaderValue, Secret, Section, Text
from crawlpolicy.policy.errors import quoted
from crawlpolicy.policy.units import Count, Duration, Limit, Size


class Links(Section):
    """Which links to follow."""

    assets: bool = Field(
        default=False,
        description="Whether to fetch images, styles, scripts, media and archives, be they linked "
        "or embedded.",
    )
    nofollow: bool = Field(
        default=True,
        description="Whether to honour `rel=nofollow`, the robots meta tag and `X-Robots-Tag`.",
    )
    offsite: bool = Field(
        default=False,
        description="Whether to follow links to every host, not only to the seed hosts and those "
        "that an `allow` entry names.",
    )


class Fetch(Section):
    """How requests are made."""

    agent: Text = Field(default="crawlpolicy", description="The name to look for in robots.txt.")
    user_agent: HeaderValue | None = Field(
        default=None,
        description="The whole `User-Agent` header. Unless set, it is made from `agent`.",
    )
    headers: Annotated[dict[HeaderName, HeaderValue], Secret(by_name=True)] = Field(
        default={},
        repr=False,
        description="Headers to send. One whose name looks like a credential's is never stored.",
    )
    timeout: Duration = Field(default=30.0, gt=0, description="How long one request may take.")
    retries: Count = Field(default=2, description="How often a request that failed is tried again.")
    max_size: Size = Field(
        default=32_000_000,
        gt=0,
        description="The largest response to take, also after decompression.",
    )
    concurrency: Limit = Field(
        default=64, description="Requests in flight at once, over all hosts."
    )
    verify_tls: bool = Field(default=True, description="Whether to check TLS certificates.")

    @field_validator("agent")
    @classmethod
    def _is_one_token(cls, agent: str) -> str:
        if not re.fullmatch(r"[\w-]+", agent, re.ASCII):
            raise ValueError(
                f"{quoted(agent)} is not one word of letters, digits, - and _; "
                "the whole header goes under user_agent"
            )
        return agent

    @field_validator("headers")
    @classmethod
    def _names_differ(cls, headers: dict[str, str]) -> dict[str, str]:
        if len({name.lower() for name in headers}) < len(headers):
            raise ValueError("two names differ only in case, so they are one header; keep one")
        return headers
