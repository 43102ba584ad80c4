"""The item that the `site` spider yields for each URL that it has visited."""

from dataclasses import InitVar, dataclass, field

from crawlpolicy.crawl.visits import Visit
from crawlpolicy.text import iso


@dataclass
class PageItem:
    """The fields are those of the crawl map. `visit`, which feeds leave out, is for pipelines."""

    of: InitVar[Visit]
    url: str = field(init=False)
    variant: str = field(init=False)
    status: str = field(init=False)
    http_status: int | None = field(init=False)
    cache: str | None = field(init=False)
    depth: int = field(init=False)
    reason: str = field(init=False)
    found_on: str | None = field(init=False)
    labels: dict[str, str] = field(init=False)
    fetched_at: str | None = field(init=False)

    def __post_init__(self, of: Visit) -> None:
        self.visit = of
        self.refresh()

    def refresh(self) -> None:
        """Take the fields from the visit as it now stands."""
        visit, task = self.visit, self.visit.task
        self.url, self.variant, self.depth = task.url, task.variant, task.depth
        self.status, self.http_status = visit.status.value, visit.http_status
        self.reason, self.found_on = visit.reason or task.admitted_for, task.found_on
        self.cache = visit.cache.value if visit.cache else None
        self.labels, self.fetched_at = visit.labels.get(task.url, {}), iso(visit.fetched_at)
