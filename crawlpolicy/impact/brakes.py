"""What holds back all hosts at once: the load, a rest, and leases that may have run out."""

from collections.abc import Callable
from math import inf

from crawlpolicy.impact.gates import Gates
from crawlpolicy.impact.permits import Turnstile


class Brakes:
    def __init__(self, gates: Gates, turnstile: Turnstile, clock: Callable[[], float]) -> None:
        self.is_resting = False
        self.overload = ""
        """Why the load leaves no headroom, while it leaves none."""
        self._gates = gates
        self._turnstile = turnstile
        self._clock = clock
        self._load_share = 1.0
        self._overloaded_since = inf
        self._trusted_until = inf

    @property
    def seconds_overloaded(self) -> float:
        return max(self._clock() - self._overloaded_since, 0.0)

    def set_load(self, share: float, overload: str) -> None:
        self._overloaded_since = min(self._overloaded_since, self._clock()) if overload else inf
        self._load_share, self.overload = share, overload
        self.apply()

    def set_resting(self, is_resting: bool) -> None:
        self.is_resting = is_resting
        self.apply()

    def trust_leases_until(self, moment: float) -> None:
        """After that, others may have taken this process for dead, and it sends nothing."""
        self._trusted_until = moment
        self.apply()

    def apply(self) -> None:
        """Give every host the share of its places that it may use now."""
        is_halted = self.is_resting or self._clock() > self._trusted_until
        share = 0.0 if is_halted else self._load_share
        if share != self._gates.headroom:
            self._gates.headroom = share
            for host in self._gates.hosts.values():
                host.headroom = share
                self._turnstile.admit(host)
