"""Reads a PDF or Word file as HTML and metadata.

It runs in a process of its own, as the libraries can hang, crash or fill the memory on a bad file.
"""

import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from io import BytesIO
from itertools import pairwise
from typing import Any, NamedTuple

MAX_MEMORY = 1024 * 1024 * 1024
MAX_XML_BYTES = 64 * 1024 * 1024
# A line this much shorter than the page's longest ends its paragraph.
_FULL_LINE = 0.75
# So does a step down to the next line that is this many times the page's usual one,
_WIDE_STEP = 1.4
# or, after a sentence, this many times the line's height: all of a page's steps may be wide.
_BLANK_LINE = 1.7
_LONGEST_TITLE_LINE = 150
# What programs write when the author gave no title.
_NO_TITLE = re.compile(
    r"untitled(?: document)?|(?:word )?document\d*|\(anonymous\)|microsoft \w+ - .*"
    r"|.*\.(?:docx?|pdf|dvi|tex|indd|odt|rtf|qxd)",
    re.IGNORECASE,
)
_PDF_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
# PDFium's marks for a hyphen at the end of a line, and other control characters.
_MARKS = re.compile("[\x00-\x08\x0e-\x1f\xad\ufffe]")
_BULLETS = ("•", "◦", "▪", "- ")


class _Line(NamedTuple):
    """A line of a PDF. `top` and `bottom` are the lower edges of its first and last character."""

    text: str
    top: float
    bottom: float
    height: float


def read_pdf(body: bytes) -> dict[str, Any]:
    import pypdfium2

    pdf = pypdfium2.PdfDocument(body)
    about = pdf.get_metadata_dict()
    parts, pages, first_line = [], [], ""
    for number, page in enumerate(pdf, 1):
        lines = list(_lines(page.get_textpage()))
        page.close()
        if lines:
            first_line = first_line or lines[0].text
            pages.append(number)
            parts.append(f"<h2>Page {number}</h2>")
            parts += (f"<p>{escape(paragraph)}</p>" for paragraph in _paragraphs(lines))
    day = _PDF_DATE.match(about["ModDate"])
    is_title = len(first_line) <= _LONGEST_TITLE_LINE and any(map(str.isalpha, first_line))
    return {
        "html": "".join(parts),
        "pages": pages,
        "title": _real_title(about["Title"]) or (first_line if is_title else ""),
        "description": about["Subject"],
        "modified": day and "-".join(day.groups()),
    }


def read_docx(body: bytes) -> dict[str, Any]:
    from xml.etree.ElementTree import fromstring
    from zipfile import ZipFile

    import mammoth

    about = {}
    with suppress(KeyError, SyntaxError), ZipFile(BytesIO(body)) as archive:
        parts = (part for part in archive.infolist() if part.filename.endswith(".xml"))
        if sum(part.file_size for part in parts) > MAX_XML_BYTES:
            return {"past_limit": f"its text unpacks to more than {MAX_XML_BYTES >> 20} MiB"}
        for field in fromstring(archive.read("docProps/core.xml")):
            about[field.tag.rpartition("}")[2]] = field.text or ""
    converted = mammoth.convert_to_html(
        BytesIO(body),
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=mammoth.images.img_element(lambda _: {}),
        external_file_access=False,
    )
    return {
        "html": converted.value,
        "title": _real_title(about.get("title", "")),
        "description": about.get("description"),
        "modified": about.get("modified"),
        "lang": about.get("language"),
    }


def _real_title(title: str) -> str:
    return "" if _NO_TITLE.fullmatch(title.strip()) else title.strip()


def _lines(page: Any) -> Iterator[_Line]:
    import pypdfium2

    def box_at(offset: int) -> Any:
        index = pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(page, offset)
        return page.get_charbox(index, loose=True) if index >= 0 else (0.0, 0.0, 0.0, 0.0)

    start = 0
    for line in page.get_text_range().splitlines(keepends=True):
        if text := _MARKS.sub("", line).strip():
            # A word that is hyphenated makes one line of two.
            first = box_at(start + len(line) - len(line.lstrip()))
            last = box_at(start + _utf16_length(line.rstrip()) - 1)
            yield _Line(text, first[1], last[1], last[3] - last[1])
        start += _utf16_length(line)


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _paragraphs(lines: list[_Line]) -> Iterator[str]:
    full = max(max(len(line.text) for line in lines) * _FULL_LINE, 40)
    steps = [above.bottom - below.top for above, below in pairwise(lines)]
    down = sorted(s for s, line in zip(steps, lines, strict=False) if s > line.height / 2)
    usual = down[len(down) // 4] if down else 0.0

    def ends_paragraph(line: _Line, step: float, following: _Line) -> bool:
        is_wide = step > max(usual, line.height) * _WIDE_STEP
        is_blank = step > line.height * _BLANK_LINE and line.text.endswith((".", "!", "?", "。"))
        return is_wide or is_blank or len(line.text) < full or following.text.startswith(_BULLETS)

    start = 0
    for end, line in enumerate(lines, 1):
        if end == len(lines) or ends_paragraph(line, steps[end - 1], lines[end]):
            yield " ".join(each.text for each in lines[start:end])
            start = end


def read_file(kind: str, body: bytes) -> dict[str, Any]:
    """This limits the memory of the process that calls it, for good."""
    for limit, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, MAX_MEMORY)):
        with suppress(ValueError, OSError):  # The limit is lower already, or the system has none.
            resource.setrlimit(limit, (most, most))
    try:
        return {"pdf": read_pdf, "docx": read_docx}[kind](body)
    except MemoryError:
        return {"past_limit": f"it needs more than {MAX_MEMORY >> 30} GiB of memory"}
    except Exception as error:  # noqa: BLE001 - a bad file can raise anything
        return {"error": str(error)[:200] or type(error).__name__}
