"""Looking up host names, and making Twisted connect to the very addresses that were checked."""

# ruff: noqa: N802, N803 - Twisted chose the names

import asyncio
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from scrapy.resolver import HostResolution
from twisted.internet import address
from twisted.internet.interfaces import IHostnameResolver
from zope.interface import implementer

Address = IPv4Address | IPv6Address

LIFETIME = 300.0
LOOKUP_THREADS = 16


@implementer(IHostnameResolver)
class Resolver:
    """Stands before the reactor's resolver, and answers for the names that are pinned."""

    def __init__(self) -> None:
        from twisted.internet import reactor

        self._found: dict[str, tuple[list[Address], float]] = {}
        self._pinned: dict[str, Sequence[Address]] = {}
        self._threads = ThreadPoolExecutor(LOOKUP_THREADS, "dns")
        self._next = reactor.installNameResolver(self)

    async def look_up(self, name: str) -> list[Address]:
        """Return no address for a name that is not known."""
        known, expires_at = self._found.get(name, ([], 0.0))
        if expires_at <= time.monotonic():
            found = await asyncio.wrap_future(self._threads.submit(_addresses_of, name))
            if known := found or known:
                self._found[name] = (known, time.monotonic() + LIFETIME)
        return known

    def pin(self, name: str, addresses: Sequence[Address]) -> None:
        self._pinned[name] = addresses

    def resolveHostName(
        self,
        resolutionReceiver: Any,
        hostName: str,
        portNumber: int = 0,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        pinned = self._pinned.get(hostName.strip("[]").removesuffix("."))
        if pinned is None:
            return self._next.resolveHostName(
                resolutionReceiver, hostName, portNumber, *args, **kwargs
            )
        resolution = HostResolution(hostName)
        resolutionReceiver.resolutionBegan(resolution)
        for each in pinned:
            kind = address.IPv4Address if each.version == 4 else address.IPv6Address
            resolutionReceiver.addressResolved(kind("TCP", str(each), portNumber))
        resolutionReceiver.resolutionComplete()
        return resolution


def is_private(each: Address) -> bool:
    return not (getattr(each, "ipv4_mapped", None) or each).is_global or each.is_multicast


def _addresses_of(name: str) -> list[Address]:
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
