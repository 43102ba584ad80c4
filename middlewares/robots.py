"""robots.txt, obeyed for every request. There is no way to opt out."""

from scrapy import Request

from crawlpolicy.downloader.context import context_of, web_url_of
from crawlpolicy.downloader.errors import RequestBlocked, put_back
from crawlpolicy.downloader.standalone import Middleware
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.urls import origin_of


class RobotsMiddleware(Middleware):
    """Refuses a request that its origin's robots.txt forbids."""

    async def process_request(self, request: Request) -> Request | None:
        context, url = context_of(request), web_url_of(request)
        if url is None or (context and context.kind is RequestKind.ROBOTS):
            return None
        robots, origin = self.components.robots, origin_of(url)
        # Renewing the rules needs a permit, and this request may hold the host's only one.
        entry = robots.last_entry(origin) if context and context.permit else None
        try:
            entry = entry or await robots.fresh_entry(origin)
        except CrawlStopping:
            return put_back(request)
        if reason := entry.refusal_of(url):
            raise RequestBlocked(reason)
        return None
