"""Scrapy's HTTP handler, with a connection pool that suits a crawl of many hosts.

Scrapy has no setting for either change, so this module alone reaches for the handler's `_pool`.
"""

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlpolicy.net.ticket import ticket_of

IDLE_SECONDS = 15
MOST_IDLE_HOSTS = 200


class Handler(HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pool.cachedConnectionTimeout = IDLE_SECONDS

    async def download_request(self, request: Request) -> Response:
        # Twisted repeats a request at once if a kept connection drops: that would skip a rest.
        ticket = ticket_of(request)
        rests = not ticket or not ticket.permit or ticket.permit.host.gate.delay
        self._pool.retryAutomatically = not rests
        self._trim_pool()
        return await super().download_request(request)

    def _trim_pool(self) -> None:
        """Close the connections of the host that came first, before file descriptors run out."""
        kept = self._pool._connections
        if len(kept) > MOST_IDLE_HOSTS:
            key = next(iter(kept))
            for connection in list(kept[key]):
                self._pool._timeouts[connection].cancel()
                self._pool._removeConnection(key, connection)  # type: ignore[no-untyped-call]
            del kept[key]
