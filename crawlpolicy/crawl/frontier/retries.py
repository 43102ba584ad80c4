"""Which failed URLs get another try, and how to tell their fault from their host's."""

from collections import deque
from collections.abc import Collection
from contextlib import suppress

from crawlpolicy.crawl.visits import Visit
from crawlpolicy.fetch.client import Client, FetchError, RequestKind, backoff
from crawlpolicy.store.states import Status
from crawlpolicy.urls import host_of

REMEMBERED = 1000
# One or two URLs cannot trip the breaker, so their retries must outlast a restart by themselves.
PATIENCE_WITH_503 = 4


class Retries:
    def __init__(self, allowed: int) -> None:
        self._allowed = allowed
        self._given_up: deque[Visit] = deque(maxlen=REMEMBERED)
        self._pardoned: deque[str] = deque(maxlen=REMEMBERED)

    def wait_before_next_try(self, visit: Visit) -> float | None:
        task = visit.task
        if not visit.transient:
            return None
        if task.url in self._pardoned:
            self._pardoned.remove(task.url)
            task.failures = 0
        elif not visit.is_host_failure:
            task.failures += 1
        if task.failures > self._allowed:
            self._given_up.append(visit)
            return None
        return backoff(max(task.failures, 1)) * (
            PATIENCE_WITH_503 if visit.http_status == 503 else 1
        )

    def pardon(self, urls: Collection[str]) -> list[Visit]:
        """Forgive the failures of an outage. Return the visits that had already ended as failed."""
        ended = [visit for visit in self._given_up if visit.task.url in urls]
        for visit in ended:
            self._given_up.remove(visit)
        self._pardoned.extend({*urls} - {visit.task.url for visit in ended})
        return ended


class HealthProbe:
    """Each host's last good page. If it still answers, the pages that fail are merely broken."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._pages: dict[str, str] = {}

    def note(self, visit: Visit) -> None:
        if visit.status is Status.FETCHED:
            self._pages[host_of(visit.task.url)] = visit.task.url

    async def call(self, host: str) -> None:
        """The breaker sees the answer, as it sees any probe's."""
        if url := self._pages.pop(host, None):
            with suppress(FetchError):
                await self._client.get(url, RequestKind.PAGE)
            self._pages.setdefault(host, url)
