"""Which of the crawl's requests Scrapy's HTTP cache may answer."""

from scrapy import Request

from crawlpolicy.downloader.context import context_of
from crawlpolicy.downloader.standalone import Middleware
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.policy.variants import Variant


class HttpCacheGuardMiddleware(Middleware):
    """Keeps robots.txt, logins and every variant but the plain guest out of the HTTP cache.

    That cache ignores headers, so it would give one variant's page to all, and it stores cookies.
    """

    def process_request(self, request: Request) -> None:
        context = context_of(request)
        is_auxiliary = context and context.kind in (RequestKind.ROBOTS, RequestKind.LOGIN)
        has_cookies = context and context.task and context.task.cookies
        if is_auxiliary or has_cookies or self.components.identity.variant != Variant():
            request.meta["dont_cache"] = True
