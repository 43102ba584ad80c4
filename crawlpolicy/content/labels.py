"""Applies a policy's label rules to a response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import re2
from selectolax.lexbor import LexborHTMLParser

from crawlpolicy.content.html.links import is_html
from crawlpolicy.content.html.parse import parse_html
from crawlpolicy.policy.sections.labels import LabelRule, When
from crawlpolicy.urls import origin_of


@dataclass(frozen=True)
class LabelInput:
    """The parts of a response that label rules can test."""

    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    cache: str

    @cached_property
    def tree(self) -> LexborHTMLParser | None:
        content_type = self.headers.get("content-type", "")
        return parse_html(self.body, content_type) if is_html(content_type, self.body) else None


def labels_for(rules: Sequence[LabelRule], response: LabelInput) -> dict[str, dict[str, str]]:
    """Return the labels by origin or URL. Of two values for one key, the later rule's counts."""
    earned: dict[str, dict[str, str]] = {}
    for rule in rules:
        if _holds(rule.when, response):
            target = origin_of(response.url) if rule.target == "host" else response.url
            earned.setdefault(target, {}).update(rule.set)
    return earned


def _holds(when: When, response: LabelInput) -> bool:
    return (
        (not when.status or response.status in when.status)
        and (not when.cache or response.cache in when.cache)
        and (when.url is None or re2.search(when.url, response.url) is not None)
        and all(
            _has(response.headers.get(name.lower()), text) for name, text in when.header.items()
        )
        and (
            when.selector is None or bool(response.tree and response.tree.css_first(when.selector))
        )
    )


def _has(value: str | None, text: str) -> bool:
    return value is not None and text.lower() in value.lower()
