"""Printing records as a table, JSON lines or CSV."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from enum import StrEnum
from itertools import islice
from typing import Any

from crawlpolicy.reports.csv import csv_rows
from crawlpolicy.text import printable, readable_time, span

MEASURED_ROWS = 1000
WIDEST_COLUMN = 72

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+\+00:00")
_SPANS = ("duration", "delay", "shortest_rest", "latency", "elapsed")
_HEADINGS = {"peak_concurrency": "peak", "requests_per_second": "per s", "http_status": "http"}
_COLOURS = {
    **dict.fromkeys(("fetched", "completed", "hit", "added"), 32),
    **dict.fromkeys(("failed", "error", "blocklisted", "removed"), 31),
    **dict.fromkeys(("redirected", "processing", "warmed", "miss"), 34),
    **dict.fromkeys(("paused", "pending", "uncacheable", "changed"), 33),
    **dict.fromkeys(("skipped", "waiting", "cancelled"), 2),
}


class OutputFormat(StrEnum):
    """How a listing is printed: the values of `--format`."""

    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


def print_listing(records: Iterable[Any], kind: type, columns: str, form: OutputFormat) -> None:
    """Print dataclasses of one kind. A table shows the `columns` only, and none that is empty."""
    if form is OutputFormat.JSONL:
        for record in records:
            print(json.dumps(asdict(record)))
    elif form is OutputFormat.CSV:
        csv.writer(sys.stdout, lineterminator="\n").writerows(csv_rows(records, kind))
    else:
        names = columns.split()
        _print_table(names, ([_cell(record, name) for name in names] for record in records))


def _cell(record: Any, name: str) -> str:
    value = getattr(record, name)
    if name in _SPANS and value is not None:
        return span(value)
    return cell_text(value)


def cell_text(value: Any) -> str:
    if hasattr(value, "__dataclass_fields__"):
        value = asdict(value)
    if isinstance(value, dict):
        return " ".join(f"{printable(key)}={cell_text(v)}" for key, v in value.items() if v)
    if isinstance(value, tuple):
        return " > ".join(map(cell_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}" if value < 1000 else f"{value:.0f}"
    text = "" if value is None else str(value)
    if _ISO_TIME.fullmatch(text):
        with suppress(ValueError):
            return readable_time(datetime.fromisoformat(text).timestamp())
    return text if text.isprintable() else printable(text)


def _print_table(names: Sequence[str], rows: Iterator[list[str]]) -> None:
    """Print in batches, so that a million rows need little memory. No cell is truncated.

    Where later rows fill a column that was empty so far, the headings are printed again with it.
    """
    headings = [_HEADINGS.get(name, name).upper().replace("_", " ") for name in names]
    paint = _paint if sys.stdout.isatty() else lambda cell: cell
    widths: dict[int, int] = {}
    while some := list(islice(rows, MEASURED_ROWS)):
        filled = {at for at in range(len(names)) if at in widths or any(row[at] for row in some)}
        if filled != widths.keys():
            if widths:
                print()
            some.insert(0, headings)
            widths = {at: _width(row[at] for row in some) for at in sorted(filled)}
        for row in some:
            cells = (paint(row[at]) + " " * (width - len(row[at])) for at, width in widths.items())
            print("  ".join(cells).rstrip())
    if not widths:
        print("Nothing to list.", file=sys.stderr)


def _width(cells: Iterable[str]) -> int:
    return min(max(map(len, cells)), WIDEST_COLUMN)


def _paint(cell: str) -> str:
    return f"\x1b[{_COLOURS[cell]}m{cell}\x1b[0m" if cell in _COLOURS else cell
