"""Where conversions run: on a thread, or in other processes once pages have to wait for it."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from crawlpolicy.content.documents.process import ConverterProcess, ProcessEndedError

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Two convert about as many pages as the crawl can fetch and store.
MOST_PROCESSES = 2
CALLS_AHEAD = 8
WORTH_A_PROCESS = 10.0
"""The seconds that pages must have waited for the thread, summed. A few dozen stay below it."""


@dataclass(slots=True)
class _Converter:
    """A process, and the threads that wait for its answers."""

    process: ConverterProcess = field(default_factory=ConverterProcess)
    threads: ThreadPoolExecutor = field(
        default_factory=lambda: ThreadPoolExecutor(CALLS_AHEAD, "converter")
    )
    calls: int = 0

    def submit(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        return asyncio.wrap_future(self.threads.submit(self._call, work))

    def _call(self, work: Callable[[], T]) -> T:
        try:
            return self.process.call(work)
        except ProcessEndedError:
            # It may have been killed from outside, as when memory is short.
            return self.process.call(work)

    def close(self) -> None:
        self.threads.shutdown()
        self.process.close()


class ConverterPool:
    """Runs conversions for the event loop. A small or slow sync never starts a process."""

    def __init__(self, warm_up: Callable[[], object]) -> None:
        """A process gets pages only after it has run `warm_up`, which loads what they need."""
        self._warm_up = warm_up
        self._thread = ThreadPoolExecutor(1, "markdown")
        self._on_thread = 0
        self._waited = 0.0
        self._is_warm = False
        self._may_start = _cores() > 1
        self._started: dict[asyncio.Future[object], _Converter] = {}
        self._ready: list[_Converter] = []

    async def run(self, work: Callable[[], T]) -> T:
        """Raises ProcessEndedError if `work` crashes its process twice."""
        if not self._ready:
            return await self._run_on_thread(work)
        converter = min(self._ready, key=lambda each: each.calls)
        converter.calls += 1
        try:
            return await converter.submit(work)
        finally:
            converter.calls -= 1

    async def close(self) -> None:
        """End the processes once they have done their work. Later work runs on the thread."""
        self._may_start, self._ready = False, []
        started, self._started = self._started, {}
        for converter in started.values():
            await asyncio.to_thread(converter.close)

    async def _run_on_thread(self, work: Callable[[], T]) -> T:
        self._on_thread += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(self._timed, work))
        finally:
            self._on_thread -= 1
            if self._may_start and self._waited >= WORTH_A_PROCESS:
                self._start()

    def _timed(self, work: Callable[[], T]) -> T:
        start = time.thread_time()
        result = work()
        # The first conversion's time goes into imports.
        if self._is_warm:
            self._waited += (time.thread_time() - start) * (self._on_thread - 1)
        self._is_warm = True
        return result

    def _start(self) -> None:
        self._may_start = False
        for _ in range(MOST_PROCESSES):
            converter = _Converter()
            warmed = converter.submit(self._warm_up)
            self._started[warmed] = converter
            warmed.add_done_callback(self._on_warmed)

    def _on_warmed(self, warmed: "asyncio.Future[object]") -> None:
        if error := warmed.exception():
            logger.warning("a converter process did not start, so the sync is slower: %s", error)
        elif converter := self._started.get(warmed):
            self._ready.append(converter)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
