"""`${NAME}` and `${NAME:-default}` in a policy's values."""

import re
from collections.abc import Mapping
from typing import Any

REDACTED = "***"

# The last branch catches a reference that was begun and is malformed.
REFERENCE = re.compile(
    r"(?P<escape>\$\$\{)"
    r"|\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?\}"
    r"|\$\{(?!\d)"
)


class Variables:
    """Fills references from the arguments, then the fallback, and remembers what it used."""

    def __init__(self, arguments: Mapping[str, str], fallback: Mapping[str, Any]) -> None:
        self._arguments = arguments
        self._fallback = fallback
        self.used: set[tuple[str, str]] = set()

    def fill(self, text: str) -> tuple[str, tuple[str, ...]]:
        """Return the filled text and the names in it. A filled-in value is not read again."""
        found = [match for match in REFERENCE.finditer(text) if match["name"]]
        unset = dict.fromkeys(match["name"] for match in found if self._value(match) is None)
        if unset:
            raise ValueError("; ".join(map(_how_to_set, unset)))
        return REFERENCE.sub(self._replacement, text), tuple(match["name"] for match in found)

    def _value(self, reference: re.Match[str]) -> str | None:
        name, default = reference["name"], reference["default"]
        value: object = self._arguments.get(name)
        # A stored run's arguments hold this mark in place of each credential.
        if value is None or value == REDACTED:
            value = self._fallback.get(name)
        if value is None or (value == "" and default is not None):
            return default
        return str(value)

    def _replacement(self, reference: re.Match[str]) -> str:
        if reference["escape"]:
            return "${"
        if not reference["name"]:
            raise ValueError(
                "a variable is written ${NAME} or ${NAME:-default}; for a literal ${ write $${"
            )
        value = self._value(reference) or ""
        self.used.add((reference["name"], value))
        # "${site}/sitemap.xml" means the same whether or not the site ends in a slash.
        if reference.string.startswith("/", reference.end()):
            return value.removesuffix("/")
        return value


def _how_to_set(name: str) -> str:
    return (
        f"the variable {name} is not set; pass -a {name}=VALUE, set it in the environment, "
        f"or give it a default: ${{{name}:-VALUE}}"
    )
