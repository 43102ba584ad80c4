"""Reading a file of URLs: one a line, or a table with a URL column."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from crawlpolicy.policy import limits
from crawlpolicy.policy.addresses import BLANKS, clean_url
from crawlpolicy.policy.errors import Problem, SectionError
from crawlpolicy.policy.source.files import SAVE_AS_UTF8, UNREADABLE, read_lines
from crawlpolicy.text import printable, quoted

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
# In a query or a file's name. Any other space may as well set off a title.
_SPACE_IS_INSIDE = re.compile(r"\?|\.\w{2,5}$")
_OPEN_CELL = re.compile(rf'(^|[{_DELIMITERS}])"')
_QUOTED_NEIGHBOUR = re.compile(rf"""["'][{_DELIMITERS} ]+["']""")
_OTHER_FORMATS = {
    r"""\s*(\{|\[\s*["'{\[])""": "is JSON; write one URL a line",
    r"\s*<(\?xml|urlset|sitemapindex)\b": "is XML; name a sitemap by its URL, in a sitemap seed",
}
_CLOSERS = {'"': '"', "'": "'", "<": ">", "“": "”"}


@dataclass(frozen=True, slots=True)
class _Layout:
    """Where a file's URLs are: the first line, and for a table its delimiter and column."""

    first_line: int
    delimiter: str | None = None
    column: int = 0
    width: int = 0
    has_header: bool = False


def read_url_list(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each URL with its file and line. Bad lines are raised together at the end."""
    label = printable(path.name)
    try:
        lines = read_lines(path, limits.MAX_URL_LIST_BYTES, "split it among several seeds")
    except ValueError as error:
        raise ValueError(f"{printable(str(path))} {error}") from None
    head = "\n".join(islice(filter(str.strip, lines()), 2))
    for start, complaint in _OTHER_FORMATS.items():
        if re.match(start, head):
            raise ValueError(f"{label} {complaint}")
    layout = _find_layout(
        _first_rows(lines()), label, is_table=path.suffix.lower() in (".csv", ".tsv")
    )
    problems = []
    for number, cell in _cells(lines(), layout, label):
        try:
            if url := _url_in(cell, is_whole_line=layout.delimiter is None):
                yield url, f"{label}:{number}"
        except ValueError as error:
            problems.append(Problem(f"{label}:{number}", str(error)))
            if len(problems) == limits.MAX_URL_LIST_PROBLEMS:
                problems.append(Problem(f"{label}:{number}", "the lines after this were not read"))
                break
    if problems:
        raise SectionError(problems)


def _url_in(cell: str, *, is_whole_line: bool) -> str | None:
    """Return None for a heading, which is repeated where files were joined."""
    if UNREADABLE in cell:
        raise ValueError(SAVE_AS_UTF8)
    if not (_URL_LIKE.match(cell) or "@" in cell):
        if any(heading.fullmatch(cell) for heading in _HEADINGS):
            return None
        raise ValueError(f"{quoted(cell)} is not a URL; mend it, or start the line with #")
    url = clean_url(cell)
    if _QUOTED_NEIGHBOUR.search(cell):
        raise ValueError(f"{quoted(cell)} is more than one URL; give each its own line")
    if is_whole_line and " " in cell and not _SPACE_IS_INSIDE.search(cell):
        raise ValueError(f"{quoted(cell)} has a space; write it as %20, or put # before a note")
    return url


def _has_content(line: str) -> bool:
    """Tell a row from a comment or an empty row. Inside a quoted cell every line counts."""
    is_empty = not line.lstrip(BLANKS + _DELIMITERS + '"')
    return not (is_empty or line.lstrip(BLANKS).startswith("#"))


def _first_rows(text: Iterator[str]) -> list[tuple[int, str]]:
    """Return the sample that decides the layout. The lines that a quoted cell spans are one row."""
    rows: list[tuple[int, str]] = []
    lines = enumerate(text, 1)
    for number, line in islice((each for each in lines if _has_content(each[1])), _SAMPLE_LINES):
        row, following = line, islice(lines, _SAMPLE_LINES)
        while _OPEN_CELL.search(row) and row.count('"') % 2 and (more := next(following, None)):
            row += f" {more[1]}"
        rows.append((number, row))
    return rows


def _split(line: str, delimiter: str) -> list[str]:
    sample = line[: csv.field_size_limit()]
    cells = next(csv.reader([sample], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip(BLANKS) for cell in cells]


def _find_layout(sample: list[tuple[int, str]], label: str, *, is_table: bool) -> _Layout:
    """Find the first row with a URL. What stands above it is a title or the header."""
    lines = [line for _, line in sample]
    for index, (number, line) in enumerate(sample):
        if not any(_URL_LIKE.match(cell) for mark in _DELIMITERS for cell in _split(line, mark)):
            continue
        for delimiter in _likeliest_first(lines[:index]):
            rows = [_split(row, delimiter) for row in lines[index:]]
            above = [_split(row, delimiter) for row in lines[:index]]
            if _has_columns(rows, above, is_table=is_table or delimiter == "\t"):
                column = _url_column(rows[0], above, f"{label}:{number}")
                header = max((len(row) for row in above), default=0)
                width = header if header > 1 else min(len(r) for r in rows if len(r) > 1)
                return _Layout(number, delimiter, column, width, has_header=header > 1)
        return _Layout(number)
    raise ValueError(
        f"{label} lists no URL in its first {_SAMPLE_LINES} lines; "
        "write one a line and nothing before it, or CSV with a url column"
    )


def _likeliest_first(above: list[str]) -> list[str]:
    """The header's delimiter comes before one that may be a part of some cell."""
    header = above[-1] if above else ""
    return sorted(_DELIMITERS, key=lambda delimiter: len(_split(header, delimiter)) < 2)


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


def _cells(text: Iterator[str], layout: _Layout, label: str) -> Iterator[tuple[int, str]]:
    lines = islice(enumerate(text, 1), layout.first_line - 1, None)
    if layout.delimiter is None:
        for number, line in lines:
            if _has_content(line):
                cell = _COMMENT.sub("", line) if "#" in line else line
                yield number, _unquoted(cell.strip(BLANKS).rstrip(",;"))
        return
    for number, row, line in _rows(lines, layout.delimiter, label):
        if _may_split_url(row, line, layout):
            whole = layout.delimiter.join(row[layout.column :]).rstrip(layout.delimiter)
            is_last = layout.has_header and layout.column == layout.width - 1
            if not is_last or whole not in line:
                message = "this row has more cells than the others; put its URL in double quotes"
                raise SectionError([Problem(f"{label}:{number}", message)])
            row[layout.column] = whole
        cell = row[layout.column] if layout.column < len(row) else layout.delimiter.join(row)
        if cell := cell.strip(BLANKS):
            yield number, _unquoted(cell)


def _may_split_url(row: list[str], line: str, layout: _Layout) -> bool:
    """Whether a row has cells to spare, which may be the rest of a URL that lacks its quotes."""
    if layout.delimiter == "\t" or layout.column >= layout.width or not any(row[layout.width :]):
        return False
    url, following = row[layout.column : layout.column + 2]
    # A delimiter with a space after it is part of some text.
    in_text = line.count(f"{layout.delimiter} ")
    is_joined = f"{url}{layout.delimiter}{following}" in line and " " not in following
    return is_joined and len(row) - layout.width > in_text


def _rows(
    lines: Iterator[tuple[int, str]], delimiter: str, label: str
) -> Iterator[tuple[int, list[str], str]]:
    # A quoted cell may span lines, so note which ones the reader takes for each row.
    taken: dict[int, str] = {}

    def feed() -> Iterator[str]:
        for number, line in lines:
            if taken or _has_content(line):
                taken[number] = line
                yield line + "\n"

    try:
        for row in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
            if len(taken) > 1 and "".join(taken.values()).count('"') % 2:
                raise csv.Error
            yield min(taken), row, "".join(taken.values())
            taken.clear()
    except csv.Error:
        message = "a quote is not closed"
        if len(taken) == 1:
            message = f"a cell has over {csv.field_size_limit():,} characters; remove its column"
        raise SectionError([Problem(f"{label}:{min(taken)}", message)]) from None


def _unquoted(cell: str) -> str:
    if len(cell) > 1 and _CLOSERS.get(cell[0]) == cell[-1]:
        return cell[1:-1].strip(BLANKS)
    return cell
