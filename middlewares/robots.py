"""robots.txt, obeyed for every request. There is no way to opt out."""

from scrapy import Request

from crawlpolicy.downloader.components import Middleware
from crawlpolicy.downloader.context import context_of, web_url_of
from crawlpolicy.downloader.errors import RequestBlocked, put_back
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.urls import origin_of


class RobotsMiddleware(Middleware):
    async def process_request(self, request: Request) -> Request | None:
        context, url = context_of(request), web_url_of(request)
        if url is None or (context and context.purpose is RequestKind.ROBOTS):
            return None
        robots, origin = self.components.network.robots, origin_of(url)
        # Renewing the rules needs a permit, and this request may hold the host's only one.
        answer = robots.last_answer(origin) if context and context.permit else None
        try:
            answer = answer or await robots.answer(origin)
        except CrawlStopping:
            return put_back(request)
        if reason := answer.refusal_of(url):
            raise RequestBlocked(reason)
        return None
