"""What is wrong with a policy, and the wording that its messages share."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

_LONGEST_QUOTE = 120
_USER_INFO = re.compile(r"^(\s*\w+://)?.*:.*@|^(\s*\w+://)[^/]*@", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Problem:
    at: str
    message: str

    def __str__(self) -> str:
        return f"{self.at}: {self.message}"


class PolicyError(Exception):
    """All that is wrong with one policy."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class SectionError(PolicyError, ValueError):
    """Problems that know their lines. Pydantic carries only a ValueError up to the parent."""


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or hide."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def quoted(value: object) -> str:
    """Show a value in a message: on one line, and without what may be a URL's password."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        # Showing a part could show part of a secret, which redaction would not recognise.
        return f"a value of {len(text):,} characters"
    return '"' + printable(_USER_INFO.sub(r"\1\2***@", text)) + '"'


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Name the nearest valid spelling, or else all of them."""
    choices = list(choices)
    if nearest := difflib.get_close_matches(word.lower()[:_LONGEST_QUOTE], choices, n=1):
        return f'did you mean "{nearest[0]}"?'
    return f"choose from {', '.join(choices)}" if choices else "none is taken here"
