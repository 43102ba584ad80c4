"""As whom a request visits. A role's session is watched on every page, and renewed if lost."""

import asyncio

from scrapy import Request, signals
from scrapy.http import Response

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.visits import Phase
from crawlpolicy.downloader import external_cookies
from crawlpolicy.downloader.client import redirect_of, result_of
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import RequestContext, context_of, take_permit, web_url_of
from crawlpolicy.downloader.errors import CrawlStoppingIgnored, HostGaveUpIgnored, RequestBlocked
from crawlpolicy.downloader.headers import header_lines
from crawlpolicy.downloader.standalone import Middleware
from crawlpolicy.errors import UsageError
from crawlpolicy.fetch.client import FetchResult, RequestKind
from crawlpolicy.fetch.identity import Identity, for_asset
from crawlpolicy.fetch.session import LoginFailed, Session
from crawlpolicy.impact.throttle import CrawlStopping
from crawlpolicy.policy.variants import Variant, variants_of
from crawlpolicy.text import quoted
from crawlpolicy.urls import is_web, origin_of, resolve

MOST_RENEWALS = 5
_PLAIN_GUEST = Variant()

# Other code's request has no context of its own outside the impact rules, so it gets one here.
_EXTERNAL = "crawlpolicy_session"
_HELD_REDIRECT = "crawlpolicy_held_redirect"


class SimulationMiddleware(Middleware):
    """Gives each request the headers and cookies of the current variant."""

    def __init__(self, components: Components) -> None:
        super().__init__(components)
        self._identity = components.identity
        self._variant = None if components.has_run else _chosen_variant(components)
        self._login: asyncio.Task[None] | None = None
        self._has_external = False

    async def process_request(self, request: Request) -> None:
        url = web_url_of(request)
        if url is None:
            return
        context = context_of(request) or await self._adopt(request)
        identity = context.identity or self._identity
        if session := self._session_for(context):
            await self._join(session, request, context, url)
        if reason := identity.secrets.refusal_of(url):
            raise RequestBlocked(reason)
        task = context.task or context.part_of
        if (task and task.cookies) or identity.variant != _PLAIN_GUEST:
            # Scrapy's HTTP cache ignores headers, so it would give one variant's page to all.
            request.meta["dont_cache"] = True
        headers = _headers_for(url, context, identity)
        if context.is_external:
            external_cookies.set_aside(request, _encoded(headers.pop("Cookie", "")))
        # A copy of a request, as after a redirect, still has those of its last target.
        for name in ("Cookie", *identity.credential_names):
            request.headers.pop(name, None)
        for name, value in headers.items():
            request.headers.setdefault(name, _encoded(value))

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        context = context_of(request) or request.meta.get(_EXTERNAL)
        session = ((context and context.identity) or self._identity).session
        if session is None or context is None or context.kind is RequestKind.ROBOTS:
            return response
        if not context.is_external:
            self._take_cookies(session, context, request, response)
            if context.task is None:
                return response
        page, is_member = result_of(response), self._session_for(context) is not None
        context.is_members = session.recognises(page) if session.covers(page.url) else None
        is_renewed = (
            is_member
            and session.looks_lost(page, context.is_members)
            and await self._renew(session, context, page)
        )
        if context.is_external:
            return _external_outcome(request, response, is_renewed=is_renewed)
        return request.replace() if is_renewed else response

    async def _adopt(self, request: Request) -> RequestContext:
        """Return the context for other code's request, once its variant has logged in."""
        if not self._has_external:
            self._has_external = True
            connect = self.components.crawler.signals.connect
            connect(external_cookies.restore, signals.request_reached_downloader)
            connect(self._on_downloaded, signals.response_downloaded)
        if self._variant:
            self._login = self._login or asyncio.create_task(self._become(self._variant))
            await asyncio.shield(self._login)
            if self.components.throttle.failure:
                raise CrawlStoppingIgnored
        # Another request may have been made with a copy of this one's `meta`.
        last = request.meta.get(_EXTERNAL)
        renewals = last.renewals if last and request.dont_filter else 0
        context = request.meta[_EXTERNAL] = RequestContext(RequestKind.EXTERNAL, renewals=renewals)
        return context

    async def _become(self, variant: Variant) -> None:
        try:
            await self._identity.become(variant)
        except (LoginFailed, CrawlStopping) as error:
            self.components.throttle.close(error)

    def _on_downloaded(self, request: Request, response: Response) -> None:
        """See a response to other code's request before Scrapy follows its redirect."""
        context, session = request.meta.get(_EXTERNAL), self._identity.session
        if not (context and session):
            return
        self._take_cookies(session, context, request, response)
        target = redirect_of(response)
        is_checked = _HELD_REDIRECT in request.meta or request.meta.get("dont_redirect")
        if target and session.is_login(target) and not is_checked:
            request.meta.update({"dont_redirect": True, _HELD_REDIRECT: True})

    def _take_cookies(
        self, session: Session, context: RequestContext, request: Request, response: Response
    ) -> None:
        # A late response under the old session must not spoil the new one.
        is_current = context.logins == session.logins and not session.lock.locked()
        if self._session_for(context) and (is_current or context.kind is RequestKind.LOGIN):
            session.take_cookies(request.url, header_lines(response, b"Set-Cookie"))

    def _session_for(self, context: RequestContext) -> Session | None:
        task = context.task or context.part_of
        identity = context.identity or self._identity
        return None if context.is_anonymous or (task and task.as_guest) else identity.session

    async def _join(
        self, session: Session, request: Request, context: RequestContext, url: str
    ) -> None:
        if context.kind is not RequestKind.LOGIN:
            if reason := session.scope.refusal_of(url):
                raise RequestBlocked(reason)
            if session.lock.locked():
                # The login needs a permit, and this request may hold the only one.
                if permit := take_permit(request):
                    self.components.throttle.release(permit)
                async with session.lock:
                    pass
        context.logins = session.logins

    async def _renew(self, session: Session, context: RequestContext, page: FetchResult) -> bool:
        if context.renewals and not session.role.check and not session.shows_login_form(page):
            return False  # It is this page that turns the role away.
        try:
            with (context.identity or self._identity).owning_logins():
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


