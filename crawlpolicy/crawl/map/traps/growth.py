"""Noticing a URL pattern that keeps leading to more of itself, as a calendar does.

A long pager looks the same, so nothing is refused: the user gets the pattern and a filter.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from crawlpolicy.crawl.map.traps.remedies import deny, literal
from crawlpolicy.urls import split_origin

FIRST_DEPTH = 4
REMEMBERED_PATTERNS = 5000
LONGEST_URL = 500
# Pages, and the depths that they span: a long chain, or a shorter one that branches.
_GROWING = ((50, 25), (1000, 6))

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_VARIABLE = re.compile(
    rf"((?<==)[^&;]+)|([\da-f]{{16,}})|((?:(?<=/)-)?\d+)|\b({_MONTH})\b", re.IGNORECASE
)
# No URL has a control character, so one can stand for each group of `_VARIABLE`.
_REGEXES = {1: "[^&;]*", 2: "[0-9a-fA-F]+", 3: "-?[0-9]+", 4: "[A-Za-z]+"}


@dataclass(slots=True)
class _Spread:
    """How many pages of a pattern were fetched, and at which depths."""

    least: int
    most: int
    pages: int = 0
    is_reported: bool = False


class Growth:
    """Counts fetched pages by their URL's pattern."""

    def __init__(self) -> None:
        self._spreads: dict[str, _Spread] = {}

    def report_again(self) -> None:
        for spread in self._spreads.values():
            spread.is_reported = False

    def note(self, url: str, depth: int) -> str | None:
        """Count a page. Return its pattern once, when that proves to be growing."""
        if depth < FIRST_DEPTH or len(url) > LONGEST_URL:
            return None
        origin, target = split_origin(url)
        pattern = origin + _VARIABLE.sub(lambda found: chr(found.lastindex or 0), target)
        if pattern == url:
            return None
        # The pattern goes to the end, so that the one met longest ago is dropped.
        spread = self._spreads.pop(pattern, None) or _Spread(depth, depth)
        self._spreads[pattern] = spread
        if len(self._spreads) > REMEMBERED_PATTERNS:
            del self._spreads[next(iter(self._spreads))]
        spread.pages += 1
        spread.least, spread.most = min(spread.least, depth), max(spread.most, depth)
        span = spread.most - spread.least
        if spread.is_reported or not any(spread.pages >= n and span >= d for n, d in _GROWING):
            return None
        spread.is_reported = True
        return pattern


def describe_growth(pattern: str, depth: int, seeds: Iterable[str]) -> str:
    regex = f"^{literal(pattern).translate(_REGEXES)}$"
    remedy = deny(regex)
    # A policy may not deny its own seed.
    if any(re.match(regex, seed) for seed in seeds):
        remedy = f"add the filter {{kind: max_depth, params: {{max_depth: {depth}}}}}"
    shown = pattern.translate(dict.fromkeys(_REGEXES, "*"))
    return f"{shown} keeps growing; if it has no end, {remedy}"
