"""The one thread on which a crawl uses its store, so that the event loop never waits for it."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

from crawlpolicy.errors import StoreAway
from crawlpolicy.store.database import Connection, Store

logger = logging.getLogger(__name__)

OUTAGE_SECONDS = 600.0
OUTAGE_SECONDS_AT_EXIT = 5.0
RETRY_SECONDS = 0.25

P = ParamSpec("P")
T = TypeVar("T")


class StoreThread:
    """Runs work on the store in the order given, and to its end even if the caller is cancelled."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._executor = ThreadPoolExecutor(1, "store")
        self._outage_seconds = OUTAGE_SECONDS

    async def run(self, work: Callable[[], T]) -> T:
        outcome = asyncio.wrap_future(self._executor.submit(self._run_with_retries, work))
        # If the caller is cancelled nobody takes the error, and asyncio would print it.
        outcome.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(outcome)

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def work() -> T:
            with self.store.read() as connection:
                return query(connection, *args, **kwargs)

        return await self.run(work)

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def work() -> T:
            with self.store.write() as connection:
                return change(connection, *args, **kwargs)

        return await self.run(work)

    async def catch_up(self) -> None:
        """Wait for the work that has been given so far."""
        await self.run(lambda: None)

    def hurry(self) -> None:
        """Shorten the wait for an unreachable store, since the process is ending."""
        self._outage_seconds = OUTAGE_SECONDS_AT_EXIT

    def _run_with_retries(self, work: Callable[[], T]) -> T:
        failed_at = None
        while True:
            try:
                result = work()
            except StoreAway as error:
                if failed_at is None:
                    failed_at = time.monotonic()
                    logger.warning("%s; the crawl waits for it", error)
                if time.monotonic() - failed_at >= self._outage_seconds:
                    self._outage_seconds = 0
                    raise
                time.sleep(RETRY_SECONDS)
                self.store.locks.keep()
            else:
                if failed_at is not None:
                    logger.warning("the store is back")
                return result

    def close(self) -> None:
        self._executor.shutdown()
        self.store.close()
