"""The hosts that a policy lets links lead to."""

from collections.abc import Iterable
from functools import lru_cache

from crawlpolicy.scope.patterns import HostPattern
from crawlpolicy.urls import without_www

# A host part that matches one of these would match any site. It names none, and so opens none.
_STRANGERS = ("nobody", "nobody.invalid", "www.nobody.invalid", "no.body.invalid")


class Hosts:
    def __init__(self, seed_hosts: Iterable[str], allowed: Iterable[HostPattern]) -> None:
        self._seeds = set(map(without_www, seed_hosts))
        self._named = [part for part in allowed if not any(map(part.matches, _STRANGERS))]
        self.is_opened = lru_cache(maxsize=4096)(self._is_opened)

    def add_seeds(self, hosts: Iterable[str]) -> None:
        self._seeds.update(map(without_www, hosts))

    def is_seed(self, host: str) -> bool:
        return without_www(host) in self._seeds

    def is_named_literally(self, host: str) -> bool:
        return self.is_seed(host) or any(part.matches(host) for part in self._named if part.literal)

    def _is_opened(self, host: str) -> bool:
        return any(part.matches(host) for part in self._named)
