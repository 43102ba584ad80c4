"""Each pipeline by itself, given our item or another pipeline's copy of it."""

import asyncio
from dataclasses import asdict, replace
from types import SimpleNamespace

import pytest
from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem
from twisted.python.failure import Failure

from crawlpolicy.content.documents.process import ProcessEndedError
from crawlpolicy.crawl.visits import PageContent, Visit
from crawlpolicy.downloader.open_pages import OpenPages
from crawlpolicy.items import PageItem
from crawlpolicy.pipelines.crawl_map import CrawlMapPipeline, FinalItemPipeline
from crawlpolicy.pipelines.documents import DocumentsPipeline
from crawlpolicy.pipelines.labels import LabelsPipeline
from crawlpolicy.store.states import Status
from crawlpolicy.sync.converters import ConverterPool
from tests.support.adapters import SITE, components_for, task_for

URL = f"{SITE}/page"
CONTENT = PageContent({"content-type": "text/html"}, b"<main><h1>Tides</h1><p>Twice a day.</main>")
RULES = [{"set": {"topic": "sea"}, "target": "url", "when": {"selector": "h1"}}]


class Frontier:
    def __init__(self):
        self.done = []

    def mark_done(self, visit):
        self.done.append(visit)

    async def mark_done_and_wait(self, visit):
        self.mark_done(visit)
        return replace(visit, status=Status.FAILED, reason="a loop")

    async def flush(self):
        pass


@pytest.fixture(params=[lambda item: item, asdict], ids=["item", "dict"])
def scrape(request):
    """Take one page through `process(pipeline, item)`. Return the item and the visit as done."""

    def run(cls, process, *, has_own_items=False, visit=(), **sections):
        components, frontier = components_for(**sections), Frontier()
        components.crawler.spider = SimpleNamespace(has_own_items=lambda: has_own_items)
        pages = OpenPages(frontier)
        pipeline = cls(components, pages)
        page = Visit(task_for(URL), Status.FETCHED, http_status=200, page=CONTENT)
        page = replace(page, **dict(visit))

        async def one_response():
            pages.hold(page.task, asyncio.current_task())
            pages.open(item := PageItem.from_visit(page), page)
            await process(pipeline, item := request.param(item))
            return item

        async def main():
            item = await asyncio.create_task(one_response())
            await pages.flush()
            [done] = frontier.done
            return ItemAdapter(item), done

        return asyncio.run(main())

    return run


async def passes(pipeline, item):
    await pipeline.process_item(item)


async def is_dropped_earlier(pipeline, item):
    pass


def test_labels_go_on_the_item_and_the_visit(scrape):
    item, visit = scrape(LabelsPipeline, passes, labels=RULES)
    assert item["labels"] == {"topic": "sea"}
    assert visit.labels == {URL: {"topic": "sea"}}


@pytest.mark.parametrize("process", [passes, is_dropped_earlier])
def test_documents_converts_a_page_and_notes_one_that_is_gone(scrape, process):
    gone = {"status": Status.FAILED, "http_status": 410}
    assert scrape(DocumentsPipeline, process, sync={})[1].update.document.title == "Tides"
    assert scrape(DocumentsPipeline, process, visit=gone, sync={})[1].update.gone_for == "HTTP 410"


def test_a_redirect_is_marked_done_once_and_shown_as_stored(scrape):
    item, _ = scrape(
        FinalItemPipeline, passes, visit={"status": Status.REDIRECTED, "redirect": URL}
    )
    assert (item["status"], item["reason"]) == ("failed", "a loop")


def test_crawl_map_passes_on_only_a_subclasss_own_items(scrape):
    async def process(pipeline, item):
        own = {"url": URL, "variant": task_for(URL).variant}
        assert pipeline.process_item(own) is own
        with pytest.raises(DropItem):
            pipeline.process_item(item)

    assert scrape(CrawlMapPipeline, process, has_own_items=True)[1].status is Status.FETCHED


def test_a_page_fails_when_an_earlier_pipeline_raises(scrape):
    async def process(pipeline, item):
        pipeline.on_item_error(item, None, Failure(KeyError()))

    _, visit = scrape(CrawlMapPipeline, process)
    assert (visit.status, visit.reason) == (Status.FAILED, "error: a pipeline raised KeyError")


def test_a_page_that_crashes_its_converter_keeps_the_document_that_it_has(scrape, monkeypatch):
    async def crash(pool, work):
        raise ProcessEndedError(-11)

    monkeypatch.setattr(ConverterPool, "run", crash)
    _, visit = scrape(DocumentsPipeline, passes, sync={})
    assert visit.reason == "unreadable: its converter crashed with code -11"
    assert (visit.update.document, visit.update.gone_for) == (None, None)
