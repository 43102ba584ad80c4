"""The download handler: Scrapy's requests, carried by our own HTTP/1.1 client."""

import asyncio
import socket
import ssl
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache, lru_cache
from typing import Any
from urllib.request import getproxies
from weakref import WeakSet

from scrapy import Request, exceptions
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from crawlpolicy.downloader._scrapy_private import (
    StreamingHandler,
    make_ssl_context,
    normalize_bind_address,
)
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import NODE, context_of, web_url_of
from crawlpolicy.downloader.errors import CrawlStoppingIgnored
from crawlpolicy.downloader.extensions import abort_downloads
from crawlpolicy.downloader.http1.connection import Connection
from crawlpolicy.downloader.http1.dialing import Endpoint, Route, dial
from crawlpolicy.downloader.http1.errors import CutOff, Dropped, Http1Error, Stale
from crawlpolicy.downloader.http1.parser import encode_request
from crawlpolicy.downloader.http1.pool import Pool
from crawlpolicy.errors import CannotGoOn
from crawlpolicy.policy.proxies import ProxyAddress, parse_proxy
from crawlpolicy.urls import host_of, split_origin

# Servers without secure renegotiation are still about. Python 3.11 has no name for the option.
_LEGACY_SERVER_CONNECT = 0x4


class Handler(StreamingHandler[Connection]):
    """The default download handler for http and https."""

    supports_per_request_bindaddress = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        components = Components.from_crawler(crawler)
        self._resolver = components.resolver
        self._throttle = components.throttle
        self._scope = components.scope
        self._certificate = components.policy.fetch.client_certificate
        self._https_proxy = getproxies().get("https", "")
        self._pool = Pool(components.connections.idle)
        self._repeats: WeakSet[Request] = WeakSet()
        self._tls = cache(self._make_tls)
        self._downloads: set[asyncio.Task[Any] | None] = set()
        crawler.signals.connect(self._abort, abort_downloads)

    async def download_request(self, request: Request) -> Response:
        self._downloads.add(download := asyncio.current_task())
        try:
            most_bytes = request.meta.get("download_maxsize", self._default_maxsize)
            return _unless_cut_off(await self._download_with_one_repeat(request), most_bytes)
        except asyncio.CancelledError:
            raise CrawlStoppingIgnored from None
        except (OSError, Http1Error) as error:
            raise _in_scrapys_terms(error) from error
        finally:
            self._downloads.remove(download)

    async def close(self) -> None:
        self._pool.close()

    async def _download_with_one_repeat(self, request: Request) -> Response:
        """Ask again if a kept connection was stale: that is no fault of the host's."""
        try:
            return await super().download_request(request)
        except Stale:
            if request.method not in ("GET", "HEAD"):
                raise
        # The server may have seen the request after all, so the delay is due.
        if (context := context_of(request)) and (permit := context.permit):
            await asyncio.sleep(max(slot.delay for slot in permit.slots))
            if not self._throttle.is_still_good(permit):
                raise Dropped
        self._repeats.add(request)
        return await super().download_request(request)

    def _abort(self) -> None:
        for download in filter(None, self._downloads):
            download.cancel()

    def _make_tls(self, shows_certificate: bool) -> ssl.SSLContext:
        context = make_ssl_context(self.crawler.settings)
        context.options |= _LEGACY_SERVER_CONNECT
        if shows_certificate and self._certificate:
            self._certificate.load_into(context)
            context.post_handshake_auth = True  # A server may ask only on some of its paths.
        return context

    @asynccontextmanager
    async def _make_request(self, request: Request, timeout: float) -> AsyncIterator[Connection]:  # noqa: ASYNC109
        route, message = self._prepare(request)
        connection = kept = None if request in self._repeats else self._pool.take(route)
        try:
            async with asyncio.timeout(timeout):
                connection = kept or await dial(route, self._resolver, self._tls)
                if (context := context_of(request)) and context.permit:
                    await self._throttle.wait_to_write(context.permit)
                try:
                    await connection.send(message, has_body=request.method != "HEAD")
                except Dropped:
                    if kept:
                        raise Stale from None
                    raise
                yield connection
        finally:
            if connection is not None:
                self._pool.give_back(route, connection)

    def _prepare(self, request: Request) -> tuple[Route, bytes]:
        if (url := web_url_of(request)) is None:
            raise exceptions.UnsupportedURLSchemeError("the URL is not valid")
        origin, target = split_origin(url.partition("#")[0])
        local = normalize_bind_address(request.meta.get("bindaddress")) or self._bind_address
        route = Route(server := _endpoint(origin), local_address=local, node=request.meta.get(NODE))
        if self._certificate and self._scope.is_seed_host(host_of(origin)):
            route = route._replace(shows_certificate=True)
        headers: dict[bytes, list[bytes]] = {b"Host": [origin.partition("//")[2].encode()]}
        headers.update(dict.items(request.headers))
        headers.pop(b"Content-Length", None)
        credentials = headers.pop(b"Proxy-Authorization", [])
        if proxy := self._proxy_for(request):
            hop = Endpoint(proxy.name, proxy.port, proxy.scheme == "https")
            route = route._replace(first_hop=hop, is_proxied=True, is_socks=proxy.is_socks)
            if server.is_secure or proxy.is_socks:
                token = credentials[-1] if credentials else None
                route = route._replace(tunnel_to=server, tunnel_credentials=token)
            else:
                target, headers[b"Proxy-Authorization"] = origin + target, credentials
        fields = [(name, value) for name, values in headers.items() for value in values]
        return route, encode_request(request.method.encode(), target.encode(), fields, request.body)

    def _proxy_for(self, request: Request) -> ProxyAddress | None:
        """Return the request's proxy. One that cannot be used ends the run: no retry would help."""
        if not (given := request.meta.get("proxy")):
            return None
        # Scrapy takes `https_proxy=host:port` for an https:// proxy. Other programs do not.
        if given == f"https://{self._https_proxy.rpartition('@')[2]}":
            given = self._https_proxy
        try:
            return parse_proxy(given.removeprefix("//"))
        except ValueError as error:
            variable = f"{request.url.partition(':')[0]}_proxy"
            self._throttle.close(CannotGoOn(f"the proxy cannot be used; in {variable}, {error}"))
            raise CrawlStoppingIgnored from None

    @staticmethod
    def _extract_headers(response: Connection) -> Headers:
        headers = Headers()
        dict.update(headers, response.parser.fields)  # They have the form that Headers keeps.
        return headers

    @staticmethod
    def _build_base_response_args(response: Connection, request: Request, headers: Headers) -> Any:
        return {
            "status": response.parser.status,
            "url": request.url.partition("#")[0],
            "headers": headers,
            "certificate": response.certificate,
            "ip_address": response.peer,
            "protocol": response.parser.version,
        }

    @staticmethod
    def _iter_body_chunks(response: Connection) -> AsyncIterator[bytes]:
        return response.body()

    @staticmethod
    def _is_dataloss_exception(exc: Exception) -> bool:
        return isinstance(exc, CutOff)


