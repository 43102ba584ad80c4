"""The asyncio protocol that sends a request and reads its response."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from ipaddress import ip_address
from typing import cast

from crawlpolicy.downloader.http1.codings import decompressed
from crawlpolicy.downloader.http1.errors import Dropped, Http1Error
from crawlpolicy.downloader.http1.parser import ResponseParser
from crawlpolicy.downloader.resolver import Address


class Connection(asyncio.Protocol):
    """A connection to a server or a proxy. It carries one request at a time."""

    transport: asyncio.Transport
    parser: ResponseParser

    def __init__(self) -> None:
        self.peer: Address | None = None
        self.certificate: bytes | None = None
        self._tls: ssl.SSLObject | None = None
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

    def body(self) -> AsyncIterator[bytes]:
        return decompressed(self._pieces()) if self.parser.is_compressed else self._pieces()

    async def start_tls(self, context: ssl.SSLContext, name: str) -> None:
        """Begin TLS with the server at the other end of a tunnel."""
        if self.transport.is_closing():
            raise Dropped
        loop = asyncio.get_running_loop()
        transport = await loop.start_tls(self.transport, self, context, server_hostname=name)
        if transport is None:
            raise Dropped
        self.connection_made(transport)

    def close(self) -> None:
        """Close at once: a TLS shutdown would wait for the server."""
        self._is_busy = False
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if peer := transport.get_extra_info("peername"):
            self.peer = ip_address(peer[0])
        if tls := transport.get_extra_info("ssl_object"):
            self._tls, self.certificate = tls, tls.getpeercert(binary_form=True)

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

    def eof_received(self) -> None:
        if self._tls and _has_close_notify(self._tls):
            self._end(None, lacks_close_notify=False)

    def connection_lost(self, error: Exception | None) -> None:
        self._end(error, lacks_close_notify=self._tls is not None)

    def _end(self, error: Exception | None, *, lacks_close_notify: bool) -> None:
        if self._is_busy:
            try:
                self.parser.close(is_clean=error is None, lacks_close_notify=lacks_close_notify)
            except Http1Error as failure:
                self._error, failure.__cause__ = failure, error
                # In TLS 1.3 a server refuses a client's certificate only after the handshake.
                if isinstance(error, ssl.SSLError) and "_ALERT_" in str(error):
                    self._error = error
        self._is_busy = False
        self._changed.set()

    async def _pieces(self) -> AsyncIterator[bytes]:
        parser = self.parser
        while parser.pieces or not parser.is_complete:
            if parser.pieces:
                yield parser.take_body()
            else:
                await self._wait()

    async def _wait(self) -> None:
        if self._error:
            raise self._error
        self._changed.clear()
        await self._changed.wait()


def _has_close_notify(tls: ssl.SSLObject) -> bool:
    """asyncio's own loop reports a bare end of the TCP stream just as it does close_notify."""
    try:
        return not tls.read(1)
    except ssl.SSLError as error:
        return isinstance(error, ssl.SSLZeroReturnError)
