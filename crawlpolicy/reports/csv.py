"""Records as CSV rows that a spreadsheet takes for text."""

import json
from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

from crawlpolicy.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_rows(records: Iterable[Any], kind: type) -> Iterable[list[Any]]:
    yield [field.name for field in fields(kind)]
    for record in records:
        yield [_csv_cell(value) for value in asdict(record).values()]


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        # A spreadsheet would run it.
        return printable(f"'{value}" if value.startswith(_FORMULA_STARTS) else value)
    return value
