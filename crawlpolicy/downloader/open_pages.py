"""The pages whose items are on their way out. A page is done only when all of them are."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from itemadapter import ItemAdapter

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.frontier.frontier import Frontier
from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.policy.sections.labels import check_label
from crawlpolicy.store.states import Status

logger = logging.getLogger(__name__)

Step = Callable[["OpenPage"], Awaitable[None]]


@dataclass(slots=True, eq=False)
class OpenPage:
    """A page's item, and its visit with all that the pipelines have added so far."""

    item: Any
    visit: Visit
    steps: list[Step]
    """What our own pipelines have still to do for it."""
    keys: tuple[object, ...]
    has_passed: bool = False
    """Whether its item has come through our own pipelines."""

    def amend(self, **fields: Any) -> None:
        self.visit = replace(self.visit, **fields)

    def fail(self, error: BaseException) -> None:
        reason = f"{Cause.ERROR}: a pipeline raised {type(error).__name__}"
        self.amend(status=Status.FAILED, reason=reason)


@dataclass(slots=True)
class _Progress:
    """How many of a task's responses Scrapy is still processing, and what has come of them."""

    scrapes: int = 0
    page: OpenPage | None = None
    errors: list[str] = field(default_factory=list)


class OpenPages:
    """Marks a page as done once Scrapy has finished with all that its responses have yielded.

    That holds whatever other code does to the items, since it is not the items that are counted.
    """

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._steps: list[Step] = []
        self._progress: dict[Task, _Progress] = {}
        self._pages: dict[object, OpenPage] = {}
        self._finishing: set[asyncio.Task[None]] = set()

    def require(self, step: Step) -> None:
        """Have a step taken for every page, even if its item is dropped before that pipeline."""
        self._steps.append(step)

    def hold(self, task: Task, scrape: "asyncio.Task[Any]") -> None:
        """Keep the task's page open until `scrape` has ended."""
        self._progress.setdefault(task, _Progress()).scrapes += 1
        scrape.add_done_callback(partial(self._release, task))

    def open(self, item: Any, visit: Visit) -> None:
        task = visit.task
        page = OpenPage(item, visit, [*self._steps], (id(item), (task.url, task.variant)))
        self._progress[task].page = page
        self._pages.update(dict.fromkeys(page.keys, page))

    def find(self, item: Any) -> OpenPage | None:
        """Return the page of our item, or of a pipeline's copy of it. Other items have none."""
        page = self._pages.get(id(item))
        if page and page.item is item:
            return page
        if not ItemAdapter.is_item(item) or "found_on" not in (fields := ItemAdapter(item)):
            return None
        if page := self._pages.get((str(fields.get("url")), str(fields.get("variant")))):
            page.item = item
        return page

    def forget_item(self, page: OpenPage) -> None:
        for key in page.keys:
            if self._pages.get(key) is page:
                del self._pages[key]

    async def take_step(self, item: Any, step: Step) -> None:
        if (page := self.find(item)) and step in page.steps:
            page.steps.remove(step)
            await step(page)

    def note_error(self, task: Task, what: str) -> None:
        """Record that other code has failed on the page, so that some of its items are missing."""
        if task in self._progress:
            self._progress[task].errors.append(what)

    def leave_open(self, task: Task) -> None:
        """Never mark the page as done, so that the run fetches it again when it resumes."""
        progress = self._progress[task]
        if progress.page:
            self.forget_item(progress.page)
        progress.page = None

    async def commit_now(self, page: OpenPage) -> Visit:
        """Mark a page as done before its item reaches the feed, and return it as it was stored."""
        progress = self._progress[page.visit.task]
        progress.page = None
        self.forget_item(page)
        return await self._frontier.mark_done_and_wait(_final_visit(page, progress.errors))

    async def flush(self) -> None:
        await asyncio.sleep(0)  # The last scrape's callback is due.
        await asyncio.gather(*self._finishing)
        await self._frontier.flush()

    def _release(self, task: Task, scrape: "asyncio.Task[Any]") -> None:
        progress = self._progress[task]
        progress.scrapes -= 1
        if progress.scrapes:
            return
        del self._progress[task]
        if progress.page is None or scrape.cancelled():
            return
        self.forget_item(progress.page)
        if progress.page.steps:
            finishing = asyncio.create_task(self._finish(progress.page, progress.errors))
            self._finishing.add(finishing)
            finishing.add_done_callback(self._finishing.remove)
        else:
            self._frontier.mark_done(_final_visit(progress.page, progress.errors))

    async def _finish(self, page: OpenPage, errors: list[str]) -> None:
        try:
            for step in page.steps:
                await step(page)
        except Exception as error:
            logger.exception("%s could not be processed", page.visit.task.url)
            page.fail(error)
        self._frontier.mark_done(_final_visit(page, errors))


def _final_visit(page: OpenPage, errors: list[str]) -> Visit:
    """Add the labels that the item has by now, and what went wrong with the page's items."""
    url = page.visit.task.url
    if given := _labels_of(page.item):
        try:
            page.amend(labels={**page.visit.labels, url: _checked_labels(given)})
        except ValueError as error:
            errors = [*errors, f"item.labels was not stored, as {error}"]
    if errors:
        notices = {
            f"items {what}": f"Items may be incomplete: {what} (e.g. {url})" for what in errors
        }
        reason = page.visit.reason or f"{Cause.ERROR}: {errors[0]}"
        page.amend(notices={**page.visit.notices, **notices}, reason=reason)
    return page.visit


def _labels_of(item: Any) -> object:
    """A pipeline may have made a mapping of our item. Otherwise an adapter would only cost time."""
    return item.labels if hasattr(item, "labels") else ItemAdapter(item).get("labels")


def _checked_labels(labels: object) -> dict[str, str]:
    if not isinstance(labels, Mapping):
        raise ValueError("it is no mapping")
    return {check_label(str(key)): check_label(str(value)) for key, value in labels.items()}
