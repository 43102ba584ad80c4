"""The impact rules: no request leaves without a permit, and its place rests after it."""

from scrapy import Request
from scrapy.http import Response

from crawlpolicy.downloader.components import Middleware
from crawlpolicy.downloader.context import issue_ticket, ticket_of, void_permit, web_url_of
from crawlpolicy.downloader.errors import Abandoned, put_back
from crawlpolicy.impact.throttle import Closed, GivenUp


class ImpactMiddleware(Middleware):
    async def process_request(self, request: Request) -> Request | None:
        if url := web_url_of(request):
            ticket = ticket_of(request)
            try:
                permit = await self.politeness.traffic.depart(
                    url, ticket.permit if ticket else None
                )
            except Closed:
                return put_back(request)
            except GivenUp as error:
                raise Abandoned(str(error)) from None
            (ticket or issue_ticket(request)).permit = permit
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        self._release(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._release(request)

    def _release(self, request: Request) -> None:
        if permit := void_permit(request):
            self.politeness.traffic.release(permit)
