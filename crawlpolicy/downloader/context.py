"""What crawlpolicy knows about a request, under one key of its `meta`."""

from dataclasses import dataclass
from typing import Any

from scrapy import Request

from crawlpolicy.crawl.visits import Task
from crawlpolicy.fetch.client import Purpose
from crawlpolicy.impact.permits import Permit
from crawlpolicy.urls import is_web, resolve

_KEY = "crawlpolicy"


@dataclass(slots=True)
class Ticket:
    purpose: Purpose
    task: Task | None = None
    permit: Permit | None = None
    is_excused: bool = False
    logins: int = 0
    """How often the role had logged in when the request got its cookies."""
    renewals: int = 0
    is_members: bool | None = None
    part_of: Task | None = None
    """The rendered page that a sub-request is for, if it goes to that page's own origin."""
    render_fault: str | None = None

    @property
    def is_anonymous(self) -> bool:
        is_third_party = self.purpose is Purpose.RESOURCE and self.part_of is None
        return is_third_party or self.purpose is Purpose.ROBOTS

    def request(self, url: str, **options: Any) -> Request:
        """Build a request for exactly this URL, whose retries and redirects are left to us."""
        meta = {_KEY: self, "verbatim_url": True, "dont_redirect": True, "dont_retry": True}
        return Request(url, meta=meta, dont_filter=True, **options)


def ticket_of(request: Request) -> Ticket | None:
    """Return nothing for a request that other code has made."""
    ticket: Ticket | None = request.meta.get(_KEY)
    return ticket


def issue_ticket(request: Request) -> Ticket:
    """Give other code's request a ticket for the time that it holds a permit."""
    ticket = request.meta[_KEY] = Ticket(Purpose.FOREIGN)
    return ticket


def void_permit(request: Request) -> Permit | None:
    """Take the permit off a request, so that no copy of the request can use it again."""
    ticket = ticket_of(request)
    if ticket is None:
        return None
    if ticket.purpose is Purpose.FOREIGN:
        del request.meta[_KEY]
    permit, ticket.permit = ticket.permit, None
    return permit


def web_url_of(request: Request) -> str | None:
    """Return the URL as the rules spell it, or nothing if it is not http(s)."""
    url = request.url if _KEY in request.meta else resolve(request.url)
    return url if url and is_web(url) else None
