"""The impact rules: no request leaves without a permit, and its place rests after it."""

from scrapy import Request
from scrapy.http import Response

from crawlpolicy.impact.traffic import Closed
from crawlpolicy.net.failures import Stopped
from crawlpolicy.net.middleware import Middleware
from crawlpolicy.net.ticket import issue_ticket, ticket_of, void_permit, web_url_of


class ImpactMiddleware(Middleware):
    async def process_request(self, request: Request) -> None:
        if url := web_url_of(request):
            ticket = ticket_of(request) or issue_ticket(request)
            try:
                ticket.permit = await self.politeness.traffic.depart(url, ticket.permit)
            except Closed:
                raise Stopped from None

    def process_response(self, request: Request, response: Response) -> Response:
        self._release(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._release(request)

    def _release(self, request: Request) -> None:
        if permit := void_permit(request):
            self.politeness.traffic.release(permit)
