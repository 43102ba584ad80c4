"""The impact rules: no request is sent without a permit."""

from scrapy import Request
from scrapy.http import Response

from crawlpolicy.downloader.context import add_context, context_of, take_permit, web_url_of
from crawlpolicy.downloader.errors import HostGaveUpIgnored, put_back
from crawlpolicy.downloader.standalone import Middleware
from crawlpolicy.impact.throttle import CrawlStopping, HostGaveUp


class ImpactMiddleware(Middleware):
    """Waits for a permit before each request, and releases it when the response ends."""

    async def process_request(self, request: Request) -> Request | None:
        if url := web_url_of(request):
            context = context_of(request)
            try:
                permit = await self.components.throttle.start_request(
                    url,
                    context.permit if context else None,
                    is_urgent=bool(context and context.is_urgent),
                )
            except CrawlStopping:
                return put_back(request)
            except HostGaveUp as error:
                raise HostGaveUpIgnored(str(error)) from None
            (context or add_context(request)).permit = permit
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        self._release(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._release(request)

    def _release(self, request: Request) -> None:
        if permit := take_permit(request):
            self.components.throttle.release(permit)
