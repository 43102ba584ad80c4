"""The asyncio protocol that sends a request and reads its response."""

import asyncio
from collections.abc import AsyncIterator
from ipaddress import ip_address
from typing import cast

from crawlpolicy.downloader.http1.errors import Http1Error
from crawlpolicy.downloader.http1.parser import ResponseParser
from crawlpolicy.downloader.resolver import Address


class Connection(asyncio.Protocol):
    """A connection to a server or a proxy. It carries one request at a time."""

    transport: asyncio.Transport
    parser: ResponseParser

    def __init__(self) -> None:
        self.peer: Address | None = None
        self.certificate: bytes | None = None
        self._is_busy = False
        self._error: Exception | None = None
        self._changed = asyncio.Event()

    @property
    def is_reusable(self) -> bool:
        return (
            self.parser.is_complete and self.parser.keeps_alive and not self.transport.is_closing()
        )

    async def send(self, request: bytes, *, has_body: bool) -> None:
        """Send a request, and wait for the headers of its response."""
        self.parser, self._is_busy = ResponseParser(has_body=has_body), True
        if not self.transport.is_closing():
            self.transport.write(request)
        elif not self._error:
            self.connection_lost(None)
        while not self.parser.status:
            await self._wait()

    async def body(self) -> AsyncIterator[bytes]:
        parser = self.parser
        while parser.pieces or not parser.is_complete:
            if parser.pieces:
                yield parser.take_body()
            else:
                await self._wait()

    def close(self) -> None:
        """Close at once: a TLS shutdown would wait for the server."""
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
            self.close()  # Unrequested data, such as a 408, must not become the next response.
            return
        try:
            self.parser.feed(data)
        except Http1Error as failure:
            self._error = failure
            self.close()
        self._is_busy &= not self.parser.is_complete
        self._changed.set()

    def connection_lost(self, error: Exception | None) -> None:
        if self._is_busy:
            try:
                self.parser.close(is_clean=error is None)
            except Http1Error as failure:
                self._error, failure.__cause__ = failure, error
        self._is_busy = False
        self._changed.set()

    async def _wait(self) -> None:
        if self._error:
            raise self._error
        self._changed.clear()
        await self._changed.wait()
