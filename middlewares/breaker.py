"""The circuit breaker's eyes: it reports how each request went, before its place is given back."""

from dataclasses import replace

from scrapy import Request
from scrapy.http import Response

from crawlpolicy.downloader.components import Middleware
from crawlpolicy.downloader.context import ticket_of, void_permit
from crawlpolicy.downloader.errors import Stopped, explain
from crawlpolicy.downloader.headers import retry_after
from crawlpolicy.fetch.client import Purpose
from crawlpolicy.impact.outcomes import Outcome, outcome_of
from crawlpolicy.impact.permits import Permit


class BreakerMiddleware(Middleware):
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
        if permit is None or isinstance(exception, Stopped):
            return None
        error = explain(exception)
        trouble = str(error) if error.transient else None
        return self._report(request, permit, Outcome(self._time_since(permit), trouble))

    def _may_repeat(self, request: Request) -> bool:
        is_wanted = self.politeness.crawler.settings.getbool("RETRY_ENABLED")
        return (
            is_wanted and request.method in ("GET", "HEAD") and not request.meta.get("dont_retry")
        )

    def _time_since(self, permit: Permit) -> float:
        return self.politeness.traffic.clock() - (permit.sent_at or 0.0)

    def _report(self, request: Request, permit: Permit, outcome: Outcome) -> Request | None:
        """Return another spider's request, to be sent again, if its failure was the host's."""
        traffic, ticket = self.politeness.traffic, ticket_of(request)
        assert ticket is not None
        if ticket.purpose is Purpose.ROBOTS and outcome.retry_after is None:
            # robots.txt has its own three tries.
            outcome = replace(outcome, throttled=False)
        ticket.is_excused = traffic.report(permit, outcome)
        if ticket.purpose is Purpose.FOREIGN and ticket.is_excused and self._may_repeat(request):
            void_permit(request)
            traffic.release(permit)
            return request.replace(dont_filter=True)
        return None


def _sent_with(request: Request) -> Permit | None:
    ticket = ticket_of(request)
    permit = ticket.permit if ticket else None
    return permit if permit and permit.is_held and permit.sent_at is not None else None