def _external_outcome(
    request: Request, response: Response, *, is_renewed: bool
) -> Response | Request:
    """Request the page again after a new login, or to let Scrapy follow a redirect that we held."""
    meta = dict(request.meta)
    if was_held := meta.get(_HELD_REDIRECT):
        del meta["dont_redirect"]
        meta[_HELD_REDIRECT] = False
    if is_renewed:
        meta.pop(_HELD_REDIRECT, None)
        first_url, *_ = meta.pop("redirect_urls", [request.url])
        return request.replace(url=first_url, meta=meta, dont_filter=True)
    return request.replace(meta=meta, dont_filter=True) if was_held else response


def _chosen_variant(components: Components) -> Variant:
    """Return the variant that another project's spider names, or else the policy's first."""
    spider, policy = components.crawler.spider, components.policy
    variants = {variant.name: variant for variant in variants_of(policy)}
    name = str(getattr(spider, "variant", None) or next(iter(variants)))
    if name not in variants:
        choices = ", ".join(map(quoted, variants))
        raise UsageError(f"the policy has no variant {quoted(name)}; choose from {choices}")
    role = variants[name].role
    if not policy.listed:
        urls = filter(None, map(resolve, getattr(spider, "start_urls", ())))
        origins = {origin_of(url) for url in urls if is_web(url)}
        if len(origins) == 1:
            components.identity.trust(f"{origin}/" for origin in origins)
        elif role and not role.login:
            raise UsageError(
                f'give the policy a seed, to say which site the role "{role.name}" belongs to'
            )
    return variants[name]


def _headers_for(url: str, context: RequestContext, identity: Identity) -> dict[str, str]:
    task = context.task or context.part_of
    if context.kind is RequestKind.ROBOTS:
        headers = identity.robots_headers(url)
    elif context.is_anonymous:
        headers = identity.plain_headers(url, is_trusted=False)
    else:
        chain, as_guest = (task.cookies, task.as_guest) if task else ({}, False)
        headers = identity.headers(url, chain, as_guest=as_guest)
    if context.kind is RequestKind.PAGE and not context.is_external:
        headers = for_asset(headers, url, context.task.loaded_as if context.task else None)
    if context.task and context.task.is_refreshing:
        headers |= identity.refresh_headers(url)
    elif context.task and context.task.phase is Phase.PHONE_CHECK:
        headers["User-Agent"] = identity.user_agent_of("mobile")
    return headers


def _encoded(value: str) -> bytes:
    return value.encode("utf-8", "surrogateescape")
