"""The budgets that a URL is charged to when it leaves the queue."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from crawlpolicy.causes import Cause
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.filters import Budget
from crawlpolicy.urls import host_of

if TYPE_CHECKING:
    from tldextract import TLDExtract


@dataclass(frozen=True, slots=True)
class Quota:
    """At most `limit` URLs may be charged to `key`. The rest are skipped for `reason`."""

    key: str
    limit: int
    reason: str
    rule: str | None
    is_per_seed: bool = False


def first_spent(quotas: Iterable[Quota], used: Mapping[str, int]) -> Quota | None:
    return next((each for each in quotas if used.get(each.key, 0) >= each.limit), None)


@lru_cache(maxsize=4096)
def registrable_domain(host: str) -> str:
    """An address is its own domain, and an ending that is not on the list counts as a suffix."""
    parts = _suffix_list()(host)
    if parts.ipv4 or parts.ipv6:
        return host
    if parts.suffix:
        return parts.top_domain_under_public_suffix or host
    return ".".join(host.split(".")[-2:])


@cache
def _suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract

    # The bundled copy: no request, and no file written.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


_KEYS: Mapping[str, Callable[[str, int], str]] = {
    "host": lambda url, _: f"host:{host_of(url)}",
    "domain": lambda url, _: f"domain:{registrable_domain(host_of(url))}",
    "seed": lambda _, seed_id: f"seed:{seed_id}",
    "run": lambda _url, _seed_id: "run",
}


class Budgets:
    """Works out which of a policy's page limits apply to a URL."""

    def __init__(self, policy: Policy) -> None:
        lowest: dict[str, Budget.Params] = {}
        for budget in sorted(policy.filters_of(Budget.Params), key=lambda budget: budget.limit):
            lowest.setdefault(budget.by, budget)
        self._budgets = [(budget, budget.where("limit")) for budget in lowest.values()]

    def __bool__(self) -> bool:
        return bool(self._budgets)

    def quotas(self, url: str, seed_id: int) -> list[Quota]:
        return [
            Quota(
                _KEYS[budget.by](url, seed_id),
                budget.limit,
                f"{Cause.BUDGET}: the {budget.by}'s limit of {budget.limit:,} is reached",
                rule,
                is_per_seed=budget.by == "seed",
            )
            for budget, rule in self._budgets
        ]
