"""A policy, made ready for one run."""

import logging
from math import inf

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.seeds import Seeds
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.budgets import Budgets, Quota
from crawlpolicy.scope.filters import LabelFilter
from crawlpolicy.scope.rankers import make_ranker
from crawlpolicy.scope.scope import Scope
from crawlpolicy.store.database import Connection
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.queues import QueueRow
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.site.labels import labels_with_keys
from crawlpolicy.urls import host_of, origin_of

logger = logging.getLogger(__name__)

NO_WORKER = 0
"""For a config that is only replayed."""


class CrawlConfig:
    """What stays the same for one worker on one run: its policy, seeds, scope and budgets."""

    def __init__(
        self,
        run: RunRow,
        worker_id: int,
        policy: Policy,
        operator: Operator,
        seeds: Seeds,
        scope: Scope,
    ) -> None:
        self.run_id = run.id
        self.worker_id = worker_id
        self.epoch = run.epoch
        self.started_at = run.started_at or run.created_at
        self.policy = policy
        self.settings_hash = ""
        if policy.sync:
            from crawlpolicy.sync.settings import settings_hash_of

            self.settings_hash = settings_hash_of(policy)
        self.seeds = seeds
        self.scope = scope
        scope.add_seed_hosts(map(host_of, seeds.listed.origins))
        self.ranker = make_ranker(policy)
        self._rules = ImpactRules(policy.impact, operator)
        self._budgets = Budgets(policy)
        self._most_pages = operator.max_pages
        self._queues: dict[str, QueueRow] = {}
        written = seeds.listed.limits
        self.is_limited = bool(self._budgets or self._most_pages or any(written))
        if self._most_pages and any((limit or inf) > self._most_pages for limit in written):
            logger.warning("CRAWLPOLICY_MAX_PAGES holds each seed to %d pages", self._most_pages)

    def queue_of(self, url: str) -> QueueRow:
        origin, limit = origin_of(url), self._rules.for_path(url)
        block = (limit.site if limit else None) or ""
        name = f"{origin} {block}"
        if name not in self._queues:
            self._queues[name] = QueueRow(
                key_of(name), origin, self._rules.lease_of(host_of(origin))
            )
        return self._queues[name]

    def quotas(self, url: str, seed_id: int) -> list[Quota]:
        """Return the limits that a URL is charged to when it leaves the queue."""
        found = self._budgets.quotas(url, seed_id)
        if self.is_limited and (seed := self.seeds.get(seed_id)):
            limit, rule = seed.listed.max_pages, seed.listed.at
            if self._most_pages and self._most_pages < (limit or inf):
                limit, rule = self._most_pages, "CRAWLPOLICY_MAX_PAGES"
            if limit:
                reason = f"{Cause.MAX_PAGES}: {seed.listed.url} has had its {limit:,}"
                found.append(Quota(f"max_pages:{seed_id}", limit, reason, rule, is_per_seed=True))
        return found

    def quotas_of_known(self, url: str) -> list[Quota]:
        """The check of a known page is free of the policy's limits, but not of the operator's."""
        if not (self._most_pages and self.seeds):
            return []
        seed = self.seeds.first_on(origin_of(url)) or next(iter(self.seeds.values()))
        reason = f"{Cause.MAX_PAGES}: {seed.listed.url} has had its {self._most_pages:,}"
        return [Quota(f"max_pages:{seed.id}", self._most_pages, reason, "CRAWLPOLICY_MAX_PAGES")]


def load_labels(connection: Connection, policy: Policy, scope: Scope) -> None:
    """Give the label filters the labels that they ask about, as these stand now."""
    filters = policy.filters_of(LabelFilter.Params)
    if keys := {key for each in filters for wanted in (*each.allow, *each.deny) for key in wanted}:
        known = labels_with_keys(connection, keys)
        scope.use_labels(lambda target: known.get(target, {}))