@lru_cache(1024)
def _endpoint(origin: str) -> Endpoint:
    is_secure, port = origin.startswith("https:"), origin.rpartition(":")[2]
    default_port = 443 if is_secure else 80
    name = host_of(origin).strip("[]")
    return Endpoint(name, int(port) if port.isdigit() else default_port, is_secure)


def _unless_cut_off(response: Response, most_bytes: int) -> Response:
    """Where only the connection's end has ended a body, gzip can tell whether it is whole."""
    headers = response.headers
    if b"Content-Length" in headers or b"Transfer-Encoding" in headers or response.flags:
        return response
    if response.body and headers.get(b"Content-Encoding") in (b"gzip", b"x-gzip"):
        stream = zlib.decompressobj(wbits=31)
        with suppress(zlib.error):
            if len(stream.decompress(response.body, most_bytes)) < most_bytes and not stream.eof:
                raise CutOff
    return response


def _in_scrapys_terms(error: Exception) -> Exception:
    """A subclass's retries and errbacks go by these."""
    for ours, theirs in (
        (TimeoutError, exceptions.DownloadTimeoutError),
        (socket.gaierror, exceptions.CannotResolveHostError),
        (ConnectionRefusedError, exceptions.DownloadConnectionRefusedError),
    ):
        if isinstance(error, ours):
            return theirs(str(error))
    return exceptions.DownloadFailedError(str(error))
