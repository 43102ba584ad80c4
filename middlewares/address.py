"""Where a request really goes: `server_ip`, the proxy, and the guard on private addresses."""

import logging
from ipaddress import ip_address
from urllib.request import getproxies, proxy_bypass

from scrapy import Request
from scrapy.exceptions import CannotResolveHostError

from crawlpolicy.causes import Cause
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import NODE, context_of, web_url_of
from crawlpolicy.downloader.errors import RequestBlocked
from crawlpolicy.downloader.resolver import is_private
from crawlpolicy.downloader.settings import other_handlers
from crawlpolicy.downloader.standalone import Middleware
from crawlpolicy.errors import Conflict
from crawlpolicy.impact.rules import SiteTable
from crawlpolicy.urls import host_of

logger = logging.getLogger(__name__)


class AddressMiddleware(Middleware):
    """Chooses the address or proxy for a request, and refuses a private address."""

    def __init__(self, components: Components) -> None:
        super().__init__(components)
        self._fetch = components.policy.fetch
        self._scope = components.scope
        self._resolver = components.resolver
        self._proxied_schemes = getproxies().keys()
        by_site = self._fetch.server_ip if isinstance(self._fetch.server_ip, dict) else {}
        self._server_ips = SiteTable(by_site.items())
        self._has_run = components.has_run
        self._other_handlers = " and ".join(other_handlers(components.crawler.settings))
        if self._other_handlers:
            self._check_other_handlers()

    def _check_other_handlers(self) -> None:
        fetch, handlers = self._fetch, self._other_handlers
        for key in ("server_ip", "client_certificate"):
            if getattr(fetch, key):
                raise Conflict(
                    f"{fetch.where(key)}: {handlers} cannot apply fetch.{key}; "
                    "remove either that key or the handler"
                )
        if not fetch.allow_private:
            logger.warning(
                "%s makes the connections, so a checked address cannot be pinned: "
                "a name that resolves anew could still lead to a private address",
                handlers,
            )

    async def process_request(self, request: Request) -> None:
        url = web_url_of(request)
        if url is None:
            return
        host = host_of(url)
        name = host.strip("[]")
        request.meta.pop(NODE, None)  # A copy of a request may go to another host.
        if server_ip := self._server_ip(host):
            request.meta["proxy"] = None
            identity = (
                (context := context_of(request)) and context.identity
            ) or self.components.identity
            if identity.variant.node:
                request.meta[NODE] = identity.variant.node
            self._resolver.pin(name, [ip_address(server_ip)])
            return
        if self._fetch.proxy:
            request.meta.setdefault("proxy", self._fetch.proxy)
        if (
            not self._has_run
            and request.meta.get("is_start_request")
            and "redirect_urls" not in request.meta
        ):
            self._scope.add_seed_hosts([host])
        is_trusted = self._fetch.allow_private or self._scope.names_literally(host)
        # A proxy or another handler looks the name up itself, and may know names that we do not.
        is_proxied = bool(request.meta.get("proxy")) or self._has_proxy_in_environment(url, name)
        is_proxied |= bool(self._other_handlers)
        if is_trusted and is_proxied:
            return
        addresses = await self._resolver.look_up(name)
        if not is_trusted and (private := next(filter(is_private, addresses), None)):
            remedy = "name the host in an allow entry, or set fetch.allow_private"
            where = "is not public" if name == str(private) else f"is at {private}"
            raise RequestBlocked(f"{Cause.PRIVATE_ADDRESS}: {host} {where}; {remedy}")
        if addresses:
            self._resolver.pin(name, addresses)
        elif not is_proxied:
            raise CannotResolveHostError(name)

    def _server_ip(self, host: str) -> str | None:
        given = self._fetch.server_ip
        if isinstance(given, tuple):
            given = given[0]  # For the requests that belong to no variant.
        if isinstance(given, str):
            return given if self._scope.is_seed_host(host) else None
        return self._server_ips.best(host)

    def _has_proxy_in_environment(self, url: str, name: str) -> bool:
        return url.partition(":")[0] in self._proxied_schemes and not proxy_bypass(name)
