"""Which failed URLs get another try, and how to tell their fault from their host's."""

from collections import deque
from collections.abc import Collection
from contextlib import suppress

from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.fetch.client import Client, FetchError, RequestKind, backoff
from crawlpolicy.store.states import Status
from crawlpolicy.urls import host_of

REMEMBERED = 1000
# One or two URLs cannot trip the breaker, so their retries must outlast a restart by themselves.
BACKOFF_FACTOR_FOR_503 = 4


class Retries:
    """Counts each task's failures against `fetch.retries`."""

    def __init__(self, allowed: int) -> None:
        self._allowed = allowed
        self._failed: deque[Task] = deque(maxlen=REMEMBERED)
        self._to_reset: deque[str] = deque(maxlen=REMEMBERED)

    def wait_before_next_try(self, visit: Visit) -> float | None:
        """Return nothing if the visit is the task's last."""
        task = visit.task
        if not visit.transient:
            return None
        if task.url in self._to_reset:
            self._to_reset.remove(task.url)
            task.failures = 0
        elif not visit.is_host_failure:
            task.failures += 1
        if task.failures > self._allowed:
            self._failed.append(task)
            return None
        factor = BACKOFF_FACTOR_FOR_503 if visit.http_status == 503 else 1
        return backoff(max(task.failures, 1)) * factor

    def reset_retries(self, urls: Collection[str]) -> list[Task]:
        """Forget the failures of an outage. Return the tasks that had already used up all tries."""
        ended = [task for task in self._failed if task.url in urls]
        for task in ended:
            self._failed.remove(task)
        self._to_reset.extend({*urls} - {task.url for task in ended})
        return ended


class HealthProbe:
    """Requests a host's last good page. If that still works, the failing pages are just broken."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._pages: dict[str, str] = {}

    def note(self, visit: Visit) -> None:
        if visit.status is Status.FETCHED:
            self._pages[host_of(visit.task.url)] = visit.task.url

    async def probe(self, host: str) -> None:
        """The breaker sees the response, as it sees any other."""
        if url := self._pages.pop(host, None):
            with suppress(FetchError):
                await self._client.get(url, RequestKind.PAGE)
            self._pages.setdefault(host, url)
