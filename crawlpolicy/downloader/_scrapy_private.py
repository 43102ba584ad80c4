"""Two of Scrapy's parts without their idle work, which is a tenth of a small page's time."""

from typing import Any

from pydispatch import dispatcher
from scrapy.signalmanager import SignalManager
from scrapy.statscollectors import MemoryStatsCollector


class Stats(MemoryStatsCollector):
    # Scrapy's own hook only warns of a deprecated argument, at the cost of an exception a look.
    __getattribute__ = object.__getattribute__


class Signals(SignalManager):
    """Each page sends a dozen signals, most of which nobody receives."""

    def send_catch_log(self, signal: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        for receivers in dispatcher.connections.values():
            if signal in receivers or dispatcher.Any in receivers:
                return super().send_catch_log(signal, **kwargs)
        return []
