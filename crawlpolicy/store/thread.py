"""The one thread on which a crawl uses its store, so that the event loop never waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

from crawlpolicy.store.database import Connection, Store

P = ParamSpec("P")
T = TypeVar("T")


class StoreThread:
    """Work runs in the order given, and runs to its end even if its caller is cancelled."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._executor = ThreadPoolExecutor(1, "store")

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.shield(asyncio.wrap_future(self._executor.submit(work)))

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

    def close(self) -> None:
        self._executor.shutdown()
        self.store.close()
