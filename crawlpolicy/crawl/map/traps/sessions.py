"""Noticing session ids by their behaviour.

A parameter is one if a page stays the same under different values of it, and each time puts a new
value on its links to other pages. The id of a product changes the page, and a pager's cursor leads
only to the same pager.
"""

import re
from dataclasses import dataclass, field

from crawlpolicy.content.html.links import Links
from crawlpolicy.scope.parameters import parameters_of, without
from crawlpolicy.urls import origin_of

COPIES_NEEDED = 5
REMEMBERED_PAGES = 20_000
MOST_PARAMETERS = 8
LINKS_READ = 200

_SESSION_NAME = re.compile(r".*sess(?:ion)?[_-]?id.*|oscsid|zenid|cftoken", re.IGNORECASE)
_LIKELY_NAME = re.compile(r"sid|sess|session", re.IGNORECASE)
_OPAQUE = re.compile(r"(?=.*[a-zA-Z])(?=.*\d)[\w.!-]{8,}|[A-Za-z\d]{16,}")


@dataclass(slots=True)
class _Evidence:
    """What has been seen of one parameter on one origin."""

    copies: int = 0
    changes: int = 0
    copied_pages: set[tuple[str, int]] = field(default_factory=set)


class SessionIds:
    """Compares the pages whose URLs differ in one parameter."""

    def __init__(self) -> None:
        # By URL less the parameter: a digest of the last such page, and a value that it handed out.
        self._last: dict[int, tuple[int, str]] = {}
        self._evidence: dict[tuple[str, str], _Evidence] = {}

    def found_on(self, url: str, links: Links) -> list[str]:
        """Take in a page, and return the names that it proves to be session ids."""
        if len(self._last) > REMEMBERED_PAGES:
            self._last.clear()
            self._evidence.clear()
        own = list(parameters_of(url).items())[:MOST_PARAMETERS]
        return [name for name, value in own if self._is_proved(url, name, value, links)]

    def _is_proved(self, url: str, name: str, value: str, links: Links) -> bool:
        origin, mark = origin_of(url), f"{name}="
        local = [link for link in links.plain[:LINKS_READ] if link.startswith(origin)]
        carriers = [link for link in local if mark in link]
        if not carriers:
            return False
        page, is_opaque = without(url, name), bool(_OPAQUE.fullmatch(value))
        is_named = bool(_SESSION_NAME.fullmatch(name))
        is_likely = is_named or (is_opaque and bool(_LIKELY_NAME.fullmatch(name)))
        handed_out = {
            target: given
            for link in carriers
            if (given := parameters_of(link).get(name, value)) != value
            and ((target := without(link, name)) != page or is_likely)
        }
        if not handed_out:
            return False
        # Here the links are proof enough, and a clock in the text must not hide the copy.
        is_everywhere = len(carriers) == len(local) and len(handed_out) > 3
        text = 0 if is_opaque and (is_named or is_everywhere) else links.text_digest
        digest = hash((text, frozenset(handed_out), frozenset(local).difference(carriers)))
        key, sample = hash((page, name)), min(handed_out.values())
        last, self._last[key] = self._last.get(key), (digest, sample)
        if last is None or last[1] in handed_out.values():
            return False
        evidence = self._evidence.setdefault((origin, name), _Evidence())
        if last[0] != digest:
            evidence.changes += 1
            return False
        evidence.copies += 1
        if len(evidence.copied_pages) < 2:
            # Two views of one gallery share their path and their text, and count as one.
            evidence.copied_pages.add((page.partition("?")[0], links.text_digest))
        is_widespread = is_likely or len(evidence.copied_pages) > 1
        return is_widespread and evidence.copies >= max(COPIES_NEEDED, evidence.changes)
