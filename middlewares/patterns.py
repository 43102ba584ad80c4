"""The pattern filters, for other code's requests. A crawl's own are judged on admission."""

import logging

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from crawlpolicy.downloader.context import context_of, web_url_of
from crawlpolicy.downloader.errors import RequestBlocked
from crawlpolicy.downloader.standalone import Middleware, components_for
from crawlpolicy.scope.verdict import Source

logger = logging.getLogger(__name__)


class PatternsMiddleware(Middleware):
    """Refuses an external request that the pattern filters deny."""

    def process_request(self, request: Request) -> None:
        if context_of(request) or not (url := web_url_of(request)):
            return
        source = Source.LISTED if request.meta.get("is_start_request") else Source.LINK
        verdict = self.components.scope.judge_by_patterns(url, source)
        if not verdict.admitted:
            logger.debug("%s is refused (%s, at %s)", url, verdict.reason, verdict.rule)
            raise RequestBlocked(verdict.reason)


class NoFollowMiddleware(BaseSpiderMiddleware):
    """A spider middleware that drops the requests from a page whose links are not followed."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._scope = components_for(crawler).scope

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        url = web_url_of(response.request) if response and response.request else None
        if url is None:
            return request
        verdict = self._scope.judge_by_patterns(url, Source.LISTED)
        return request if verdict.follow else None


FrontierMiddleware = NoFollowMiddleware
"""Its other name, which users' settings may have."""
