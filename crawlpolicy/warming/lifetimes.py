"""Learning how long a cache really keeps pages, where their headers mislead."""

from math import inf

SHORTEST = 2.0
"""No page is renewed more often than its lifetime of this many seconds would ask for."""
AGE_SLACK = 2.0
"""`Age` counts whole seconds, and a response takes a while to arrive."""


class Lifetime:
    """The lifetime of the pages whose headers claim the same one."""

    def __init__(self, claimed: float) -> None:
        self._claimed = claimed
        self._survived = 0.0
        """The greatest age at which a copy was still there, since the last loss."""
        self._lost_at = inf
        """The least age at which a copy was gone, at the last loss."""
        self._shortened: float | None = None

    @property
    def is_shortened(self) -> bool:
        return self._shortened is not None

    @property
    def seconds(self) -> float:
        return max(self._claimed if self._shortened is None else self._shortened, SHORTEST)

    @property
    def claimed(self) -> float:
        return max(self._claimed, SHORTEST)

    def note_survival(self, age: float) -> None:
        self._survived = max(self._survived, age)
        if age > self._lost_at + AGE_SLACK:
            self._lost_at, self._shortened = inf, None
        elif self._shortened is not None:
            self._shortened = max(self._shortened, age)

    def note_outliving(self, age: float) -> None:
        """A copy is known to have outlived the headers' claim."""
        self.note_survival(age)
        self._claimed = max(self._claimed, age)

    def note_loss(self, age: float) -> None:
        """One loss is a purge. A second, at an age that no copy has passed, is the lifetime."""
        if self._survived < age and self._survived < self._lost_at < inf:
            self._shortened = self._survived or min(age, self._lost_at) / 2
        self._survived, self._lost_at = 0.0, age
