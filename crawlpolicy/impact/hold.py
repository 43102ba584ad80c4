"""The time for which a host gets no requests, and the cooldown that sets it."""

from dataclasses import dataclass
from math import inf

from crawlpolicy.policy.sections.breaker import BreakerRules


@dataclass(frozen=True, slots=True)
class Trip:
    """One opening of a breaker, with its cause and the seconds for which the host is held."""

    cause: str
    hold: float
    is_retry_after: bool = False
    """Whether the server set the length of the hold, with Retry-After or RateLimit."""
    host_failures: frozenset[str] = frozenset()
    """The URLs whose recent failures count against the host, and use up no retry."""


class Hold:
    """The state of one host's breaker.

    It is open before `until`, and half-open from then on for as long as `is_tripped`.
    """

    def __init__(self, rules: BreakerRules) -> None:
        self.until = self.tripped_at = -inf
        self.cooldown = 0.0
        self.is_tripped = False
        self.cause = ""
        self._rules = rules
        self._failing_since = inf

    @property
    def should_give_up(self) -> bool:
        """Whether it ends later than `give_up_after` allows."""
        return self.until > self._failing_since + self._rules.give_up_after

    def next_cooldown(self, now: float) -> float:
        """Double the cooldown, and return when a hold of that length would end."""
        rules = self._rules
        self.cooldown = max(rules.cooldown, min(self.cooldown * 2, rules.max_cooldown))
        # The hold ends at the deadline, so that one last probe precedes giving up.
        deadline = min(self._failing_since, now) + rules.give_up_after
        return min(now + self.cooldown, deadline) if now < deadline else now + self.cooldown

    def trip(self, cause: str, until: float, now: float) -> None:
        self.cause, self.until = cause, max(self.until, until)
        self.is_tripped, self.tripped_at = True, now
        self._failing_since = min(self._failing_since, now)

    def restore(self, until: float, cooldown: float, cause: str, now: float) -> None:
        self.until, self.cooldown, self.cause = until, cooldown, cause
        self.is_tripped, self._failing_since = True, now

    def close(self) -> None:
        self.is_tripped, self.cooldown, self._failing_since = False, 0.0, inf
