"""How many seeds or sitemap entries one transaction admits."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SMALLEST, LARGEST = 2500, 20_000
SECONDS = 1.0


class BatchSize:
    """Starts small, so that the first page is fetched soon, and grows while batches are quick.

    A batch rewrites index pages all over the store, so a large one costs less for each URL. But
    the crawl's own commits wait for it.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.size = SMALLEST
        self._clock = clock

    @contextmanager
    def timing(self, count: int) -> Iterator[None]:
        """Learn from the time that a batch of `count` takes. A short one says little."""
        started = self._clock()
        yield
        if count >= SMALLEST:
            fitting = int(count * SECONDS / max(self._clock() - started, 0.001))
            self.size = min(max(fitting, SMALLEST), LARGEST)
