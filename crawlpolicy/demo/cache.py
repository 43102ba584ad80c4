"""The page cache in front of the demo shop. It reports as nginx's does."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from http import HTTPStatus

ORIGIN_SECONDS = 0.04


@dataclass(frozen=True)
class Reply:
    status: HTTPStatus
    content_type: str
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)

    def marked(self, cache_status: str) -> "Reply":
        return replace(self, headers={**self.headers, "X-Cache-Status": cache_status})


class PageCache:
    def __init__(self, origin: Callable[[str], Reply]) -> None:
        self._origin = origin
        self._stored: dict[str, Reply] = {}

    def get(self, target: str) -> Reply:
        if stored := self._stored.get(target):
            return stored.marked("HIT")
        time.sleep(ORIGIN_SECONDS)
        reply = self._origin(target)
        if reply.status is HTTPStatus.OK and "Set-Cookie" not in reply.headers:
            self._stored[target] = reply
        return reply.marked("MISS")

    def purge(self) -> None:
        self._stored.clear()
