"""One connection, which carries one exchange at a time."""

import asyncio
from collections.abc import AsyncIterator
from ipaddress import ip_address
from typing import cast

from crawlpolicy.downloader.http1.errors import WireError
from crawlpolicy.downloader.http1.parser import Incoming
from crawlpolicy.downloader.resolver import Address


class Connection(asyncio.Protocol):
    transport: asyncio.Transport
    answer: Incoming

    def __init__(self) -> None:
        self.peer: Address | None = None
        self.certificate: bytes | None = None
        self._is_busy = False
        self._fault: Exception | None = None
        self._news = asyncio.Event()

    @property
    def is_reusable(self) -> bool:
        return self.answer.is_whole and self.answer.keeps_alive and not self.transport.is_closing()

    async def ask(self, request: bytes, *, has_body: bool) -> None:
        """Send a request, and wait for the head of its `answer`."""
        self.answer, self._is_busy = Incoming(has_body=has_body), True
        if not self.transport.is_closing():
            self.transport.write(request)
        elif not self._fault:
            self.connection_lost(None)
        while not self.answer.status:
            await self._wait()

    async def body(self) -> AsyncIterator[bytes]:
        answer = self.answer
        while answer.pieces or not answer.is_whole:
            if answer.pieces:
                pieces, answer.pieces = answer.pieces, []
                yield b"".join(pieces)
            else:
                await self._wait()

    def close(self) -> None:
        """Close at once: a polite TLS goodbye would wait for the server."""
        self._is_busy = False
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if peer := transport.get_extra_info("peername"):
            self.peer = ip_address(peer[0])
        if tls := transport.get_extra_info("ssl_object"):
            self.certificate = tls.getpeercert(binary_form=True)

    def data_received(self, data: bytes) -> None:
        if not self._is_busy:
            self.close()  # Such as a 408: it must not pass for the next request's answer.
            return
        try:
            self.answer.feed(data)
        except WireError as fault:
            self._fault = fault
            self.close()
        self._is_busy &= not self.answer.is_whole
        self._news.set()

    def connection_lost(self, error: Exception | None) -> None:
        if self._is_busy:
            try:
                self.answer.close(is_clean=error is None)
            except WireError as fault:
                self._fault, fault.__cause__ = fault, error
        self._is_busy = False
        self._news.set()

    async def _wait(self) -> None:
        if self._fault:
            raise self._fault
        self._news.clear()
        await self._news.wait()
