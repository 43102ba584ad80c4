"""robots.txt, obeyed for every request. There is no way to opt out."""

from scrapy import Request

from crawlpolicy.downloader.components import Middleware
from crawlpolicy.downloader.context import ticket_of, web_url_of
from crawlpolicy.downloader.errors import Withheld, put_back
from crawlpolicy.fetch.client import Purpose
from crawlpolicy.impact.throttle import Closed
from crawlpolicy.urls import origin_of


class RobotsMiddleware(Middleware):
    async def process_request(self, request: Request) -> Request | None:
        ticket, url = ticket_of(request), web_url_of(request)
        if url is None or (ticket and ticket.purpose is Purpose.ROBOTS):
            return None
        robots, origin = self.politeness.network.robots, origin_of(url)
        # Renewing the rules needs a permit, and this request may hold the host's only one.
        answer = robots.last_answer(origin) if ticket and ticket.permit else None
        try:
            answer = answer or await robots.answer(origin)
        except Closed:
            return put_back(request)
        if reason := answer.refusal_of(url):
            raise Withheld(reason)
        return None
