"""Which policy a page is about, and which part of a long list it shows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.errors import NotFound
from crawlpolicy.reports.policies import PolicyCard
from crawlpolicy.text import quoted, suggestion

PAGE_SIZE = 50

T = TypeVar("T")
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


@dataclass(frozen=True, slots=True)
class PolicyChoice:
    """The policy that a page shows, and the names of all that can be chosen."""

    names: list[str]
    card: PolicyCard | None
    """None while there is no policy at all."""

    @property
    def name(self) -> str | None:
        return self.card.name if self.card else None


def _choose(service: ServiceDep, policy: str = "") -> PolicyChoice:
    """Choose the policy that is named, or else the one that ran last."""
    cards = {card.name: card for card in service.policies()}
    if policy and policy not in cards:
        raise NotFound(f"there is no policy named {quoted(policy)}; {suggestion(policy, cards)}")
    last = max(cards.values(), key=lambda card: card.latest.id if card.latest else 0, default=None)
    return PolicyChoice(list(cards), cards[policy] if policy else last)


PolicyChoiceDep = Annotated[PolicyChoice, Depends(_choose)]


@dataclass(frozen=True, slots=True)
class TablePage(Generic[T]):
    """The rows on one page of a long table."""

    rows: list[T]
    number: int
    has_more: bool


def rows_for(page: int) -> int:
    """How many rows to ask for: one more than is shown tells whether a next page exists."""
    return page * PAGE_SIZE + 1


def table_page(rows: Iterable[T], page: int) -> TablePage[T]:
    found = list(islice(rows, (page - 1) * PAGE_SIZE, None))
    return TablePage(found[:PAGE_SIZE], page, len(found) > PAGE_SIZE)
