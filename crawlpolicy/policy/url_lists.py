"""Reading a file of URLs: one a line, or a table with a URL column."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from crawlpolicy.policy import limits
from crawlpolicy.policy.addresses import BLANKS, clean_url
from crawlpolicy.policy.errors import Problem, SectionError, printable, quoted
from crawlpolicy.policy.files import read_text

_DELIMITERS = "\t;,|"
_SAMPLE_LINES = 50
# Names of the URL column, the surest first.
_HEADINGS = (
    re.compile(r"urls?|uri|loc", re.IGNORECASE),
    re.compile(r"address|links?|href|[a-z]+[ _-]?url", re.IGNORECASE),
)
# Generous enough to take in a mistyped URL, which must be reported and not pass for a title.
_URL_LIKE = re.compile(
    r"""["'<“]?(\w+:/|https?\W?/|/|\[[\da-f:]+\]"""
    r"|(localhost|\d+(\.\d+){3}|[\w-]+:\d{2,5}|[\w.-]+\.[^\W\d_][\w-]+\.?)($|[:/?#,;|\t\"'>]))",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"\s#(\s.*|\w*)$")
_OPEN_CELL = re.compile(rf'(^|[{_DELIMITERS}])"')
_CLOSERS = {'"': '"', "'": "'", "<": ">", "“": "”"}


@dataclass(frozen=True, slots=True)
class _Layout:
    first_line: int
    delimiter: str | None = None
    column: int = 0


def read_url_list(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each URL with its file and line. Bad lines are raised together at the end."""
    label = printable(path.name)
    try:
        text = read_text(path, limits.MAX_URL_LIST_BYTES)
    except ValueError as error:
        raise ValueError(f"{printable(str(path))} {error}") from None
    layout = _find_layout(text, label, is_table=path.suffix.lower() in (".csv", ".tsv"))
    problems = []
    for number, cell in _cells(text, layout, label):
        try:
            if _URL_LIKE.match(cell) or "@" in cell:
                yield clean_url(cell), f"{label}:{number}"
            elif not any(heading.fullmatch(cell) for heading in _HEADINGS):
                raise ValueError(f"{quoted(cell)} is not a URL; mend it, or start the line with #")
        except ValueError as error:
            problems.append(Problem(f"{label}:{number}", str(error)))
            if len(problems) == limits.MAX_URL_LIST_PROBLEMS:
                problems.append(Problem(f"{label}:{number}", "the lines after this were not read"))
                break
    if problems:
        raise SectionError(problems)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are neither blank nor comments, with their numbers."""
    for number, line in enumerate(io.StringIO(text), 1):
        content = line.lstrip(BLANKS + _DELIMITERS + '"')
        if content and not line.lstrip(BLANKS).startswith("#"):
            yield number, line.rstrip("\n")


def _join_quoted(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Make one row of the lines that a quoted cell spans."""
    rows: list[tuple[int, str]] = []
    for number, line in lines:
        if rows and _OPEN_CELL.search(rows[-1][1]) and rows[-1][1].count('"') % 2:
            rows[-1] = rows[-1][0], f"{rows[-1][1]} {line}"
        else:
            rows.append((number, line))
    return rows


def _split(line: str, delimiter: str) -> list[str]:
    sample = line[: limits.MAX_URL_LENGTH]
    cells = next(csv.reader([sample], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip(BLANKS) for cell in cells]


def _find_layout(text: str, label: str, *, is_table: bool) -> _Layout:
    """Find the first row with a URL. What stands above it is a title or the header."""
    sample = _join_quoted(list(islice(_lines(text), _SAMPLE_LINES)))
    lines = [line for _, line in sample]
    for index, (number, line) in enumerate(sample):
        if not any(_URL_LIKE.match(cell) for mark in _DELIMITERS for cell in _split(line, mark)):
            continue
        for delimiter in _DELIMITERS:
            rows = [_split(row, delimiter) for row in lines[index:]]
            above = [_split(row, delimiter) for row in lines[:index]]
            if _has_columns(rows, above, is_table=is_table or delimiter == "\t"):
                return _Layout(number, delimiter, _url_column(rows[0], above, f"{label}:{number}"))
        return _Layout(number)
    raise ValueError(f"{label} lists no URL in its first {_SAMPLE_LINES} lines")


def _has_columns(rows: list[list[str]], above: list[list[str]], *, is_table: bool) -> bool:
    """Tell a delimiter from a comma or semicolon that is part of a URL."""
    first = rows[0]
    if len(first) < 2 or not any(map(_URL_LIKE.match, first)):
        return False
    if not _URL_LIKE.match(first[0]):
        return True
    if above and len(above[-1]) == 1 and _HEADINGS[0].fullmatch(above[-1][0]):
        return False
    if any(len(row) == len(first) for row in above) or _heading_column(above, first) is not None:
        return True
    is_even = all(len(row) == len(first) for row in rows)
    return is_even and (is_table or not first[-1] or " " in _COMMENT.sub("", first[-1]))


def _heading_column(above: list[list[str]], first: list[str]) -> int | None:
    for heading in _HEADINGS:
        for row in reversed(above):
            for column, (name, cell) in enumerate(zip(row, first, strict=False)):
                is_sure = heading is _HEADINGS[0] or _URL_LIKE.match(cell)
                if len(row) > 1 and heading.fullmatch(name) and is_sure:
                    return column
    return None


def _url_column(first: list[str], above: list[list[str]], at: str) -> int:
    if (named := _heading_column(above, first)) is not None:
        return named
    columns = [column for column, cell in enumerate(first) if _URL_LIKE.match(cell)]
    columns = [column for column in columns if "://" in first[column]] or columns
    if len(columns) > 1:
        message = 'several columns hold URLs; name the one to crawl "url" in a header row'
        raise SectionError([Problem(at, message)])
    return columns[0]


def _cells(text: str, layout: _Layout, label: str) -> Iterator[tuple[int, str]]:
    lines = ((number, line) for number, line in _lines(text) if number >= layout.first_line)
    if layout.delimiter is None:
        for number, line in lines:
            cell = _COMMENT.sub("", line) if "#" in line else line
            yield number, _unquoted(cell.strip(BLANKS))
        return
    for number, row in _rows(lines, layout.delimiter, label):
        cell = row[layout.column] if layout.column < len(row) else layout.delimiter.join(row)
        if cell := cell.strip(BLANKS):
            yield number, _unquoted(cell)


def _rows(
    lines: Iterator[tuple[int, str]], delimiter: str, label: str
) -> Iterator[tuple[int, list[str]]]:
    # A quoted cell may span lines, so note which ones the reader takes for each row.
    taken: dict[int, str] = {}

    def feed() -> Iterator[str]:
        for number, line in lines:
            taken[number] = line
            yield line + "\n"

    try:
        for row in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
            if len(taken) > 1 and "".join(taken.values()).count('"') % 2:
                raise csv.Error
            yield min(taken), row
            taken.clear()
    except csv.Error:
        raise SectionError([Problem(f"{label}:{min(taken)}", "a quote is not closed")]) from None


def _unquoted(cell: str) -> str:
    if len(cell) > 1 and _CLOSERS.get(cell[0]) == cell[-1]:
        return cell[1:-1].strip(BLANKS)
    return cell
