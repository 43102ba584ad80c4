"""As whom a request visits. A role's session is watched on every page, and renewed if lost."""

from scrapy import Request
from scrapy.http import Response

from crawlpolicy.causes import Cause
from crawlpolicy.downloader.client import result_of
from crawlpolicy.downloader.components import Adapter, Components
from crawlpolicy.downloader.context import RequestContext, context_of, take_permit, web_url_of
from crawlpolicy.downloader.errors import CrawlStoppingIgnored, HostGaveUpIgnored, RequestBlocked
from crawlpolicy.downloader.headers import header_lines
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.fetch.session import LoginFailed, Session
from crawlpolicy.impact.throttle import CrawlStopping

MOST_RENEWALS = 5


class SimulationMiddleware(Adapter):
    """Gives each request the headers and cookies of the current variant."""

    def __init__(self, components: Components) -> None:
        super().__init__(components)
        self._identity = components.identity

    async def process_request(self, request: Request) -> None:
        url, context = web_url_of(request), context_of(request)
        if url is None:
            return
        if session := self._session_for(context):
            await self._join(session, request, url)
        task = (context.task or context.part_of) if context else None
        if context and context.is_anonymous:
            headers = self._identity.plain_headers(
                url, is_trusted=context.kind is RequestKind.ROBOTS
            )
        else:
            chain, as_guest = (task.cookies, task.as_guest) if task else ({}, False)
            headers = self._identity.headers(url, chain, as_guest=as_guest)
        # A copy of a request, as after a redirect, still has those of its last target.
        for name in ("Cookie", *self._identity.credential_names):
            request.headers.pop(name, None)
        for name, value in headers.items():
            request.headers.setdefault(name, value.encode("utf-8", "surrogateescape"))

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        context, session = context_of(request), self._identity.session
        if session is None or context is None or context.kind is RequestKind.ROBOTS:
            return response
        is_member = self._session_for(context) is not None
        # A late response under the old session must not spoil the new one.
        is_current = context.logins == session.logins and not session.lock.locked()
        if is_member and (is_current or context.kind is RequestKind.LOGIN):
            session.take_cookies(request.url, header_lines(response, b"Set-Cookie"))
        if context.task is None:
            return response
        page = result_of(response)
        context.is_members = session.recognises(page) if session.covers(page.url) else None
        if (
            is_member
            and session.looks_lost(page, context.is_members)
            and await self._renew(session, context)
        ):
            return request.replace()
        return response

    def _session_for(self, context: RequestContext | None) -> Session | None:
        task = context and (context.task or context.part_of)
        is_guest = context and (context.is_anonymous or (task and task.as_guest))
        return None if is_guest else self._identity.session

    async def _join(self, session: Session, request: Request, url: str) -> None:
        context = context_of(request)
        if not (context and context.kind is RequestKind.LOGIN):
            if reason := session.scope.refusal_of(url):
                raise RequestBlocked(reason)
            if session.lock.locked():
                # The login needs a permit, and this request may hold the only one.
                if permit := take_permit(request):
                    self.components.throttle.release(permit)
                async with session.lock:
                    pass
        if context:
            context.logins = session.logins

    async def _renew(self, session: Session, context: RequestContext) -> bool:
        if context.renewals and not session.role.check:
            return False  # It is this page that turns the role away.
        try:
            was_lost = await session.renew_if_lost(context.logins)
        except LoginFailed as error:
            self.components.throttle.close(error)
            raise CrawlStoppingIgnored from None
        except CrawlStopping:
            raise CrawlStoppingIgnored from None
        context.renewals += was_lost
        if context.renewals > MOST_RENEWALS:
            raise HostGaveUpIgnored(f"{Cause.SESSION}: lost each time that this page was asked for")
        return was_lost
