"""The labels that a response earns."""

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
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    cache: str

    @cached_property
    def tree(self) -> LexborHTMLParser | None:
        content_type = self.headers.get("content-type", "")
        return parse_html(self.body, content_type) if is_html(content_type, self.body) else None


def labels_for(rules: Sequence[LabelRule], answer: LabelInput) -> dict[str, dict[str, str]]:
    """Return the labels by origin or URL. Of two values for one key, the later rule's counts."""
    earned: dict[str, dict[str, str]] = {}
    for rule in rules:
        if _holds(rule.when, answer):
            target = origin_of(answer.url) if rule.target == "host" else answer.url
            earned.setdefault(target, {}).update(rule.set)
    return earned


def _holds(when: When, answer: LabelInput) -> bool:
    return (
        (not when.status or answer.status in when.status)
        and (not when.cache or answer.cache in when.cache)
        and (when.url is None or re2.search(when.url, answer.url) is not None)
        and all(_has(answer.headers.get(name.lower()), text) for name, text in when.header.items())
        and (when.selector is None or bool(answer.tree and answer.tree.css_first(when.selector)))
    )


def _has(value: str | None, text: str) -> bool:
    return value is not None and text.lower() in value.lower()
