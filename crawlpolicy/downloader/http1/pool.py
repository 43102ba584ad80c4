"""The connections that are kept for a host's next request."""

import asyncio
import random

from crawlpolicy.downloader.http1.connection import Connection
from crawlpolicy.downloader.http1.dialing import Route

IDLE_SECONDS = 15


class Pool:
    """The idle connections, by route. Each is closed after IDLE_SECONDS."""

    def __init__(self, most_idle: int) -> None:
        self._most_idle = most_idle
        self._by_route: dict[Route, list[Connection]] = {}
        self._idle: dict[Connection, tuple[Route, asyncio.TimerHandle]] = {}

    def take(self, route: Route) -> Connection | None:
        while kept := self._by_route.get(route):
            self._remove(connection := kept[-1])
            if connection.is_reusable:
                return connection
        return None

    def give_back(self, route: Route, connection: Connection) -> None:
        """Keep a connection, or close it if its last response has not ended cleanly."""
        if not connection.is_reusable:
            connection.close()
            return
        if len(self._idle) >= self._most_idle:
            # When hosts are crawled in rotation, the oldest is needed next, so choose at random.
            self._drop(random.choice(list(self._idle)))
        expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._drop, connection)
        self._idle[connection] = (route, expiry)
        self._by_route.setdefault(route, []).append(connection)

    def close(self) -> None:
        for connection in list(self._idle):
            self._drop(connection)

    def _drop(self, connection: Connection) -> None:
        self._remove(connection)
        connection.close()

    def _remove(self, connection: Connection) -> None:
        route, expiry = self._idle.pop(connection)
        expiry.cancel()
        self._by_route[route].remove(connection)
        if not self._by_route[route]:
            del self._by_route[route]
