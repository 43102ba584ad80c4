"""Which failed URLs get another try, and when."""

from collections import deque
from collections.abc import Collection

from crawlpolicy.crawl.visits import Task, Visit
from crawlpolicy.fetch.client import backoff

REMEMBERED = 1000
# One or two URLs cannot trip the breaker, so their retries must outlast a restart by themselves.
BACKOFF_FACTOR_FOR_503 = 6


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
        factor = BACKOFF_FACTOR_FOR_503 if visit.http_status == 503 and task.failures > 1 else 1
        return backoff(max(task.failures, 1)) * factor

    def reset_retries(self, urls: Collection[str]) -> list[Task]:
        """Forget the failures of an outage. Return the tasks that had already used up all tries."""
        ended = [task for task in self._failed if task.url in urls]
        for task in ended:
            self._failed.remove(task)
        self._to_reset.extend({*urls} - {task.url for task in ended})
        return ended
