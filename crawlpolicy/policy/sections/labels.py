"""The rules that label hosts and URLs."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from crawlpolicy.policy.base import HeaderName, Many, Regex, Section, Selector, Text

MAX_LABEL_LENGTH = 200


def check_label(text: str) -> str:
    if not 0 < len(text) <= MAX_LABEL_LENGTH or not text.isprintable():
        raise ValueError(
            f"a label's key and value are one line of 1 to {MAX_LABEL_LENGTH} characters"
        )
    return text


_Label = Annotated[str, AfterValidator(check_label)]
LabelMap = Annotated[dict[_Label, _Label], Field(min_length=1)]


class When(Section):
    """What a response must be like. All that is given must hold."""

    url: Regex | None = Field(default=None, description="A regex to find in the URL.")
    status: Many[Annotated[int, Field(ge=100, le=599)]] = Field(
        default=(), description="The HTTP status, or any of several."
    )
    header: dict[HeaderName, Text] = Field(
        default={}, description="Text that each of these headers holds, in any case."
    )
    selector: Selector | None = Field(default=None, description="A CSS selector that matches.")
    cache: Many[Literal["hit", "miss", "warmed", "stale", "uncacheable", "unknown"]] = Field(
        default=(), description="The cache status, or any of several."
    )


class LabelRule(Section):
    """Labels belong to the store, not to one policy, so one crawl can steer the next."""

    target: Literal["host", "url"] = Field(description="Whether to label the origin or the URL.")
    when: When = Field(default_factory=When, description="The condition. Unless set: always.")
    set: LabelMap = Field(description="The labels to set.")
