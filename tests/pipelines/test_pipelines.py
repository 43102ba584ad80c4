"""Each pipeline by itself, given our item or another pipeline's copy of it."""

import asyncio
from dataclasses import asdict, replace

import pytest
from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem
from twisted.python.failure import Failure

from crawlpolicy.crawl.visits import PageContent, Visit
from crawlpolicy.items import PageItem
from crawlpolicy.pipelines.crawl_map import CrawlMapPipeline
from crawlpolicy.pipelines.documents import DocumentsPipeline
from crawlpolicy.pipelines.labels import LabelsPipeline
from crawlpolicy.store.states import Status
from tests.support.adapters import SITE, components_for, task_for

URL = f"{SITE}/page"
CONTENT = PageContent({"content-type": "text/html"}, b"<main><h1>Tides</h1><p>Twice a day.</main>")


@pytest.fixture(params=[lambda item: item, asdict], ids=["item", "dict"])
def open_page(request):
    def open_(components, status=Status.FETCHED, code=200):
        visit = Visit(task_for(URL), status, http_status=code, page=CONTENT)
        components.open_pages.open(item := PageItem.from_visit(visit), visit)
        return request.param(item)

    return open_


class Frontier:
    def __init__(self, **as_stored):
        self.done, self._as_stored = [], as_stored

    async def mark_done(self, visit):
        self.done.append(visit)
        return replace(visit, **self._as_stored)


def test_labels_go_on_the_item_and_the_visit(open_page):
    components = components_for(
        labels=[{"set": {"topic": "sea"}, "target": "url", "when": {"selector": "h1"}}]
    )
    item = LabelsPipeline(components).process_item(open_page(components))
    assert ItemAdapter(item)["labels"] == {"topic": "sea"}
    assert components.open_pages.find(item).visit.labels == {URL: {"topic": "sea"}}


def test_documents_converts_a_page_and_notes_one_that_is_gone(open_page):
    def update_for(*result):
        components = components_for(sync={})
        item = asyncio.run(
            DocumentsPipeline(components).process_item(open_page(components, *result))
        )
        return components.open_pages.find(item).visit.update

    assert update_for().document.title == "Tides"
    assert update_for(Status.FAILED, 410).gone_for == "HTTP 410"


def test_crawl_map_marks_a_page_done_once_and_shows_it_as_stored(open_page):
    components, frontier = components_for(), Frontier(status=Status.FAILED, reason="a loop")
    pipeline = CrawlMapPipeline(frontier, components.open_pages, exports_pages=True)
    item = asyncio.run(pipeline.process_item(open_page(components, Status.REDIRECTED, 302)))
    asyncio.run(pipeline.on_item_lost(item))
    assert [visit.task.url for visit in frontier.done] == [URL]
    assert (ItemAdapter(item)["status"], ItemAdapter(item)["reason"]) == ("failed", "a loop")


def test_crawl_map_passes_on_only_a_subclasss_own_items(open_page):
    components = components_for()
    pipeline = CrawlMapPipeline(Frontier(), components.open_pages, exports_pages=False)
    item, own = open_page(components), {"url": URL, "variant": task_for(URL).variant}
    assert asyncio.run(pipeline.process_item(own)) is own
    with pytest.raises(DropItem):
        asyncio.run(pipeline.process_item(item))


def test_a_page_fails_when_an_earlier_pipeline_raises(open_page):
    components, frontier = components_for(), Frontier()
    pipeline = CrawlMapPipeline(frontier, components.open_pages, exports_pages=True)
    asyncio.run(pipeline.on_item_lost(open_page(components), Failure(KeyError())))
    [visit] = frontier.done
    assert (visit.status, visit.reason) == (Status.FAILED, "error: a pipeline raised KeyError")
