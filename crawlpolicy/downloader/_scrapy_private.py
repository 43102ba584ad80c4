"""Every private name of Scrapy's that we use, each with its reason.

`pyproject.toml` caps Scrapy for their sake, and `tests/downloader/test_scrapy_private.py` fails
when one of them changes.
"""

import asyncio
from typing import Any

from pydispatch import dispatcher
from scrapy.core.downloader.handlers import _base_streaming
from scrapy.exceptions import IgnoreRequest
from scrapy.signalmanager import SignalManager
from scrapy.statscollectors import MemoryStatsCollector
from scrapy.utils import _compression, _download_handlers, ssl

# The base of Scrapy's own asyncio handlers has their size limits, signals and proxy settings.
StreamingHandler = _base_streaming.BaseStreamingDownloadHandler
STREAMING_LOGGER = _base_streaming.__name__
# So that the TLS settings and `bindaddress` mean what they do for Scrapy's handlers.
make_ssl_context = ssl._make_ssl_context
normalize_bind_address = _download_handlers.normalize_bind_address


def scrape_task() -> "asyncio.Task[Any]":
    """From a callback or errback, return the task that ends when all its output is processed.

    Scrapy has no signal for that. It gives each response one task, which calls the callback, runs
    the spider middlewares, and waits for the pipelines.
    """
    task = asyncio.current_task()
    assert task is not None
    return task


def is_too_large_unpacked(error: BaseException) -> bool:
    """Scrapy's decompression has no public exception for a body over the limit."""
    cause = type(error.__cause__ or error.__context__)
    return isinstance(error, IgnoreRequest) and cause is _compression._DecompressionMaxSizeExceeded


class Stats(MemoryStatsCollector):
    """Scrapy's stats, without a hook that runs on each use."""

    # Scrapy's own hook only warns of a deprecated argument, at the cost of an exception a look.
    __getattribute__ = object.__getattribute__


class Signals(SignalManager):
    """Each page sends a dozen signals, most of which nobody receives."""

    def send_catch_log(self, signal: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        return super().send_catch_log(signal, **kwargs) if has_receivers(signal) else []


def has_receivers(signal: object) -> bool:
    for receivers in dispatcher.connections.values():
        if signal in receivers or dispatcher.Any in receivers:
            return True
    return False
