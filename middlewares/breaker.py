"""The circuit breaker's input: how each request went."""

from dataclasses import replace

from scrapy import Request
from scrapy.http import Response

from crawlpolicy.downloader.components import Adapter
from crawlpolicy.downloader.context import context_of, take_permit
from crawlpolicy.downloader.errors import CrawlStoppingIgnored, explain
from crawlpolicy.downloader.headers import retry_after
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.impact.outcomes import Outcome, outcome_of
from crawlpolicy.impact.permits import Permit


class BreakerMiddleware(Adapter):
    """Reports each response to the host's circuit breaker, before its permit is released."""

    def process_response(self, request: Request, response: Response) -> Response | Request:
        permit = _sent_with(request)
        if permit is None:
            return response
        wait = retry_after(response) if response.status in (429, 503) else None
        latency = request.meta.get("download_latency") or self._time_since(permit)
        outcome = outcome_of(response.status, latency, len(response.body), wait)
        return self._report(request, permit, outcome) or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        permit = _sent_with(request)
        if permit is None or isinstance(exception, CrawlStoppingIgnored):
            return None
        error = explain(exception)
        trouble = str(error) if error.transient else None
        return self._report(request, permit, Outcome(self._time_since(permit), trouble))

    def _may_repeat(self, request: Request) -> bool:
        is_wanted = self.components.crawler.settings.getbool("RETRY_ENABLED")
        return (
            is_wanted and request.method in ("GET", "HEAD") and not request.meta.get("dont_retry")
        )

    def _time_since(self, permit: Permit) -> float:
        return self.components.throttle.clock() - (permit.sent_at or 0.0)

    def _report(self, request: Request, permit: Permit, outcome: Outcome) -> Request | None:
        """Return another spider's request, to be sent again, if its failure was the host's."""
        throttle, context = self.components.throttle, context_of(request)
        assert context is not None
        if context.kind is RequestKind.ROBOTS and outcome.retry_after is None:
            # robots.txt has its own three tries.
            outcome = replace(outcome, throttled=False)
        context.is_host_failure = throttle.report(permit, outcome)
        if (
            context.kind is RequestKind.EXTERNAL
            and context.is_host_failure
            and self._may_repeat(request)
        ):
            take_permit(request)
            throttle.release(permit)
            return request.replace(dont_filter=True)
        return None


def _sent_with(request: Request) -> Permit | None:
    context = context_of(request)
    permit = context.permit if context else None
    return permit if permit and permit.is_held and permit.sent_at is not None else None
