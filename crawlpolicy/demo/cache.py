"""The page cache in front of the demo shop. It reports as nginx's does."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from http import HTTPStatus

ORIGIN_SECONDS = 0.04


@dataclass(frozen=True)
class ShopResponse:
    """An HTTP response of the demo shop."""

    status: HTTPStatus
    content_type: str
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)

    def marked(self, cache_status: str) -> "ShopResponse":
        return replace(self, headers={**self.headers, "X-Cache-Status": cache_status})


class PageCache:
    """An in-memory cache that keeps each 200 response that sets no cookie."""

    def __init__(self, origin: Callable[[str], ShopResponse]) -> None:
        self._origin = origin
        self._stored: dict[str, ShopResponse] = {}

    def get(self, target: str) -> ShopResponse:
        if stored := self._stored.get(target):
            return stored.marked("HIT")
        time.sleep(ORIGIN_SECONDS)
        response = self._origin(target)
        if response.status is HTTPStatus.OK and "Set-Cookie" not in response.headers:
            self._stored[target] = response
        return response.marked("MISS")

    def purge(self) -> None:
        self._stored.clear()
