"""The visits whose items are on their way through the pipelines."""

from dataclasses import dataclass, replace
from typing import Any

from itemadapter import ItemAdapter

from crawlpolicy.crawl.visits import Visit


@dataclass(slots=True, eq=False)
class OpenPage:
    """A page's item, and its visit with all that the pipelines have added so far."""

    item: Any
    visit: Visit

    def amend(self, **fields: Any) -> None:
        self.visit = replace(self.visit, **fields)


class OpenPages:
    """Finds the visit for a page's item, also after a pipeline has made a copy of another type."""

    def __init__(self) -> None:
        self._by_item: dict[int, OpenPage] = {}
        self._by_url: dict[tuple[str, str], OpenPage] = {}

    def open(self, item: Any, visit: Visit) -> None:
        key = (visit.task.url, visit.task.variant)
        self._by_item[id(item)] = self._by_url[key] = OpenPage(item, visit)

    def find(self, item: Any) -> OpenPage | None:
        """Return nothing for an item of a subclass's own."""
        if page := self._by_item.get(id(item)):
            return page
        if not ItemAdapter.is_item(item) or "found_on" not in (fields := ItemAdapter(item)):
            return None
        return self._by_url.get((str(fields.get("url")), str(fields.get("variant"))))

    def close(self, page: OpenPage) -> None:
        del self._by_item[id(page.item)]
        self._by_url.pop((page.visit.task.url, page.visit.task.variant), None)
