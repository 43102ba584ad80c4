"""Taking the best URLs out of the queue. Here they meet robots.txt and the budgets."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from crawlpolicy.causes import BY_HAND
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.recrawl import RecrawlState
from crawlpolicy.crawl.map.traps.traps import Traps
from crawlpolicy.crawl.seeds import blame_seed
from crawlpolicy.crawl.visits import Task
from crawlpolicy.errors import WriteConflict
from crawlpolicy.fetch.robots import RobotsEntry
from crawlpolicy.scope.budgets import Quota, first_spent
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.budgets import add_used, load_used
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


class DequeueDecision(Enum):
    """What becomes of a URL as it leaves its queue."""

    FETCH = auto()
    NO_FETCH = auto()
    """It needs no request, but its stored links are followed."""
    DISALLOWED = auto()
    OVER_BUDGET = auto()


def dequeue(
    batch: MapBatch,
    config: CrawlConfig,
    requests: Sequence[DequeueRequest],
    traps: Traps,
    load_state: Callable[[list[MapRow]], RecrawlState],
    make_task: Callable[[MapRow, int, RecrawlState], Task],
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
    usage = BudgetUsage.load(batch, config, rows) if config.is_limited else None
    trapped = traps.refusals(batch, rows)
    for row, request, result in candidates:
        if row.url_id in trapped:
            skip(row, trapped[row.url_id])
            row.admitted = False  # So that a sitemap can still admit it.
            continue
        if len(result.tasks) == request.size:
            result.more = True
            continue
        decision = decide(row, request.robots, recrawl.needs_no_fetch, usage)
        if decision is DequeueDecision.FETCH:
            result.tasks.append(make_task(row, request.queue_id, recrawl))
        elif decision is DequeueDecision.NO_FETCH:
            not_fetched.append(row)
            if row.status == Status.BLOCKLISTED and row.reason != BY_HAND:
                blame_seed(batch, row, f"{row.url} was blocklisted ({row.reason})")
        elif decision is DequeueDecision.DISALLOWED:
            blame_seed(batch, row, f"{row.url} was skipped ({row.reason})")
    if usage:
        usage.save(batch)
    return results, not_fetched


def decide(
    row: MapRow,
    robots: RobotsEntry,
    needs_no_fetch: Callable[[MapRow], bool],
    usage: "BudgetUsage | None",
) -> DequeueDecision:
    """Check one URL against robots.txt, earlier runs and the budgets, and skip it if refused.

    This writes nothing to the store, so `plan` calls it too.
    """
    if refusal := robots.refusal_of(row.url):
        skip(row, refusal)
        return DequeueDecision.DISALLOWED
    if needs_no_fetch(row):
        return DequeueDecision.NO_FETCH
    if usage is None or usage.charge(row):
        return DequeueDecision.FETCH
    return DequeueDecision.OVER_BUDGET


def charge_again(batch: MapBatch, config: CrawlConfig, rows: list[MapRow]) -> None:
    """Count pages that were visited under other budgets against the present ones."""
    if config.is_limited:
        usage = BudgetUsage.load(batch, config, rows)
        for row in rows:
            usage.pay(row)
        usage.save(batch)


def skip(row: MapRow, reason: str, rule: str | None = None) -> None:
    row.status, row.reason, row.rule = Status.SKIPPED, reason, rule


def quotas_owed(config: CrawlConfig, url: str, source: str, seed_id: int) -> Sequence[Quota]:
    """Return a URL's budgets. A seed's redirect is free."""
    if source == Source.KNOWN:
        return config.quotas_of_known(url)
    return () if source == Source.MOVED else config.quotas(url, seed_id)


class BudgetUsage:
    """How much of each budget is used. `owed` gives the budgets that a row draws on."""

    def __init__(self, owed: Callable[[MapRow], Sequence[Quota]], used: Counter[str]) -> None:
        self._owed = owed
        self._used = used
        self._paid: list[Quota] = []
        self._seeds_at_limit: set[int] = set()

    @classmethod
    def load(cls, batch: MapBatch, config: CrawlConfig, rows: list[MapRow]) -> "BudgetUsage":
        """Load the budgets of these rows. A URL pays once, for all variants and for good."""
        paid = batch.charged_in_any_variant(row.url_id for row in rows)
        owed = {
            row.url_id: quotas_owed(config, row.url, row.source, row.seed_id)
            for row in rows
            if row.url_id not in paid
        }
        keys = {quota.key for quotas in owed.values() for quota in quotas}
        return cls(
            lambda row: owed.get(row.url_id, ()), load_used(batch.connection, batch.run_id, keys)
        )

    def charge(self, row: MapRow) -> bool:
        """Charge a row to all its budgets, or skip it and charge none."""
        if spent := first_spent(self._owed(row), self._used):
            skip(row, spent.reason, spent.rule)
            if spent.is_per_seed:
                self._seeds_at_limit.add(row.seed_id)
            return False
        self.pay(row)
        return True

    def pay(self, row: MapRow) -> None:
        owed = self._owed(row)
        self._used.update(quota.key for quota in owed)
        self._paid += owed
        row.charged = True

    def save(self, batch: MapBatch) -> None:
        batch.write_last(partial(self._add_paid, batch))
        if self._seeds_at_limit:
            update_seeds(batch.connection, batch.run_id, self._seeds_at_limit, limit_reached=True)

    def _add_paid(self, batch: MapBatch) -> None:
        paid = Counter(quota.key for quota in self._paid)
        add_used(batch.connection, batch.run_id, paid)
        if paid and batch.is_concurrent:
            used = load_used(batch.connection, batch.run_id, paid)
            if any(used[quota.key] > quota.limit for quota in self._paid):
                raise WriteConflict
