"""Pydantic's findings, in the words of someone who writes YAML."""

from collections.abc import Iterable

from pydantic_core import ErrorDetails

from crawlpolicy.policy.errors import quoted, suggestion

_MAPPING = "must be a mapping of keys to values"
_DEMANDS = {
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
    "string_type": "must be a single value",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number, with a point for decimals",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "literal_error": "must be {expected}",
}


def explain(error: ErrorDetails, keys: Iterable[str], *, secret: bool) -> str:
    """Word one error of a section that takes these keys. A secret field's value is not shown."""
    key = str(error["loc"][0]) if error["loc"] else "this"
    context, value = error.get("ctx", {}), error["input"]
    if error["type"] == "extra_forbidden":
        return _unknown_key(key, keys)
    if error["type"] == "missing":
        return f'"{key}" is required here'
    if value is None:
        return f"{key}: a value is missing; fill it in or remove the line"
    if error["type"] == "value_error":
        return str(context["error"]) if key in ("this", "kind") else f"{key}: {context['error']}"
    if error["type"] == "model_type" and isinstance(error["loc"][-1], int):
        return f"each entry of {key} {_MAPPING}"
    if error["type"] in _DEMANDS:
        demand = _DEMANDS[error["type"]].format_map(context)
    else:
        demand = error["msg"].removeprefix("Input ")
    if isinstance(value, list | dict):
        return f"{key} {demand}" + (", not a list" if value and isinstance(value, list) else "")
    # A mapping typed as one string may be a misplaced header, credential and all.
    if secret or demand == _MAPPING or not value:
        return f"{key} {demand}"
    return f"{key} {demand}, not {quoted(value)}"


def _unknown_key(key: str, keys: Iterable[str]) -> str:
    if key[:1].isdigit():
        return "a comma ends a value inside { }; write numbers as 1.5 or 1000, not 1,5 or 1,000"
    if ":" in key:
        return f"put a space after the colon that follows {quoted(key.partition(':')[0])}"
    return f"unknown key {quoted(key)}; {suggestion(key, keys)}"
