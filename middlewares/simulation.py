"""As whom a request visits. A role's session is watched on every page, and renewed if lost."""

from scrapy import Request
from scrapy.http import Response

from crawlpolicy.downloader.client import reply_of
from crawlpolicy.downloader.components import Middleware, Politeness
from crawlpolicy.downloader.context import Ticket, ticket_of, void_permit, web_url_of
from crawlpolicy.downloader.errors import Abandoned, Stopped, Withheld
from crawlpolicy.downloader.headers import header_lines
from crawlpolicy.fetch.client import Purpose
from crawlpolicy.fetch.session import LoginFailed, Session
from crawlpolicy.impact.throttle import Closed

MOST_RENEWALS = 5


class SimulationMiddleware(Middleware):
    def __init__(self, politeness: Politeness) -> None:
        super().__init__(politeness)
        self._identity = politeness.network.identity

    async def process_request(self, request: Request) -> None:
        url, ticket = web_url_of(request), ticket_of(request)
        if url is None:
            return
        if session := self._session_for(ticket):
            await self._join(session, request, url)
        task = (ticket.task or ticket.part_of) if ticket else None
        if ticket and ticket.is_anonymous:
            headers = self._identity.plain_headers(url, is_trusted=ticket.purpose is Purpose.ROBOTS)
        else:
            chain, as_guest = (task.cookies, task.as_guest) if task else ({}, False)
            headers = self._identity.headers(url, chain, as_guest=as_guest)
        # A copy of a request, as after a redirect, still has those of its last target.
        for name in ("Cookie", *self._identity.credential_names):
            request.headers.pop(name, None)
        for name, value in headers.items():
            request.headers.setdefault(name, value.encode("utf-8", "surrogateescape"))

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        ticket, session = ticket_of(request), self._identity.session
        if session is None or ticket is None or ticket.purpose is Purpose.ROBOTS:
            return response
        is_member = self._session_for(ticket) is not None
        # A late answer under the old session must not spoil the new one.
        is_current = ticket.logins == session.logins and not session.turn.locked()
        if is_member and (is_current or ticket.purpose is Purpose.LOGIN):
            session.take_cookies(request.url, header_lines(response, b"Set-Cookie"))
        if ticket.task is None:
            return response
        page = reply_of(response)
        ticket.is_members = session.recognises(page) if session.covers(page.url) else None
        if (
            is_member
            and session.looks_lost(page, ticket.is_members)
            and await self._renew(session, ticket)
        ):
            return request.replace()
        return response

    def _session_for(self, ticket: Ticket | None) -> Session | None:
        task = ticket and (ticket.task or ticket.part_of)
        is_guest = ticket and (ticket.is_anonymous or (task and task.as_guest))
        return None if is_guest else self._identity.session

    async def _join(self, session: Session, request: Request, url: str) -> None:
        ticket = ticket_of(request)
        if not (ticket and ticket.purpose is Purpose.LOGIN):
            if reason := session.scope.refusal_of(url):
                raise Withheld(reason)
            if session.turn.locked():
                # The login needs a place at the gate, and this request may hold the only one.
                if permit := void_permit(request):
                    self.politeness.traffic.release(permit)
                async with session.turn:
                    pass
        if ticket:
            ticket.logins = session.logins

    async def _renew(self, session: Session, ticket: Ticket) -> bool:
        if ticket.renewals and not session.role.check:
            return False  # It is this page that turns the role away.
        try:
            was_lost = await session.renew_if_lost(ticket.logins)
        except LoginFailed as error:
            self.politeness.traffic.close(error)
            raise Stopped from None
        except Closed:
            raise Stopped from None
        ticket.renewals += was_lost
        if ticket.renewals > MOST_RENEWALS:
            raise Abandoned("session: lost each time that this page was asked for")
        return was_lost
