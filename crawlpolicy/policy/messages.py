"""Rewrites Pydantic's validation errors for someone who writes YAML."""

from collections.abc import Iterable, Sequence

from pydantic_core import ErrorDetails

from crawlpolicy.text import quoted, suggestion

NOT_A_SECTION = "not_a_section"

_DEMANDS = {
    NOT_A_SECTION: "must be a mapping, as in {example}",
    "dict_type": "must be a mapping, as in {{name: value}}",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "string_type": "must be a single value",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "float_type": "must be a number",
    "finite_number": "must be a number",
    "float_parsing": "must be a number, with a point for decimals",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "literal_error": "must be {expected}",
}


def explain(error: ErrorDetails, *, is_secret: bool, is_switch: bool) -> str:
    """Return the message for an error in a key's value. A secret is not shown."""
    key = str(error["loc"][0]) if error["loc"] else "this"
    kind, context, value = error["type"], error.get("ctx", {}), error["input"]
    if kind == "missing":
        return f'"{key}" is required here'
    if value is None:
        return f"{key}: a value is missing; fill it in or remove the line"
    if kind == "value_error":
        return str(context["error"]) if key in ("this", "kind") else f"{key}: {context['error']}"
    if kind in _DEMANDS:
        demand = _DEMANDS[kind].format_map(context)
    else:
        demand = error["msg"].removeprefix("Input ")
    # A mapping typed as one string may be a misplaced header, credential and all: it is not shown.
    if kind in (NOT_A_SECTION, "dict_type"):
        if is_switch:
            return f'{key} {demand}; "{key}: {{}}" turns it on, and leaving it out turns it off'
        is_entry = kind == NOT_A_SECTION and isinstance(error["loc"][-1], int)
        return f"each entry of {key} {demand}" if is_entry else f"{key} {demand}"
    if value and isinstance(value, list | dict):
        shape = "list" if isinstance(value, list) else "mapping"
        remedy = "; quote text that holds [ ], { } or a colon" if kind == "string_type" else ""
        return f"{key} {demand}, not a {shape}{remedy}"
    return f"{key} {demand}" if is_secret or not value else f"{key} {demand}, not {quoted(value)}"


def unknown_key(key: str, keys: Iterable[str], homes: Sequence[str]) -> str:
    """Return the message for an unknown key, given the valid `keys` and the sections it fits."""
    if key[:1].isdigit():
        return "a comma ends a value inside { }; write numbers as 1.5 or 1000, not 1,5 or 1,000"
    if ":" in key:
        return f"put a space after the colon that follows {quoted(key.partition(':')[0])}"
    remedy = f"it belongs under {' or '.join(homes)}" if homes else suggestion(key, keys)
    return f"unknown key {quoted(key)}; {remedy}"
