"""Scrapy's HTTP handler, made fit for many hosts, long headers and a prompt stop.

Scrapy has no setting for these, so this module alone reaches for private parts of it and Twisted.
"""

import asyncio
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.web._newclient import HTTPClientParser

from crawlpolicy.net.failures import Stopped
from crawlpolicy.net.signals import abort_downloads
from crawlpolicy.net.ticket import ticket_of

IDLE_SECONDS = 15
MOST_IDLE_HOSTS = 200
LONGEST_HEADER = 256 * 1024


class Handler(HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pool.cachedConnectionTimeout = IDLE_SECONDS
        HTTPClientParser.MAX_LENGTH = LONGEST_HEADER
        self._downloads: set[asyncio.Task[Any] | None] = set()
        crawler.signals.connect(self._abort, abort_downloads)

    async def download_request(self, request: Request) -> Response:
        # Twisted repeats a request at once if a kept connection drops: that would skip a rest.
        ticket = ticket_of(request)
        rests = not ticket or not ticket.permit or any(gate.delay for gate in ticket.permit.gates)
        self._pool.retryAutomatically = not rests
        self._trim_pool()
        self._downloads.add(download := asyncio.current_task())
        try:
            return await super().download_request(request)
        except asyncio.CancelledError:
            raise Stopped from None
        finally:
            self._downloads.remove(download)

    def _abort(self) -> None:
        for download in filter(None, self._downloads):
            download.cancel()

    def _trim_pool(self) -> None:
        """Close the connections of the host that came first, before file descriptors run out."""
        kept = self._pool._connections
        if len(kept) > MOST_IDLE_HOSTS:
            key = next(iter(kept))
            for connection in list(kept[key]):
                self._pool._timeouts[connection].cancel()
                self._pool._removeConnection(key, connection)  # type: ignore[no-untyped-call]
            del kept[key]
