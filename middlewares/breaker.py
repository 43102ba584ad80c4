"""The circuit breaker's input: how each request went."""

import re
import time

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import load_object

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.visits import Phase
from crawlpolicy.downloader.client import cache_result_of
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import context_of, take_permit
from crawlpolicy.downloader.errors import CrawlStoppingIgnored, explain
from crawlpolicy.downloader.headers import all_headers, header, retry_after
from crawlpolicy.downloader.standalone import Middleware, components_for
from crawlpolicy.errors import UsageError
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.impact.outcomes import Outcome, outcome_of
from crawlpolicy.impact.permits import Permit
from crawlpolicy.impact.quota import read_quota

from .impact import ImpactMiddleware

# Most responses have none of these, and then their headers need no reading.
_TELLING_HEADERS = re.compile(rb"cache(?!-control)|varnish|\b(age|x-ac)\b|rate-?limit")
_ASSET_TYPES = re.compile(r"image/|font/|audio/|video/|text/css|\w+/(x-)?javascript", re.IGNORECASE)
# A check may itself have to wait for robots.txt or a login.
_AWAITING_CHECKS = (RequestKind.PAGE, RequestKind.EXTERNAL, RequestKind.SITEMAP)


class BreakerMiddleware(Middleware):
    """Reports each response to the host's circuit breaker, before its permit is released."""

    def __init__(self, components: Components) -> None:
        super().__init__(components)
        cache = components.policy.cache
        self._has_cache_header = bool(cache and cache.header)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "BreakerMiddleware":
        table = crawler.settings.get_component_priority_dict_with_base("DOWNLOADER_MIDDLEWARES")
        order = [load_object(each) for each in build_component_list(table)]
        impact = [n for n, each in enumerate(order) if _is_impact(each)]
        if not impact:
            return _BreakerWithPermits(components_for(crawler))
        if cls in order and impact[0] > order.index(cls):
            raise UsageError("give BreakerMiddleware a higher number than ImpactMiddleware")
        return cls(components_for(crawler))

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        permit = _sent_with(request)
        if permit is None:
            return response
        wait = retry_after(response) if response.status in (429, 503) else None
        latency = request.meta.get("download_latency") or self._time_since(permit)
        outcome = outcome_of(response.status, latency, len(response.body), wait)
        self._describe(outcome, request, response)
        return await self._report(request, permit, outcome) or response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        permit = _sent_with(request)
        if permit is None or isinstance(exception, CrawlStoppingIgnored):
            return None
        error = explain(exception)
        trouble = str(error) if error.transient else None
        return await self._report(request, permit, Outcome(self._time_since(permit), trouble))

    def _describe(self, outcome: Outcome, request: Request, response: Response) -> None:
        """Add what the headers say: whether the origin has answered, and any quota."""
        context, status = context_of(request), CacheStatus.UNKNOWN
        assert context is not None
        names = b" ".join(response.headers).lower()
        if self._has_cache_header or _TELLING_HEADERS.search(names):
            headers = all_headers(response)
            status = cache_result_of(headers, self.components.policy).status
            outcome.quota = read_quota(headers, time.time()) if b"limit" in names else None
        is_second_request = context.task is not None and context.task.phase in (
            Phase.VERIFY,
            Phase.GUEST_CHECK,
        )
        outcome.is_cached = not outcome.error and (
            status in (CacheStatus.HIT, CacheStatus.STALE)
            or (status is CacheStatus.UNKNOWN and is_second_request)
        )
        outcome.is_page = (
            context.kind in (RequestKind.PAGE, RequestKind.EXTERNAL)
            and request.method == "GET"
            and not _ASSET_TYPES.match(header(response, b"Content-Type"))
        )

    def _may_repeat(self, request: Request) -> bool:
        is_wanted = self.components.crawler.settings.getbool("RETRY_ENABLED")
        return (
            is_wanted and request.method in ("GET", "HEAD") and not request.meta.get("dont_retry")
        )

    def _time_since(self, permit: Permit) -> float:
        return self.components.throttle.clock() - (permit.sent_at or 0.0)

    async def _report(self, request: Request, permit: Permit, outcome: Outcome) -> Request | None:
        """Return another spider's request, to be sent again, if its failure was the host's."""
        throttle, context = self.components.throttle, context_of(request)
        assert context is not None
        if context.kind is RequestKind.ROBOTS:
            # robots.txt has its own three tries.
            outcome.is_robots, outcome.throttled = True, outcome.retry_after is not None
        is_host_failure = throttle.report(permit, outcome)
        if is_host_failure is None and context.kind in _AWAITING_CHECKS:
            take_permit(request)
            throttle.release(permit)
            is_host_failure = await throttle.checks.is_host_failure(permit.host)
        context.is_host_failure = bool(is_host_failure)
        if context.is_external and is_host_failure and self._may_repeat(request):
            take_permit(request)
            throttle.release(permit)
            return request.replace(dont_filter=True)
        return None


class _BreakerWithPermits(BreakerMiddleware):
    """The breaker in a project without `ImpactMiddleware`. It holds a host through its permits."""

    def __init__(self, components: Components) -> None:
        super().__init__(components)
        self._impact = ImpactMiddleware(components)

    async def process_request(self, request: Request) -> Request | None:
        return await self._impact.process_request(request)

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        result = await super().process_response(request, response)
        self._impact.process_response(request, response)
        return result

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        result = await super().process_exception(request, exception)
        self._impact.process_exception(request, exception)
        return result


def _is_impact(middleware: object) -> bool:
    return isinstance(middleware, type) and issubclass(middleware, ImpactMiddleware)


def _sent_with(request: Request) -> Permit | None:
    context = context_of(request)
    permit = context.permit if context else None
    return permit if permit and permit.is_held and permit.sent_at is not None else None
