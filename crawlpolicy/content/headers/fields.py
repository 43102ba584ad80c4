"""The lists and parameters that header values are made of (RFC 9110, RFC 8941)."""

import re
from collections.abc import Iterable


def members(value: str, separator: str = ",") -> list[str]:
    """Split at each separator that is outside a quoted string, and drop the empty members."""
    found = re.findall(rf'(?:"(?:\\.|[^"\\])*+"?|[^"{separator}])++', value)
    return [member for member in map(str.strip, found) if member]


def parameters(pairs: Iterable[str]) -> dict[str, str]:
    """Read `name=value` and bare `name`, whose value is empty. The last of a name counts."""
    split = (pair.partition("=") for pair in pairs)
    return {name.strip(): value.strip().strip('"') for name, _, value in split}
