"""What is wrong with a policy."""

from collections.abc import Iterable
from dataclasses import dataclass

from crawlpolicy.errors import Exit, ExpectedError


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault in a policy: its `file:line` and a message."""

    at: str
    message: str

    def __str__(self) -> str:
        return f"{self.at}: {self.message}"


class PolicyError(ExpectedError):
    """Raised with every problem that was found in one policy."""

    exit_code = Exit.USAGE

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class SectionError(PolicyError, ValueError):
    """Problems that know their lines. Pydantic carries only a ValueError up to the parent."""
