"""The crawl's requests, which a downloader middleware may replace with ones of its own making."""

from typing import Any

from scrapy import Request, Spider
from scrapy.core.downloader import Downloader
from scrapy.http import Response
from twisted.internet.defer import Deferred

from crawlpolicy.causes import Cause
from crawlpolicy.downloader.context import RequestContext, context_of, hand_over
from crawlpolicy.downloader.errors import RequestBlocked


class PageDownloader(Downloader):
    """Scrapy's downloader, which also sees to it that every page comes back to the spider.

    No middleware can do that, as Scrapy skips the others once one has returned a request.
    """

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        context = context_of(request)
        result: Deferred[Any] = super().fetch(request)
        if context and context.task and request.errback:
            result.addCallback(self._keep_page, request, context)
        elif context and not context.is_external:
            result.addCallback(_keep_context, context)
        return result

    def _keep_page(
        self, result: Response | Request, request: Request, context: RequestContext
    ) -> Response | Request:
        if not isinstance(result, Request):
            return result
        assert context.task is not None
        if result.callback not in (None, request.callback):
            hand_over(result, context.task)
            self.crawler.engine.crawl(result.replace(errback=_own_errback(result, request)))
            raise RequestBlocked(
                f"{Cause.MIDDLEWARE}: a downloader middleware gave the request another callback"
            )
        if not result.dont_filter:
            # The duplicate filter would drop it in silence, and the page would never end.
            fingerprint = self.crawler.request_fingerprinter.fingerprint(result)
            if fingerprint in context.replacements:
                raise RequestBlocked(
                    f"{Cause.MIDDLEWARE}: a downloader middleware repeated the request "
                    "without dont_filter"
                )
            context.replacements += (fingerprint,)
        return result.replace(
            meta={**result.meta, **context.meta},
            callback=request.callback,
            errback=request.errback,
            dont_filter=True,
        )


def _keep_context(result: Response | Request, context: RequestContext) -> Response | Request:
    """Without its context, a new request for robots.txt would wait for robots.txt."""
    if isinstance(result, Request):
        return result.replace(meta={**result.meta, **context.meta})
    return result


def _own_errback(replacement: Request, request: Request) -> Any:
    return None if replacement.errback == request.errback else replacement.errback
