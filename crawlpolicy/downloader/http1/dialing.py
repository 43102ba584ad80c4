"""Opening a connection: to the checked addresses, or through a proxy, with or without TLS."""

import asyncio
import socket
from collections.abc import Callable
from ipaddress import ip_address
from ssl import SSLCertVerificationError, SSLContext
from typing import NamedTuple

from aiohappyeyeballs import addr_to_addr_infos, start_connection

from crawlpolicy.downloader.http1.connection import Connection
from crawlpolicy.downloader.http1.errors import Http1Error, ProxyFault
from crawlpolicy.downloader.http1.parser import encode_request
from crawlpolicy.downloader.http1.socks import open_socks_tunnel
from crawlpolicy.downloader.resolver import Resolver
from crawlpolicy.text import printable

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
    is_socks: bool = False
    shows_certificate: bool = False
    """Whether the server may see the client certificate. A proxy never does."""
    node: str | None = None
    """The address to connect to, in place of those of the server's name."""


TlsContexts = Callable[[bool], SSLContext]
"""Returns the context with the client certificate, or the one without."""


async def dial(route: Route, resolver: Resolver, tls: TlsContexts) -> Connection:
    hop, server = route.first_hop, route.tunnel_to
    if not route.is_proxied:
        stream = await _connect(hop, route.local_address, resolver, route.node)
        return await _attach(stream, hop, tls, shows_certificate=route.shows_certificate)
    connection = await _reach_proxy(route, resolver, tls)
    try:
        if server and not route.is_socks:
            await _open_tunnel(connection, server, route.tunnel_credentials)
        if server and server.is_secure:
            await connection.start_tls(tls(route.shows_certificate), server.name)
    except BaseException:
        connection.close()
        raise
    return connection


async def _reach_proxy(route: Route, resolver: Resolver, tls: TlsContexts) -> Connection:
    hop, server = route.first_hop, route.tunnel_to
    proxy = f"{hop.name}:{hop.port}"
    try:
        stream = await _connect(hop, route.local_address, resolver)
        try:
            if server and route.is_socks:
                await open_socks_tunnel(stream, server.name, server.port, route.tunnel_credentials)
        except BaseException:
            stream.close()
            raise
        return await _attach(stream, hop, tls, shows_certificate=False)
    except SSLCertVerificationError as error:
        raise ProxyFault(
            f"the certificate of {proxy} is not accepted ({printable(error.verify_message)}); "
            "see SSL_CERT_FILE"
        ) from error
    except OSError as error:
        hint = " over TLS; if it is a plain proxy, give it as http://" if hop.is_secure else ""
        raise ProxyFault(f"{proxy} cannot be reached{hint}") from error


async def _attach(
    stream: socket.socket, peer: Endpoint, tls: TlsContexts, *, shows_certificate: bool
) -> Connection:
    try:
        _, connection = await asyncio.get_running_loop().create_connection(
            Connection,
            sock=stream,
            ssl=tls(shows_certificate) if peer.is_secure else None,
            server_hostname=peer.name if peer.is_secure else None,
        )
    except BaseException:
        stream.close()
        raise
    return connection


async def _connect(
    to: Endpoint, local: tuple[str, int] | None, resolver: Resolver, node: str | None = None
) -> socket.socket:
    addresses = [ip_address(node)] if node else await resolver.addresses_for(to.name)
    return await start_connection(
        [info for each in addresses for info in addr_to_addr_infos((str(each), to.port)) or ()],
        local_addr_infos=addr_to_addr_infos(local),
        happy_eyeballs_delay=NEXT_ADDRESS_SECONDS,
    )


async def _open_tunnel(proxy: Connection, to: Endpoint, credentials: bytes | None) -> None:
    authority = (f"[{to.name}]:{to.port}" if ":" in to.name else f"{to.name}:{to.port}").encode()
    fields = [
        (b"Host", authority),
        *([(b"Proxy-Authorization", credentials)] if credentials else []),
    ]
    try:
        await proxy.send(encode_request(b"CONNECT", authority, fields), has_body=False)
    except Http1Error as error:
        raise ProxyFault(str(error)) from None
    if not 200 <= proxy.parser.status < 300:
        raise ProxyFault(f"it refused the tunnel with HTTP {proxy.parser.status}")
