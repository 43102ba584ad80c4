"""Parameters and response bodies that several routes share."""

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
    """A request body. A misspelt key is an error, not a default."""

    # The length makes pydantic refuse half a surrogate pair, which JSON can spell and no file or
    # store can hold.
    model_config = ConfigDict(extra="forbid", str_min_length=0)


@dataclass(frozen=True, slots=True)
class ErrorBody:
    """The body of an error response. `problems` lists the faults in a policy's text."""

    error: str
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True, slots=True)
class Count:
    """How many things an operation changed."""

    count: int


@dataclass(frozen=True)
class ResultPage(Generic[T]):
    """One page of a listing. `next_offset` is null on the last."""

    items: list[T]
    next_offset: int | None


@dataclass(frozen=True, slots=True)
class Paging:
    """The query parameters that select one page of a listing."""

    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0
    limit: Annotated[int, Query(ge=1, le=LONGEST_PAGE)] = 100

    @property
    def needed(self) -> int:
        """How many records to load: one more than is shown tells whether a next page exists."""
        return self.offset + self.limit + 1

    def cut(self, records: Iterable[T]) -> ResultPage[T]:
        found = list(islice(records, self.offset, self.needed))
        next_offset = self.offset + self.limit if len(found) > self.limit else None
        return ResultPage(found[: self.limit], next_offset)


def _known(
    service: ServiceDep, policy: Annotated[str, Query(description="A policy's name.")]
) -> str:
    service.require_known(policy)
    return policy


PagingDep = Annotated[Paging, Depends()]
PolicyName = Annotated[str, Depends(_known)]
