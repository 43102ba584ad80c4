"""Opening a connection: to the checked addresses, or through a proxy, with or without TLS."""

import asyncio
import socket
from collections.abc import Callable
from ssl import SSLContext
from typing import NamedTuple

from aiohappyeyeballs import addr_to_addr_infos, start_connection

from crawlpolicy.downloader.http1.connection import Connection
from crawlpolicy.downloader.http1.errors import Http1Error, ProxyFault
from crawlpolicy.downloader.http1.parser import ResponseParser, encode_request
from crawlpolicy.downloader.resolver import Resolver

NEXT_ADDRESS_SECONDS = 0.25


class Endpoint(NamedTuple):
    """A server or a proxy to connect to."""

    name: str
    """An IPv6 address has no brackets."""
    port: int
    is_secure: bool


class Route(NamedTuple):
    """How a server is reached. Requests with the same route may share a connection."""

    first_hop: Endpoint
    is_proxied: bool = False
    tunnel_to: Endpoint | None = None
    tunnel_credentials: bytes | None = None
    local_address: tuple[str, int] | None = None


async def dial(route: Route, resolver: Resolver, tls: Callable[[], SSLContext]) -> Connection:
    hop, peer = route.first_hop, route.tunnel_to or route.first_hop
    if route.tunnel_to and hop.is_secure:
        raise ProxyFault("an https:// proxy cannot carry https; give it as http://")
    try:
        stream = await _connect(hop, route.local_address, resolver)
    except OSError as error:
        if route.is_proxied:
            raise ProxyFault(f"{hop.name}:{hop.port} cannot be reached") from error
        raise
    try:
        if route.tunnel_to:
            await _open_tunnel(stream, route.tunnel_to, route.tunnel_credentials)
        _, connection = await asyncio.get_running_loop().create_connection(
            Connection,
            sock=stream,
            ssl=tls() if peer.is_secure else None,
            server_hostname=peer.name if peer.is_secure else None,
        )
    except BaseException:
        stream.close()
        raise
    return connection


async def _connect(
    to: Endpoint, local: tuple[str, int] | None, resolver: Resolver
) -> socket.socket:
    addresses = await resolver.addresses_for(to.name)
    return await start_connection(
        [info for each in addresses for info in addr_to_addr_infos((str(each), to.port)) or ()],
        local_addr_infos=addr_to_addr_infos(local),
        happy_eyeballs_delay=NEXT_ADDRESS_SECONDS,
    )


async def _open_tunnel(stream: socket.socket, to: Endpoint, credentials: bytes | None) -> None:
    loop = asyncio.get_running_loop()
    authority = (f"[{to.name}]:{to.port}" if ":" in to.name else f"{to.name}:{to.port}").encode()
    fields = [
        (b"Host", authority),
        *([(b"Proxy-Authorization", credentials)] if credentials else []),
    ]
    await loop.sock_sendall(stream, encode_request(b"CONNECT", authority, fields))
    response = ResponseParser(has_body=False)
    try:
        while not response.status:
            if data := await loop.sock_recv(stream, 65_536):
                response.feed(data)
            else:
                response.close(is_clean=True)
    except Http1Error as error:
        raise ProxyFault(str(error)) from None
    if not 200 <= response.status < 300:
        raise ProxyFault(f"it refused the tunnel with HTTP {response.status}")
