"""The crawl's errands, sent through Scrapy's downloader middlewares like any other request."""

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlpolicy.content.links import redirect_target
from crawlpolicy.content.sitemaps import MAX_SITEMAP_BYTES
from crawlpolicy.crawl.client import REDIRECT_CODES, Purpose, Reply
from crawlpolicy.impact.traffic import Closed
from crawlpolicy.net.failures import Stopped, explain
from crawlpolicy.net.ticket import Ticket

# `fetch.max_size` is for pages, and may be far less than these files are entitled to.
_SIZES = {Purpose.ROBOTS: 16_000_000, Purpose.SITEMAP: MAX_SITEMAP_BYTES}


class EngineClient:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    async def get(self, url: str, purpose: Purpose) -> Reply:
        ticket = Ticket(purpose)
        request = ticket.request(url)
        request.meta["allow_offsite"] = True
        if purpose in _SIZES:
            request.meta["download_maxsize"] = _SIZES[purpose]
        try:
            response = await self._crawler.engine.download_async(request)
        except Stopped:
            raise Closed from None
        except Exception as error:
            cause = explain(error)
            cause.is_excused = ticket.is_excused
            raise cause from error
        return Reply(url, response.status, response.body, redirect_of(response), ticket.is_excused)


def redirect_of(response: Response) -> str | None:
    if response.status in REDIRECT_CODES and (location := response.headers.get("Location")):
        return redirect_target(location, response.url)
    return None
