"""Looking up host names, so that a connection goes to the very addresses that were checked."""

import asyncio
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv6Address, ip_address

Address = IPv4Address | IPv6Address

CACHE_SECONDS = 300.0
LOOKUP_THREADS = 16


class Resolver:
    """A DNS cache. A name can be pinned to the addresses that have passed the address check."""

    def __init__(self) -> None:
        self._cache: dict[str, tuple[list[Address], float]] = {}
        self._pinned: dict[str, Sequence[Address]] = {}
        self._threads = ThreadPoolExecutor(LOOKUP_THREADS, "dns")

    async def look_up(self, name: str) -> list[Address]:
        """Return the name's addresses, or an empty list if it does not resolve."""
        known, expires_at = self._cache.get(name, ([], 0.0))
        if expires_at <= time.monotonic():
            found = await asyncio.wrap_future(self._threads.submit(_addresses_of, name))
            if known := found or known:
                self._cache[name] = (known, time.monotonic() + CACHE_SECONDS)
        return known

    def pin(self, name: str, addresses: Sequence[Address]) -> None:
        self._pinned[name] = addresses

    async def addresses_for(self, name: str) -> Sequence[Address]:
        """Return where to connect to: the pinned addresses, if there are any."""
        if addresses := self._pinned.get(name) or await self.look_up(name):
            return addresses
        raise socket.gaierror(socket.EAI_NONAME, name)


def is_private(address: Address) -> bool:
    return not (getattr(address, "ipv4_mapped", None) or address).is_global or address.is_multicast


def _addresses_of(name: str) -> list[Address]:
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
