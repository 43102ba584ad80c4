"""The item that the `site` spider yields for each URL that it has visited."""

from dataclasses import dataclass
from typing import Self

from crawlpolicy.crawl.visits import Visit
from crawlpolicy.text import iso


@dataclass
class PageItem:
    """One visited URL. The fields are those of the crawl map."""

    url: str
    variant: str
    status: str
    http_status: int | None
    cache: str | None
    depth: int
    reason: str
    found_on: str | None
    labels: dict[str, str]
    fetched_at: str | None

    @classmethod
    def from_visit(cls, visit: Visit) -> Self:
        task = visit.task
        return cls(
            url=task.url,
            variant=task.variant,
            status=visit.status.value,
            http_status=visit.http_status,
            cache=visit.cache.value if visit.cache else None,
            depth=task.depth,
            reason=visit.reason or task.admitted_for,
            found_on=task.found_on,
            labels={},
            fetched_at=iso(visit.fetched_at),
        )
