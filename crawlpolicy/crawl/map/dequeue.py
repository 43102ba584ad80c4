"""Taking the best URLs out of the queue. Here they meet robots.txt and the budgets."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.recrawl import RecrawlState
from crawlpolicy.crawl.seeds import blame_seed
from crawlpolicy.crawl.visits import Task
from crawlpolicy.fetch.robots import RobotsEntry
from crawlpolicy.scope.budgets import first_spent
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.budgets import load_used, save_used
from crawlpolicy.store.map.seeds import update_seeds
from crawlpolicy.store.states import Status


@dataclass(frozen=True, slots=True)
class DequeueRequest:
    """A queue's request for up to `size` URLs, other than those it has `taken`."""

    queue_id: int
    size: int
    taken: Collection[int]
    robots: RobotsEntry
    look_ahead: int
    """How many rows to read. More than `size` gets through many refusals at once."""


@dataclass(slots=True)
class DequeueResult:
    """The URLs that one queue gets."""

    tasks: list[Task] = field(default_factory=list)
    more: bool = False
    """Whether the queue may have further URLs waiting."""


def dequeue(
    batch: MapBatch,
    config: CrawlConfig,
    requests: Sequence[DequeueRequest],
    load_state: Callable[[list[MapRow]], RecrawlState],
    make_task: Callable[[MapRow, int, Mapping[str, str]], Task],
) -> tuple[list[DequeueResult], list[MapRow]]:
    """Serve the requests together, so that the ranker decides who gets a budget that they share.

    Also return the rows that need no fetch, but whose stored links are to be followed.
    """
    results, candidates = [], []
    for request in requests:
        best = batch.best_waiting(request.queue_id, request.taken, request.look_ahead)
        results.append(DequeueResult(more=len(best) == request.look_ahead > 0))
        candidates += [(row, request, results[-1]) for row in best]
    candidates.sort(key=lambda candidate: (candidate[0].priority, candidate[0].seq))
    if not (rows := [row for row, _, _ in candidates]):
        return results, []
    recrawl, not_fetched = load_state(rows), []
    usage = BudgetUsage(batch, config, rows) if config.is_limited else None
    for row, request, result in candidates:
        if len(result.tasks) == request.size:
            result.more = True
        elif refusal := request.robots.refusal_of(row.url):
            skip(row, refusal)
            if isinstance(request.robots.rules, str):
                blame_seed(batch, row, f"{row.url} was skipped ({refusal})")
        elif recrawl.needs_no_fetch(row):
            not_fetched.append(row)
        elif usage is None or usage.charge(row):
            result.tasks.append(make_task(row, request.queue_id, recrawl.conditions(row)))
    if usage:
        usage.save()
    return results, not_fetched


def charge_again(batch: MapBatch, config: CrawlConfig, rows: list[MapRow]) -> None:
    """Count pages that were visited under other budgets against the present ones."""
    if config.is_limited:
        usage = BudgetUsage(batch, config, rows)
        for row in rows:
            usage.pay(row)
        usage.save()


def skip(row: MapRow, reason: str, rule: str | None = None) -> None:
    row.status, row.reason, row.rule = Status.SKIPPED, reason, rule


class BudgetUsage:
    """The budgets that some rows draw on. A URL pays once, for all variants and for good."""

    def __init__(self, batch: MapBatch, config: CrawlConfig, rows: list[MapRow]) -> None:
        self._batch = batch
        paid = batch.charged_in_any_variant(row.url_id for row in rows)
        self._owed = {
            row.url_id: config.quotas(row.url, row.seed_id)
            for row in rows
            # A seed's redirect to https, or a look at a known page, is free.
            if row.url_id not in paid and row.source not in (Source.MOVED, Source.KNOWN)
        }
        self._used: Counter[str] = load_used(batch.connection, batch.run_id, set(self._keys()))
        self._seeds_at_limit: set[int] = set()

    def charge(self, row: MapRow) -> bool:
        """Charge a row to all its budgets, or skip it and charge none."""
        if spent := first_spent(self._owed.get(row.url_id, ()), self._used):
            skip(row, spent.reason, spent.rule)
            if spent.is_per_seed:
                self._seeds_at_limit.add(row.seed_id)
            return False
        self.pay(row)
        return True

    def pay(self, row: MapRow) -> None:
        self._used.update(quota.key for quota in self._owed.get(row.url_id, ()))
        row.charged = True

    def save(self) -> None:
        connection, run_id = self._batch.connection, self._batch.run_id
        save_used(connection, run_id, self._used)
        if self._seeds_at_limit:
            update_seeds(connection, run_id, self._seeds_at_limit, limit_reached=True)

    def _keys(self) -> Iterator[str]:
        return (quota.key for owed in self._owed.values() for quota in owed)
