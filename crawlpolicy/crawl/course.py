"""A policy, made ready for one run."""

from collections.abc import Mapping

from crawlpolicy.crawl.seeds import Seed
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.urls import host_of, origin_of
from crawlpolicy.scope.budgets import Allowance, Budgets
from crawlpolicy.scope.rankers import make_ranker
from crawlpolicy.scope.scope import Scope
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.lanes import LaneRow


class Course:
    def __init__(self, run_id: int, epoch: int, policy: Policy, seeds: Mapping[int, Seed]) -> None:
        self.run_id = run_id
        self.epoch = epoch
        self.policy = policy
        self.seeds = seeds
        self.scope = Scope(policy, {host_of(seed.listed.url) for seed in seeds.values()})
        self.ranker = make_ranker(policy)
        self._budgets = Budgets(policy)
        self._lanes: dict[str, LaneRow] = {}
        self.is_limited = bool(self._budgets) or any(s.listed.max_pages for s in seeds.values())

    def lane_of(self, url: str) -> LaneRow:
        origin = origin_of(url)
        if origin not in self._lanes:
            self._lanes[origin] = LaneRow(key_of(origin), origin, "")
        return self._lanes[origin]

    def allowances(self, url: str, seed_id: int) -> list[Allowance]:
        """Return the limits that a URL is charged to when it leaves the queue."""
        found = self._budgets.allowances(url, seed_id)
        seed = self.seeds.get(seed_id)
        if seed and (limit := seed.listed.max_pages):
            reason = f"max_pages: {seed.listed.url} has had its {limit:,}"
            found.append(Allowance(f"max_pages:{seed_id}", limit, reason, seed.listed.at))
        return found
