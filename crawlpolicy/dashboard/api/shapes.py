"""Parameters and answers that several routes share."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, ConfigDict

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.policy.errors import Problem
from crawlpolicy.store.runs.runs import LARGEST_ID

T = TypeVar("T")

LONGEST_PAGE = 1000


class Body(BaseModel):
    """A misspelt key is an error, not a default. The length makes pydantic refuse half a
    surrogate pair, which JSON can spell and no file or store can hold.
    """

    model_config = ConfigDict(extra="forbid", str_min_length=0)


@dataclass(frozen=True, slots=True)
class Failure:
    error: str
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True, slots=True)
class Count:
    count: int


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Paging:
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0
    limit: Annotated[int, Query(ge=1, le=LONGEST_PAGE)] = 100

    @property
    def needed(self) -> int:
        """One more than is shown tells whether there is a next page."""
        return self.offset + self.limit + 1

    def cut(self, records: Iterable[T]) -> Page[T]:
        found = list(islice(records, self.offset, self.needed))
        next_offset = self.offset + self.limit if len(found) > self.limit else None
        return Page(found[: self.limit], next_offset)


def _known(
    service: ServiceDep, policy: Annotated[str, Query(description="A policy's name.")]
) -> str:
    service.require_known(policy)
    return policy


PagingDep = Annotated[Paging, Depends()]
PolicyName = Annotated[str, Depends(_known)]
